"""Finding, for each sample of a batch, how to sum over its consistent outputs.

Each sample is summed in the first of three ways that fits:

1. Exactly, by the circuits of its shape.
2. By *pruning*: its unlikeliest atoms are taken to be false, and the rest is compiled for this sample alone.
3. By *sampling* those of its parts that still have no circuit.

Samples of one *shape* differ only in their scores. A compiled shape has `circuits`, and `intractable` parts that have
none. All scores lie in one *flat* array. A *place* is an index into it, and a *line* is where one row's or pair's
scores start. A circuit's `Inputs` tie each of its leaves to a line and a column, and its `Copies` give each sample's
lines.

A *selecting* shape serves every value of a bound that the data gives, such as a total. A sample picks its value through
a *selector*: further scores, of which only one is not -inf. The *log-partition* is the log of the sum of exp(score)
over a sample's consistent outputs.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from math import inf
from typing import NamedTuple

import numpy as np

from regr.errors import InputError
from regr.inference.plan import GroundingPlan
from regr.inference.probability.layout import FlatLayout
from regr.inference.probability.results import TOLERANCE
from regr.inference.probability.shapes import MOST_CHAIN_INSTANCES, CompiledShape, ShapeLibrary
from regr_solvers import InfeasibleError
from regr_solvers.arrays import Ints
from regr_solvers.circuits.circuit import Circuit
from regr_solvers.circuits.estimation import Effort
from regr_solvers.circuits.evaluation import Copies, Inputs
from regr_solvers.circuits.problem import CountingProblem

# A large sample in which each paired row is in many pairs hardly ever has a circuit, so it is pruned without a try.
DENSE_CELLS = 400
DENSE_PAIRS_A_ROW = 5
MOST_KEPT_SHARE = 0.5  # of a sample's cells. If more are left, pruning is not worth compiling again

CELLS_A_GROUNDING = 1 << 14
SAMPLES_A_GROUNDING = 16


class CircuitJob(NamedTuple):
    """A circuit, and the samples that it is to be run on."""

    circuit: Circuit
    inputs: Inputs
    copies: Copies


class SampledPart(NamedTuple):
    """A part of one sample that has no circuit, with the atom that each of some places in the flat scores weighs on."""

    sample: int
    problem: CountingProblem
    atoms: Ints
    places: Ints


class ShapeMatching:
    """Gives each sample its circuits and its parts to sample, and compiles the shapes that are new.

    Args:
        effort: how far to go with approximations.
        may_compile: says whether a new shape with so many cells and pairs may be compiled. If it is given, nothing is
            approximated, and the samples that have no circuits are listed in `left_out`.

    Attributes:
        pruned: by sample, a bound on what pruning changes in its log-partition, and in any probability.
        selector_width: how many scores the selectors add after those of the layout.
        selector_middles: the place of each selector's 0.
    """

    def __init__(
        self, plan: GroundingPlan, layout: FlatLayout, effort: Effort, may_compile: Callable[[int, int], bool] | None
    ) -> None:
        self._plan = plan
        self._layout = layout
        self._effort = effort
        self._may_compile = may_compile
        self._library = library_of(plan)
        self.jobs: list[CircuitJob] = []
        self.sampled: list[SampledPart] = []
        self.pruned: dict[int, float] = {}
        self.left_out: list[int] = []
        self.selector_width = 0
        self.selector_middles: list[int] = []
        self._add_samples()

    def _add_samples(self) -> None:
        """Give each sample its parts: by a shape that serves all bounds if there is one, or else by its own."""
        library = self._library
        waiting = self._add_selecting_shapes() if library.selectable else None
        if waiting is not None and not waiting:
            return
        groups = self._layout.by_shape(self._plan.keys, library.reads, ())
        if waiting:
            groups = {key: samples for key, samples in groups.items() if samples[0] in waiting}
        dense: set[Hashable] = set()
        if self._may_compile is None and len(self._layout.batch.pairs):
            dense = {key for key, samples in groups.items() if self._is_dense(samples[0])}
        for key in [key for key in groups if key in dense]:  # in the batch's order, on which seeded draws depend
            groups[key] = [sample for sample in groups[key] if not self._add_pruned(sample)]
            if not groups[key]:
                del groups[key]

        shapes = library.find(groups)
        if len(shapes) < len(groups):
            shapes |= self._compile({key: samples[0] for key, samples in groups.items() if key not in shapes})
            if self._may_compile is None:
                self._compile_skipped_lengths()
        for key, samples in groups.items():
            shape = shapes.get(key)
            if shape is not None and not shape.intractable:
                self._add(shape, self._copies(samples))
            elif self._may_compile is not None:
                self.left_out += samples
            elif key in dense:  # pruning has been tried
                self._add_sampled(shape, samples)
            else:
                self._add_sampled(shape, [sample for sample in samples if not self._add_pruned(sample)])

    def _add_selecting_shapes(self) -> set[int]:
        """Add the samples that a shape for all bounds serves, and return the others."""
        library = self._library
        by_presence = self._layout.by_shape(self._plan.keys, library.reads, library.selectable)
        groups: dict[Hashable, list[int]] = {("selecting", key): samples for key, samples in by_presence.items()}
        shapes = library.find(groups)
        waiting = set()
        for key, samples in groups.items():
            if key not in shapes and self._is_compiled_now(samples[0]):
                shapes[key] = library.compile_selecting(self._layout.subset(samples[:1]))
                library.keep(key, shapes[key])
            shape = shapes.get(key)
            if shape is None or shape.intractable or not self._add_selecting(shape, samples):
                waiting.update(samples)
        return waiting

    def _compile(self, examples: dict[Hashable, int]) -> dict[Hashable, CompiledShape | None]:
        """Compile and keep the shapes of which these samples are examples, several at a time."""
        shapes: dict[Hashable, CompiledShape | None] = {}
        # Chain rules can make one sample too large to ground, which must not be held against the others.
        most_cells = 0 if self._plan.grounder.chains else CELLS_A_GROUNDING
        waiting = list(examples)
        while waiting:
            together: list[Hashable] = []
            cells = 0
            while waiting and cells <= most_cells and len(together) < SAMPLES_A_GROUNDING:
                key = waiting.pop()
                if self._is_compiled_now(examples[key]):
                    together.append(key)
                    cells += self._layout.size_of(examples[key])[0] + 1
            if together:
                compiled = self._library.compile(self._layout.subset([examples[key] for key in together]))
                shapes.update(zip(together, compiled, strict=True))
        for key, shape in shapes.items():
            self._library.keep(key, shape)
        return shapes

    def _compile_skipped_lengths(self) -> None:
        """Once most lengths of sequence have come, compile the few that have not, from the longest one's first rows.

        Most of what a new shape costs is the overhead of grounding. The rare lengths would each pay it alone, and
        hold up one step after another.
        """
        layout = self._layout
        library = self._library
        lengths = np.diff(layout.rows.starts)
        library.lengths.update(lengths.tolist())
        skipped = set(range(min(library.lengths), lengths.max())) - library.lengths
        is_linked = any(len(links) for links in layout.batch.links())
        if is_linked or not 0 < len(skipped) <= min(SAMPLES_A_GROUNDING, len(library.lengths) // 2):
            return
        library.lengths |= skipped
        prefixes = layout.prefixes(int(lengths.argmax()), np.array(sorted(skipped)))
        keys = FlatLayout(prefixes, 0).by_shape(self._plan.keys, library.reads, ())
        with suppress(InfeasibleError):  # a constraint may call for more rows than a prefix has
            for key, shape in zip(keys, library.compile(prefixes), strict=True):
                if shape is not None:
                    library.keep(key, shape)

    def _is_compiled_now(self, sample: int) -> bool:
        """Whether the caller allows this sample's shape to be compiled."""
        return self._may_compile is None or self._may_compile(*self._layout.size_of(sample))

    def _add_sampled(self, shape: CompiledShape | None, samples: list[int]) -> None:
        """Add samples whose shape has a part with no circuit, or is None for being too large to ground."""
        if not samples:
            return
        if shape is None:
            raise InputError(
                f"The sample of row {self._layout.subset(samples[:1]).original(0)} links too many rows to sum over its "
                f"outputs: its rules over three or more rows would have over {MOST_CHAIN_INSTANCES:,} instances. "
                "Split the sample, or give it fewer candidate pairs."
            )
        self._add(shape, self._copies(samples))

    def _copies(self, samples: list[int]) -> Copies:
        return Copies(np.array(samples), self._layout.first_lines, self._layout.lines)

    def _add(self, shape: CompiledShape, copies: Copies) -> None:
        """Add a job for each of a shape's circuits, and a part to sample for each copy of each intractable part."""
        self.jobs += (CircuitJob(circuit, inputs, copies) for circuit, inputs in shape.circuits)
        for problem, inputs in shape.intractable:
            atoms = inputs.leaf.astype(np.int64)
            for sample, places in zip(copies.numbers.tolist(), copies.places(inputs), strict=True):
                self.sampled.append(SampledPart(sample, problem, atoms, places))

    def _add_selecting(self, shape: CompiledShape, samples: list[int]) -> bool:
        """Add the samples with a further line for each bound. Return False if one's bounds do not fit the shape."""
        layout = self._layout
        selection = shape.selection
        numbers = np.array(samples)
        if selection is None:
            self._add(shape, self._copies(samples))
            return True
        wanted = selection.wanted(layout.rows.order, layout.rows.starts[numbers], layout.batch.observed)
        offsets = selection.offsets(wanted)
        if offsets is None:
            return False

        # Each such shape appends a selector of its own, with its 0 in the middle.
        reach = int((selection.highest - selection.lowest).max())
        middle = layout.size + self.selector_width + reach
        self.selector_middles.append(middle)
        self.selector_width += 2 * reach + 1
        own_lines = layout.first_lines[samples[0] + 1] - layout.first_lines[samples[0]]
        lines = np.hstack((layout.lines[layout.first_lines[numbers, None] + np.arange(own_lines)], middle - offsets))
        first_lines = np.zeros(layout.samples, np.int64)
        first_lines[numbers] = np.arange(len(numbers)) * lines.shape[1]
        self._add(shape, Copies(numbers, first_lines, lines.ravel()))
        return True

    def _is_dense(self, sample: int) -> bool:
        """Whether a sample is so large and so densely paired that it is pruned before any try to compile it."""
        cells, pairs = self._layout.size_of(sample)
        return cells > DENSE_CELLS and pairs > DENSE_PAIRS_A_ROW * self._layout.paired_rows(sample)

    def _add_pruned(self, sample: int) -> bool:
        """Add a sample without its unlikeliest atoms, if they are most of it. Return whether they were.

        What is left out is no atom that the others can need. So making it all false turns any consistent output into
        one that is kept, at no cost. Hence the outputs that are lost weigh, beside those that are kept, at most the
        product of 1 + exp(score) over the atoms left out, less 1.
        """
        own = self._layout.subset([sample])
        scores = np.sort(np.concatenate((own.scores.ravel(), own.pair_scores.ravel())).astype(float))
        tolerance = TOLERANCE if self._effort.tolerance is None else self._effort.tolerance
        losses = np.append(0, np.logaddexp(0, scores).cumsum())
        dropped = int(losses.searchsorted(min(tolerance / 2, 0.5), "right")) - 1
        if dropped < len(scores):
            dropped = int(scores.searchsorted(scores[dropped]))  # equal scores share their fate
        if not dropped or len(scores) - dropped > MOST_KEPT_SHARE * len(scores):
            return False
        # Sampling to a tolerance takes far longer than the longest compilation. A few draws take less.
        is_thorough = self._effort.draws is None and self._effort.deadline == inf
        shape = self._library.compile_likely(own, scores[dropped - 1], is_thorough=is_thorough)
        if shape is None:
            return False
        self._add(shape, self._copies([sample]))
        if losses[dropped]:
            self.pruned[sample] = losses[dropped]
        return True


def library_of(plan: GroundingPlan) -> ShapeLibrary:
    """Return the plan's compiled shapes. The plan only holds them, since it must not load numba."""
    if "shapes" not in plan.circuits:
        plan.circuits["shapes"] = ShapeLibrary(plan)
    library: ShapeLibrary = plan.circuits["shapes"]
    return library
