"""Running a circuit on the scores of many copies of its shape: for sums, for the best solution, or for random ones.

A *copy* is one set of scores for the circuit, such as one sentence's. Copies are done several at a time, one in each
*lane* of a table of [nodes, lanes]. All scores lie in one flat array. Each kernel gathers some copies' scores into
the leaves, has `sweeps` evaluate the circuit, and writes what it finds to the same places of its output.

The circuit's first `leaves` nodes hold the atoms' weights, and its last node, `values[-1]`, is the root. A *semiring*
says what the root gives: in REAL the sum of all solutions' weights, in LOG its logarithm (the *log-partition*), and in
MAX the best score. A score of +inf *demands* its atom. A node's *rank* is the most demands that it can meet, and only
the solutions that meet the most count. A node's *flow* is the probability that a solution passes through it.
"""

from math import inf, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regr_solvers.arrays import Bools, Floats, Ints
from regr_solvers.circuits.circuit import NO, Circuit, Indices, LeafRows
from regr_solvers.circuits.sweeps import LOG, MAX, REAL, descend, differentiate, fill, spread_flows, sweep_up
from regr_solvers.kernels import kernel

MOST_LANES = 32
TILE = 48  # inputs that are moved for all the lanes before the next, so that their leaves stay in the fastest cache
MOST_CELLS = 1 << 21  # of one table of [nodes, lanes]
LARGEST_SCORE = 1e100  # sums of these stay finite

# In REAL, a weight under 1e-308 is lost. That is harmless while nothing multiplies it by more than these allow.
LARGEST_DERIVATIVE = 1e250
SMALLEST_CHOICE = 1e-30

TIE = 1e-8  # outputs that are this near, beside the largest score, are as good as each other to a solver too
MASK = 1e8  # a score this large only rules its atom out, and does not count as the largest


class Inputs(NamedTuple):
    """Where the leaves find their scores, in one flat array that holds those of all the copies.

    Each copy has *lines*, such as its rows. Input `k` of a copy is `column[k]` places after the start of its line
    `line[k]`, and weighs on `leaf[k]`. The arrays are [inputs].
    """

    leaf: Indices
    line: Indices
    column: Indices


class Copies(NamedTuple):
    """The copies of one shape.

    Attributes:
        numbers: each copy's place in the results, [copies].
        first_lines: where a copy's lines start in `lines`, by its number.
        lines: the place in the flat scores at which each line starts.
    """

    numbers: Ints
    first_lines: Ints
    lines: Ints

    def places(self, inputs: Inputs) -> Ints:
        """Return the place of each input in the flat scores, [copies, inputs]."""
        places: Ints = self.lines[self.first_lines[self.numbers, None] + inputs.line] + inputs.column
        return places


@kernel()
def sum_weights(
    circuit: Circuit, inputs: Inputs, copies: Copies, weights: Floats, totals: Floats, out: NDArray[Any]
) -> Ints:
    """Add each copy's log-partition to `totals`, and its inputs' probabilities to `out`, which is like `weights`.

    Args:
        weights: the exponentials of the flat scores.

    Returns:
        The numbers of the copies that were left out, since their weights leave the range of floats.
    """
    values = _new_table(circuit, copies)
    derivatives = _new_table(circuit, copies)
    failed = np.empty(len(copies.numbers), np.int64)
    failures = 0
    is_in_range = np.empty(values.shape[1], np.bool_)
    for first in range(0, len(copies.numbers), values.shape[1]):
        numbers = copies.numbers[first : first + values.shape[1]]

        # Gather. A leaf weighs the product of its inputs.
        fill(values, circuit.leaves, 1.0)
        for start in range(0, len(inputs.leaf), TILE):
            for lane in range(len(numbers)):
                lines = copies.lines[copies.first_lines[numbers[lane]] :]
                for entry in range(np.uint64(start), np.uint64(min(start + TILE, len(inputs.leaf)))):
                    values[inputs.leaf[entry], lane] *= weights[_place(inputs, lines, entry)]
        log_scales = _normalise_choices(circuit.choices, values)
        sweep_up(REAL, circuit, values, values, NO)  # there are no ranks, so any table will do for them
        largest_derivatives = differentiate(circuit, values, derivatives)

        # Scatter, for the lanes that stayed in range. An input's probability is its leaf's value times its derivative.
        for lane in range(len(numbers)):
            total = log(values[-1, lane]) + log_scales[lane]
            is_in_range[lane] = abs(total) < inf and largest_derivatives[lane] < LARGEST_DERIVATIVE
            if is_in_range[lane]:
                totals[numbers[lane]] += total
            else:
                failed[failures] = numbers[lane]
                failures += 1
        for start in range(0, len(inputs.leaf), TILE):
            for lane in range(len(numbers)):
                if not is_in_range[lane]:
                    continue
                lines = copies.lines[copies.first_lines[numbers[lane]] :]
                for entry in range(np.uint64(start), np.uint64(min(start + TILE, len(inputs.leaf)))):
                    leaf = inputs.leaf[entry]
                    out[_place(inputs, lines, entry)] += derivatives[leaf, lane] * values[leaf, lane]
    return failed[:failures]


