"""The best outputs with one atom reversed, for many atoms in one call of the decoder."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from regr.inference import Decoder
from regr_solvers.arrays import Ints, ranges

CELLS_A_CALL = 1 << 20
ROWS_A_CALL = 1 << 14
# It outweighs any real score. An infinite one would fail the whole call where one atom has no choice.
_OVERWHELMING = 1e30


class Cell(NamedTuple):
    """A place in the table of scores (0) or of pair scores (1)."""

    table: int
    line: int
    column: int


class Tables:
    """What the decoder is given for a batch, and its answer.

    Args:
        arrays: the scores, the pairs, the pair scores, and each row's sample, counted from 0.
        context: the decoder's `true`, `false` and `observed`.
    """

    def __init__(self, decoder: Decoder, arrays: tuple[Any, Any, Any, Any], context: dict[str, Any]) -> None:
        self.decoder, self.arrays, self.context = decoder, arrays, context
        table, self.pairs, pair_table, self.samples = self.arrays
        decoded = self.decoder(*self.arrays, **self.context)
        self.scores, self.labels = (table, pair_table), (decoded.labels, decoded.pair_labels)
        self.sample_of_line = (self.samples, self.samples[self.pairs[:, 0]])
        self._count = int(self.samples.max(initial=0)) + 1

    def differences(self, cells: Sequence[Cell]) -> Iterator[list[Cell]]:
        """Yield, for each cell, those that differ in the best output that reverses it: itself too, if it can."""
        rows, pairs = (np.bincount(owners).max(initial=1) for owners in self.sample_of_line)
        largest = rows * self.scores[0].shape[1] + pairs * self.scores[1].shape[1]
        step = int(max(min(CELLS_A_CALL // largest, ROWS_A_CALL // (rows + pairs)), 1))
        for start in range(0, len(cells), step):
            yield from self._differences(cells[start : start + step])

    def _differences(self, cells: Sequence[Cell]) -> list[list[Cell]]:
        """Each cell gets a copy of its sample, and the copies are decoded as one batch."""
        tables, lines, columns = np.array(cells).T
        owners = np.array([self.sample_of_line[cell.table][cell.line] for cell in cells])
        taken = [self._copied(owner, owners) for owner in self.sample_of_line]
        rows, copy_of_row = taken[0]
        rank = np.empty(len(self.samples), np.int64)  # a row's place within its sample
        starts = copy_of_row.searchsorted(np.arange(len(cells)))
        rank[rows] = np.arange(len(rows)) - starts[copy_of_row]

        def renumbered(atoms: Ints) -> Ints:
            table = atoms if atoms.ndim == 2 else atoms[:, None]
            chosen, copies = self._copied(self.samples[table[:, 0]], owners)
            return (rank[table[chosen]] + starts[copies, None]).reshape(-1, *atoms.shape[1:])

        scores = [table[chosen] for table, (chosen, _) in zip(self.scores, taken, strict=True)]
        for side, (chosen, copies) in enumerate(taken):
            (own,) = ((tables[copies] == side) & (lines[copies] == chosen)).nonzero()
            column = columns[copies[own]]
            scores[side][own, column] = np.where(self.labels[side][chosen[own], column], -_OVERWHELMING, _OVERWHELMING)
        context: dict[str, Any] = {
            name: {concept: renumbered(atoms) for concept, atoms in self.context[name].items()}
            for name in ("true", "false")
        }
        context["observed"] = {name: values[rows] for name, values in self.context["observed"].items()}
        decoded = self.decoder(scores[0], renumbered(self.pairs), scores[1], copy_of_row, **context)

        found: list[list[Cell]] = [[] for _ in cells]
        for side, labels in enumerate((decoded.labels, decoded.pair_labels)):
            chosen, copies = taken[side]
            line, column = np.divmod(np.flatnonzero(labels != self.labels[side][chosen]), max(labels.shape[1], 1))
            for copy, *place in zip(copies[line].tolist(), chosen[line].tolist(), column.tolist(), strict=True):
                found[copy].append(Cell(side, *place))
        return found

    def _copied(self, sample_of_item: Ints, owners: Ints) -> tuple[Ints, Ints]:
        """Return the items of each owner's sample, one copy after another, and the copy that each is in."""
        counts = np.bincount(sample_of_item, minlength=self._count)
        copies, places = ranges((counts.cumsum() - counts)[owners], counts[owners])
        return sample_of_item.argsort(kind="stable")[places], copies
