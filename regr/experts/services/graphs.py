"""Graphs on their way in and out."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from reprlib import repr as brief

import rdflib
from lxml import etree

from regr.errors import InputError
from regr.experts.services.terms import BLANK, Term, Triple, iri, literal, to_node, to_term
from regr.owl.document import Node, ReadError
from regr.owl.syntaxes import parse_xml
from regr.owl.triples import parse_rdf

TURTLE = "text/turtle"
MEDIA_TYPES = {
    TURTLE: "Turtle",
    "application/n-triples": "Turtle",
    "application/ld+json": "JSON-LD",
    "application/rdf+xml": "RDF/XML",
}
_SUFFIXES = dict(zip((".ttl", ".nt", ".jsonld", ".rdf"), MEDIA_TYPES, strict=True))

GraphSource = rdflib.Graph | str | PathLike[str]
"""An rdflib graph, Turtle text, or the `Path` of a file."""


def read_triples(data: bytes, media_type: str, name: str, base: str, blanks: str = "") -> list[Triple]:
    """Parse RDF without fetching anything. Blank nodes get labels that start with `blanks`."""
    syntax = MEDIA_TYPES[media_type]
    try:
        text = (
            etree.tostring(parse_xml(data, name), encoding="unicode") if "XML" in syntax else data.decode("utf-8-sig")
        )
        document = parse_rdf(text, syntax, name, base)
    except ReadError as error:
        raise InputError(str(error)) from None
    except UnicodeError as error:
        raise InputError(f"Cannot read {name}: it is not UTF-8 text ({error}).") from None

    def term(node: Node) -> Term:
        if not isinstance(node, str):
            return literal(node.text, node.datatype, node.language)
        return f"<{BLANK}{blanks}{node[2:]}>" if node.startswith("_:") else iri(node)

    terms = {node: term(node) for node in {node for triple in document.triples for node in triple}}
    return [(terms[subject], terms[verb], terms[target]) for subject, verb, target in document.triples]


def read_file(path: Path) -> tuple[bytes, str]:
    """Return the content of an RDF file, and its media type."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path} must end in one of {', '.join(_SUFFIXES)}, which tells its syntax.")
    try:
        return path.read_bytes(), _SUFFIXES[path.suffix.lower()]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def triples_of(source: GraphSource, blanks: str = "") -> list[Triple]:
    if isinstance(source, rdflib.Graph):
        found = source.triples((None, None, None))
        return sorted((to_term(subject), to_term(verb), to_term(target)) for subject, verb, target in found)
    if isinstance(source, str) and ("\n" in source or Path(source).suffix.lower() not in _SUFFIXES):
        return read_triples(source.encode(), TURTLE, "the graph", "urn:regr:start", blanks)
    if not isinstance(source, str | PathLike):
        raise InputError(f"A graph is an rdflib Graph, Turtle text or the path of a file, not {brief(source)}.")
    return read_triples(*read_file(Path(source)), str(source), Path(source).resolve().as_uri(), blanks)


def write_triples(triples: Iterable[Triple]) -> bytes:
    """Return N-Triples, which is also Turtle."""
    return "".join(f"{subject} {verb} {target} .\n" for subject, verb, target in triples).encode()


def to_rdflib(triples: Iterable[Triple]) -> rdflib.Graph:
    graph = rdflib.Graph()
    for subject, verb, target in triples:
        graph.add((to_node(subject), to_node(verb), to_node(target)))
    return graph