@kernel()
def sum_scores(
    circuit: Circuit, inputs: Inputs, copies: Copies, scores: NDArray[Any], totals: Floats, out: NDArray[Any]
) -> None:
    """Do what `sum_weights` does, for flat scores of any size. A copy with no solution gets a total of -inf."""
    values = _new_table(circuit, copies)
    ranks = _new_table(circuit, copies)
    flows = np.empty(len(values))
    for first in range(0, len(copies.numbers), values.shape[1]):
        numbers = copies.numbers[first : first + values.shape[1]]
        is_ranked = _evaluate_scores(LOG, circuit, inputs, copies, numbers, scores, values, ranks)
        for lane in range(len(numbers)):
            totals[numbers[lane]] += values[-1, lane]
            if values[-1, lane] == -inf:
                continue
            spread_flows(circuit, values, ranks, is_ranked, lane, flows)
            lines = copies.lines[copies.first_lines[numbers[lane]] :]
            for entry in range(len(inputs.leaf)):
                out[_place(inputs, lines, entry)] += flows[inputs.leaf[entry]]


@kernel()
def pick_solutions(
    circuit: Circuit,
    inputs: Inputs,
    copies: Copies,
    scores: NDArray[Any],
    seed: int,
    out: Bools,
    is_unclear: Bools,
    minds_ties: bool,
) -> None:
    """Mark the true inputs of each copy's best solution or, given a seed of 0 or more, of solutions drawn at random.

    Args:
        out: [solutions, flat scores].
        is_unclear: by a copy's number. It is set if there is no solution, or if the solution fails its check against
            the rows.
        minds_ties: also set it if another solution is as good as the best.
    """
    semiring = LOG if seed >= 0 else MAX
    if semiring == LOG:
        np.random.seed(seed)  # numba's own generator, of which each thread has one
    values = _new_table(circuit, copies)
    ranks = _new_table(circuit, copies)
    is_taken = np.empty(len(values), np.bool_)
    true_leaves = np.empty(circuit.leaves, np.int64)
    sums = np.empty(len(circuit.rows.bound))
    for first in range(0, len(copies.numbers), values.shape[1]):
        numbers = copies.numbers[first : first + values.shape[1]]
        is_ranked = _evaluate_scores(semiring, circuit, inputs, copies, numbers, scores, values, ranks)
        for lane in range(len(numbers)):
            if values[-1, lane] == -inf:
                is_unclear[numbers[lane]] = True
                continue
            lines = copies.lines[copies.first_lines[numbers[lane]] :]
            for solution in range(len(out)):
                # This marks one solution's nodes in `is_taken`. `lead` is by how much it beats the next best.
                lead = descend(semiring, circuit, values, ranks, is_ranked, lane, is_taken)
                count = 0
                for leaf in range(circuit.leaves):
                    if is_taken[leaf]:
                        true_leaves[count] = leaf
                        count += 1
                is_tied = minds_ties and _is_tie(lead, circuit, values, lane)
                if is_tied or not _satisfies(circuit.rows, true_leaves[:count], sums):
                    is_unclear[numbers[lane]] = True
                for entry in range(len(inputs.leaf)):
                    if is_taken[inputs.leaf[entry]]:
                        out[solution, _place(inputs, lines, entry)] = True


@kernel(inline="always")
def _place(inputs: Inputs, lines: Ints, entry: int) -> np.uint64:
    """Return the place of an input in the flat scores, given its copy's lines. Unsigned indices are faster."""
    return np.uint64(np.uint64(lines[inputs.line[entry]]) + inputs.column[entry])


