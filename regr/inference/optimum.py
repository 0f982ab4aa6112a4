"""The best output for one sheet. Stage 4 is here: chains are added only where an answer breaks them."""

from time import monotonic

import numpy as np

from regr.inference.sheet import Scored, Sheet
from regr.logic.grounding import Block
from regr_solvers import Backend, solve, solve_plainly
from regr_solvers.arrays import Bools, Ints, marks


def decode(sheet: Sheet, backend: Backend, deadline: float, labels: Bools, pair_labels: Bools) -> float:
    """Write the best output into tables that are all false, and return the gap."""
    grounder, keys, seeds = sheet.plan.grounder, sheet.keys, sheet.seeds()
    added: list[Block] = []
    active: Bools | None = None
    ceiling: float | None = None  # once time is short: a bound on the optimum of the active samples
    while True:
        ground = grounder.ground(seeds, sheet, added=added, active=active)
        scored = sheet.scored(ground.atoms)
        program = ground.program._replace(scores=scored.scores)
        values, gap = solve(program, backend, deadline)
        broken = grounder.broken_chains(ground.atoms[values], sheet)
        if not broken:
            write(scored, values, labels, pair_labels)
            return gap if ceiling is None else max(ceiling - program.value(values), 0.0)

        added += broken
        if gap or monotonic() > deadline:
            # Go on from this answer alone: each round then has less to choose from.
            ceiling = program.value(values) + gap if ceiling is None else ceiling
            seeds = ground.atoms[values]
        elif ceiling is None:
            anchors: Ints = np.concatenate([block.anchor for block in broken])
            active = marks(sheet.leaders[anchors], sheet.batch.size)[sheet.leaders]
            write(scored, values & ~active[keys.row(ground.atoms, 0)], labels, pair_labels)
            seeds = seeds[active[keys.row(seeds, 0)]]
            added = [block.subset(active[block.anchor]) for block in added]


def decode_plainly(sheet: Sheet, backend: Backend, deadline: float, labels: Bools, pair_labels: Bools) -> float:
    """Do the same by the textbook ILP over every scored atom, one solve a sample. The plan must be literal."""
    ground = sheet.plan.grounder.ground(sheet.seeds(-np.inf), sheet)
    scored = sheet.scored(ground.atoms)
    sample = sheet.leaders[sheet.keys.row(ground.atoms, 0)]
    values, gap = solve_plainly(ground.program._replace(scores=scored.scores), sample, backend, deadline)
    write(scored, values, labels, pair_labels)
    return gap


def write(scored: Scored, values: Bools, labels: Bools, pair_labels: Bools) -> None:
    scored.concept_cells.write(values, labels)
    scored.relation_cells.write(values, pair_labels)
