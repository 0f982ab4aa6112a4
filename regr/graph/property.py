"""Named values on concepts, and what can be assigned to them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from regr.errors import DeclarationError, suggestion

if TYPE_CHECKING:
    from regr.graph.concept import Concept


@runtime_checkable
class Assignable(Protocol):
    """A sensor or a learner, as far as the graph needs to know it."""

    @property
    def inputs(self) -> Sequence[Property]: ...


@dataclass(frozen=True)
class Property:
    """`concept[name]`. It is a reference, so a script may use it before it assigns to it."""

    concept: Concept
    name: str

    @property
    def assignments(self) -> Sequence[Assignable]:
        """The sensors and learners assigned to this very property, in order."""
        return self.concept.properties.get(self.name, ())

    def resolve(self) -> Property:
        """Return this property where it is declared: on the concept itself, or else on its nearest ancestor."""
        lineage = [self.concept, *self.concept.ancestors]
        for concept in lineage:
            if self.name in concept.properties:
                return Property(concept, self.name)
        hint = suggestion(self.name, (name for concept in lineage for name in concept.properties))
        raise DeclarationError(f"{self} does not exist: assign a sensor or a learner to it.{hint}")

    def __repr__(self) -> str:
        return f"{self.concept.name}[{self.name!r}]"