@kernel()
def _satisfies(rows: LeafRows, true_leaves: Ints, sums: Floats) -> bool:
    """Whether the solution with these leaves satisfies every row. `sums` is room for a number for each row.

    The rows' entries are listed by leaf. The `demanding` rows are those whose bound is negative, so they can break
    although no true leaf touches them. Few of the others are touched, and only those are looked at.
    """
    for row in rows.demanding:
        sums[row] = 0
    for leaf in true_leaves:
        for entry in range(rows.starts[leaf], rows.starts[leaf + 1]):
            sums[rows.row[entry]] = 0
    for leaf in true_leaves:
        for entry in range(rows.starts[leaf], rows.starts[leaf + 1]):
            sums[rows.row[entry]] += rows.coefficient[entry]

    broken = 0
    for row in rows.demanding:
        broken += sums[row] > rows.bound[row]
    for leaf in true_leaves:
        for entry in range(rows.starts[leaf], rows.starts[leaf + 1]):
            broken += sums[rows.row[entry]] > rows.bound[rows.row[entry]]
    return broken == 0


@kernel()
def _is_tie(lead: float, circuit: Circuit, values: Floats, lane: int) -> bool:
    """Whether a lead is too small to tell, beside the best output's score or any single one that is no mask."""
    least_scale = lead / TIE
    if abs(values[-1, lane]) >= least_scale:
        return True
    if least_scale >= MASK:
        return False
    large = 0
    for leaf in range(circuit.leaves):
        size = abs(values[leaf, lane])
        large += (size >= least_scale) & (size < MASK)
    return large > 0


@kernel()
def _new_table(circuit: Circuit, copies: Copies) -> Floats:
    """Return room for a number at each node, in as many lanes as the copies and the memory allow."""
    nodes = circuit.leaves + len(circuit.takes_best)
    lanes = min(len(copies.numbers), MOST_LANES, MOST_CELLS // nodes)
    return np.empty((nodes, lanes if lanes >= MOST_LANES // 4 else 1))  # a few lanes are slower than one


@kernel()
def _normalise_choices(choices: Indices, values: Floats) -> Floats:
    """Make each choice's weights add up to 1, and return the log of what each lane's root is thereby divided by.

    A choice is a range of leaves of which every solution has just one, so all are scaled alike.
    Long sequences would otherwise overflow.
    """
    log_scales = np.zeros(values.shape[1])
    for choice in range(len(choices)):
        for lane in range(values.shape[1]):
            total = 0.0
            for leaf in range(choices[choice, 0], choices[choice, 1]):
                total += values[leaf, lane]
            log_scales[lane] += log(total) if total > SMALLEST_CHOICE else -inf
            share = 1 / total
            for leaf in range(choices[choice, 0], choices[choice, 1]):
                values[leaf, lane] *= share
    return log_scales


@kernel()
def _evaluate_scores(
    semiring: int,
    circuit: Circuit,
    inputs: Inputs,
    copies: Copies,
    numbers: Ints,
    scores: NDArray[Any],
    values: Floats,
    ranks: Floats,
) -> bool:
    """Fill in the values of the copies with these numbers, in LOG or MAX. Return whether they needed ranks too."""
    fill(values, circuit.leaves, 0.0)
    is_ranked = False
    for lane in range(len(numbers)):
        lines = copies.lines[copies.first_lines[numbers[lane]] :]
        for entry in range(len(inputs.leaf)):
            score = np.float64(scores[_place(inputs, lines, entry)])
            if abs(score) <= LARGEST_SCORE or score == -inf:
                values[inputs.leaf[entry], lane] += score
            elif score < inf:
                values[inputs.leaf[entry], lane] += LARGEST_SCORE if score > 0 else -LARGEST_SCORE
            else:
                if not is_ranked:
                    fill(ranks, circuit.leaves, 0.0)
                    is_ranked = True
                ranks[inputs.leaf[entry], lane] += 1
    if is_ranked:
        for leaf in range(circuit.leaves):
            for lane in range(len(numbers)):
                if values[leaf, lane] == -inf:  # a solution that is ruled out meets no demand
                    ranks[leaf, lane] = -inf
        sweep_up(MAX, circuit, ranks, ranks, NO)
    sweep_up(semiring, circuit, values, ranks, is_ranked)
    return is_ranked
