"""The ways in which decoding well-formed scores can fail."""

from collections.abc import Sequence

from regr.errors import RegrError
from regr.logic.form import Source


class ContradictionError(RegrError):
    """No output satisfies the constraints and the fixed facts.

    Attributes:
        sources, facts: axioms or constraints, and fixed atoms, that conflict. None of them can be left out.
        axioms: the sources as text.
    """

    def __init__(self, sources: Sequence[Source], facts: Sequence[str], axioms: Sequence[str] = ()) -> None:
        super().__init__(sources, facts, axioms)
        self.sources, self.facts, self.axioms = list(sources), list(facts), list(axioms or map(str, sources))

    def within(self, sample: str) -> "ContradictionError":
        return ContradictionError(self.sources, [*self.facts, f"the rows of {sample}"], self.axioms)

    def __str__(self) -> str:
        lines = [*self.axioms, *(["fixed: " + ", ".join(self.facts)] if self.facts else [])]
        return "\n  ".join(["No output is consistent, because these cannot all hold:", *lines])


class TimeLimitError(RegrError):
    """Time ran out before any consistent output was found."""
