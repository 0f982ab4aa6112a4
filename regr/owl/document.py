"""What one ontology file holds, the limits on it, and the errors of reading it. Every parser shares these."""

import re
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from regr.errors import OntologyError
from regr.graph.axioms import Axiom
from regr.graph.expressions import Entity, Term, Value
from regr.graph.shapes import ShapeNode
from regr.rdf.namespaces import OWL, RDF, RDFS, SKOS, XSD

MAX_DEPTH = 100  # levels of nesting in one expression
TOO_DEEP = f"it nests an expression more than {MAX_DEPTH} levels deep. Give a name to an inner part"

LABELS = (RDFS + "label", SKOS + "prefLabel")
NO_LANGUAGE = "und"  # the tag of a label that finds a concept but is not its title
IMPORTS = OWL + "imports"
_LANGUAGE_TAG = re.compile(r"[a-z]++(?:-[a-z0-9]++)*+")

Node: TypeAlias = str | Value  # an IRI, a blank node (`_:...`) or a literal
Triple: TypeAlias = tuple[str, str, Node]


class ReadError(OntologyError):
    """A file cannot be read.

    Attributes:
        file: its name.
        cause: completes the sentence "Cannot read FILE: ...".
        line: where the fault is, counted from 1, if that is known.
    """

    def __init__(self, file: str, cause: str, line: int | None = None) -> None:
        super().__init__(file, cause, line)
        self.file = file
        self.cause = cause
        self.line = line

    def __str__(self) -> str:
        return f"Cannot read {self.file}: {self.cause.rstrip('.')}."


class MalformedError(Exception):
    """One statement is no OWL 2 axiom. The reader of each syntax says where it is, and whether the rest is read."""


@dataclass
class OntologyDocument:
    """An ontology without its imports.

    Attributes:
        name: what errors call it.
        iris: its ontology IRI, then its version IRI.
        imports: the IRIs of the ontologies that it imports.
        triples: RDF that is not yet read as axioms, since that needs the declarations of all the imports.
        entities: the classes, properties and individuals that it declares.
        labels: each with the IRI of what it names.
        annotations: those of its entities, where the syntax is not RDF.
        prefixes: the namespace of each prefix that it declares.
        quoted: the triple that each of RDF 1.2's triple terms stands for. In `triples`, such a term is a literal.
    """

    name: str
    iris: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    triples: list[Triple] = field(default_factory=list)
    axioms: list[Axiom] = field(default_factory=list)
    shapes: list[ShapeNode] = field(default_factory=list)
    entities: set[Entity] = field(default_factory=set)
    labels: list[tuple[str, Value]] = field(default_factory=list)
    annotations: list[Triple] = field(default_factory=list)
    prefixes: dict[str, str] = field(default_factory=dict)
    quoted: dict[Value, Triple] = field(default_factory=dict)

    def check_depth(self) -> None:
        """Raise if an expression is too deep. A parser's own guard only keeps that parser from crashing."""
        level: list[Any] = self.axioms
        for _ in range(MAX_DEPTH + 1):
            level = _subexpressions(level)
        if level:
            raise ReadError(self.name, TOO_DEEP)


def syntax_error(file: str, syntax: str, line: int, cause: str) -> ReadError:
    """Return the error for a file that breaks the grammar of its syntax at a line."""
    return ReadError(file, f"its {syntax} is malformed or cut short at line {line}: {cause}", line)


def is_blank(node: Node) -> bool:
    """Whether a node has no IRI. Such a node is an expression in RDF, or an anonymous individual."""
    return isinstance(node, str) and node.startswith("_:")


def cardinality(text: str) -> int:
    """Read the number of a `min`, `max` or `exactly` restriction."""
    digits = text.strip().removeprefix("+")
    if not digits.isdecimal() or len(digits) > 9:
        raise MalformedError(f"the cardinality {text[:20]!r} is no whole number below a billion")
    return int(digits)


def data_value(text: str, datatype: str = "", language: str = "") -> Value:
    """Return a literal in one form, however the file spells it. With no datatype or language, it is a string."""
    if datatype == RDF + "PlainLiteral" and not language:  # its text ends in "@" and the language, if any
        datatype = ""
        if "@" in text:
            text, _, language = text.rpartition("@")
    if language:
        return Value(text, RDF + "langString", language_tag(language))
    return Value(text, datatype or XSD + "string")


def language_tag(written: str) -> str:
    """Return a tag that every syntax can hold. XML takes any text there, and files have locales such as `en_US`."""
    tag = written.strip().lower().replace("_", "-")
    return tag if _LANGUAGE_TAG.fullmatch(tag) else NO_LANGUAGE


def _subexpressions(terms: list[Term]) -> list[Term]:
    """Return the direct parts of the terms, other than names and numbers."""
    parts: list[Any] = []
    for term in terms:
        for part in term.parts:
            if isinstance(part, tuple):
                parts += part
            else:
                parts.append(part)
    return [part for part in parts if isinstance(part, Term) and not isinstance(part, Entity)]
