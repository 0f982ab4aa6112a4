"""The most specific of some labels."""

import numpy as np

from regr.inference.sheet import Sheet
from regr_solvers.arrays import Bools, cycles, marks


def write_deepest(sheet: Sheet, labels: Bools) -> None:
    """Mark the positive cells that no other positive cell implies, apart from those that they imply in turn."""
    ground = sheet.plan.grounder.ground(sheet.seeds(), sheet)
    scored, program = sheet.scored(ground.atoms), ground.program
    count, node = cycles(program.tails, program.heads, len(ground.atoms))
    tails, heads = node[program.tails], node[program.heads]
    tails, heads = tails[tails != heads], heads[tails != heads]
    chosen, implied = marks(node[scored.scores > 0], count), np.zeros(count, bool)
    while (fresh := (chosen | implied)[tails] & ~implied[heads]).any():
        implied[heads[fresh]] = True
    scored.concept_cells.write((scored.scores > 0) & ~implied[node], labels)
