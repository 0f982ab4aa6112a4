"""What one ontology file holds, and the limits on it."""

from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from regr.errors import OntologyError
from regr.graph.axioms import Axiom
from regr.graph.expressions import OWL, RDFS, Entity, Term, Value

MAX_DEPTH = 100  # levels of nesting in one expression
MAX_UNFOLDING = 20  # how many times larger than its triples an RDF file may be with each shared blank node spelt out

LABELS = (RDFS + "label", "http://www.w3.org/2004/02/skos/core#prefLabel")
NO_LANGUAGE = "und"  # the tag of a label that finds a concept but is not its title
TOO_DEEP = f"it nests an expression more than {MAX_DEPTH} levels deep. Give a name to an inner part"
IMPORTS = OWL + "imports"

Node: TypeAlias = str | Value  # an IRI, a blank node (`_:...`) or a literal
Triple: TypeAlias = tuple[str, str, Node]


class ReadError(OntologyError):
    """A file cannot be read. `cause` completes the sentence "Cannot read FILE: ..."."""

    def __init__(self, file: str, cause: str) -> None:
        super().__init__(file, cause)

    def __str__(self) -> str:
        return f"Cannot read {self.args[0]}: {self.args[1].rstrip('.')}."


class MalformedError(Exception):
    """One statement is no OWL 2 axiom. The reader of each syntax says where it is, and whether the rest is read."""


def cardinality(text: str) -> int:
    digits = text.strip().removeprefix("+")
    if not digits.isdecimal() or len(digits) > 9:
        raise MalformedError(f"the cardinality {text[:20]!r} is no whole number below a billion")
    return int(digits)


@dataclass
class Document:
    """An ontology without its imports.

    Attributes:
        iris: its ontology IRI, then its version IRI.
        triples: RDF that is not yet read as axioms, since that needs the declarations of all the imports.
    """

    name: str
    iris: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    triples: list[Triple] = field(default_factory=list)
    axioms: list[Axiom] = field(default_factory=list)
    entities: set[Entity] = field(default_factory=set)
    labels: list[tuple[str, Value]] = field(default_factory=list)

    def within_limits(self) -> Self:
        """Return it if no expression is too deep. A parser's own guard only keeps that parser from crashing."""
        level: list[Any] = self.axioms
        for _ in range(MAX_DEPTH + 1):
            parts = (part for term in level for part in term.parts)
            inner = (item for part in parts for item in (part if isinstance(part, tuple) else [part]))
            level = [item for item in inner if isinstance(item, Term) and not isinstance(item, Entity)]
        if level:
            raise ReadError(self.name, TOO_DEEP)
        return self
