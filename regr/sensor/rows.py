"""The kinds of instance in a program, and their rows in one batch."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from regr.graph import Concept

Indices: TypeAlias = npt.NDArray[np.int64]


@dataclass(eq=False)
class Kind:
    """A table of instances: the samples themselves, the parts of a whole, or tuples of other instances.

    Attributes:
        whole: the kind that each row lies in. A tuple lies in whatever holds all its arguments.
        holds: the concepts that are true of every row, unless they are predicted.
    """

    name: str
    whole: Kind | None = None
    arguments: tuple[Kind, ...] = ()
    holds: list[Concept] = field(default_factory=list)

    @cached_property
    def lineage(self) -> tuple[Kind, ...]:
        """This kind, its whole and so on, ending with the samples."""
        return (self, *self.whole.lineage) if self.whole else (self,)

    @property
    def is_pair(self) -> bool:
        return len(self.arguments) == 2

    def __str__(self) -> str:
        return self.name


class Rows:
    """The rows of one kind in a batch, in the order of their wholes.

    Attributes:
        counts: how many lie in each row of the whole, [wholes].
        bounds: where the rows of each whole start, and where the last end, [wholes + 1].
        wholes: the row of the whole that each lies in, [rows].
        arguments: for tuples, each argument's row in its own kind, [rows, arity].
    """

    def __init__(self, counts: Indices, arguments: Indices | None = None) -> None:
        self.counts = counts
        self.bounds = np.zeros(len(counts) + 1, dtype=np.int64)
        counts.cumsum(out=self.bounds[1:])
        self.wholes = np.arange(len(counts)).repeat(counts)
        self.arguments = np.empty((len(self.wholes), 0), dtype=np.int64) if arguments is None else arguments

    @cached_property
    def positions(self) -> Indices:
        """Each row's place in its whole, [rows]."""
        return np.arange(len(self)) - self.bounds[self.wholes]

    def __len__(self) -> int:
        return len(self.wholes)
