"""RDF graphs on their way in and out, as lists of triples whose terms are N-Triples text."""

from collections.abc import Iterable
from itertools import chain
from os import PathLike
from pathlib import Path
from reprlib import repr as brief

import rdflib

from regr.errors import InputError
from regr.experts.services.sparql.terms import BLANK, Term, Triple, iri, literal, to_node, to_term
from regr.owl.document import Node, ReadError
from regr.owl.rdf_xml import rdf_xml_text
from regr.owl.syntaxes import parse_xml
from regr.owl.triples import parse_rdf
from regr.storage.compression import format_suffix, open_bytes

TURTLE = "text/turtle"
MEDIA_TYPES = {
    TURTLE: "Turtle",
    "application/n-triples": "Turtle",
    "application/ld+json": "JSON-LD",
    "application/rdf+xml": "RDF/XML",
}
_SUFFIXES = dict(zip((".ttl", ".nt", ".jsonld", ".rdf"), MEDIA_TYPES, strict=True))

GraphSource = rdflib.Graph | str | PathLike[str]
"""An rdflib graph, Turtle text, or the path of a file."""


def media_type_of(content_type: str) -> str:
    """Return a Content-Type header without its parameters."""
    return content_type.partition(";")[0].strip().lower()


def read_triples(data: bytes, media_type: str, name: str, base: str, blanks: str = "") -> list[Triple]:
    """Parse RDF without fetching anything.

    Args:
        data: the document.
        media_type: one of `MEDIA_TYPES`.
        name: what messages call the document.
        base: the IRI that relative ones are resolved against.
        blanks: starts the label of each blank node, which keeps those of two documents apart.
    """
    syntax = MEDIA_TYPES[media_type]
    try:
        # XML declares its own encoding.
        text = rdf_xml_text(parse_xml(data, name)) if syntax == "RDF/XML" else data.decode("utf-8-sig")
        document = parse_rdf(text, syntax, name, base)
    except ReadError as error:
        raise InputError(str(error)) from None
    except UnicodeError as error:
        raise InputError(f"Cannot read {name}: it is not UTF-8 text ({error}).") from None
    nodes = set(chain.from_iterable(document.triples))
    terms = {node: _term(node, blanks) for node in nodes}
    return [(terms[subject], terms[predicate], terms[obj]) for subject, predicate, obj in document.triples]


def _term(node: Node, blanks: str) -> Term:
    """Return a parsed node as a term. A blank node becomes an IRI, so that it keeps its identity in a request."""
    if not isinstance(node, str):
        return literal(node.text, node.datatype, node.language)
    if node.startswith("_:"):
        return f"<{BLANK}{blanks}{node.removeprefix('_:')}>"
    return iri(node)


def read_file(path: Path) -> tuple[bytes, str]:
    """Return the content of an RDF file, and its media type."""
    media_type = _SUFFIXES.get(format_suffix(path))
    if media_type is None:
        raise InputError(f"{path} must end in one of {', '.join(_SUFFIXES)}, which tells its syntax.")
    try:
        with open_bytes(path) as stream:
            return stream.read(), media_type
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def triples_of(source: GraphSource, blanks: str = "") -> list[Triple]:
    """Return the triples of a graph that a user gave. Text is a path if it is one line with an RDF file's suffix."""
    if isinstance(source, rdflib.Graph):
        found = source.triples((None, None, None))
        return sorted((to_term(subject), to_term(predicate), to_term(obj)) for subject, predicate, obj in found)
    if isinstance(source, str) and ("\n" in source or format_suffix(Path(source)) not in _SUFFIXES):
        return read_triples(source.encode(), TURTLE, "the graph", "urn:regr:start", blanks)
    if not isinstance(source, str | PathLike):
        raise InputError(f"A graph is an rdflib Graph, Turtle text or the path of a file, not {brief(source)}.")
    path = Path(source)
    content, media_type = read_file(path)
    return read_triples(content, media_type, str(source), path.resolve().as_uri(), blanks)


def to_ntriples(triples: Iterable[Triple]) -> bytes:
    """Return N-Triples, which is also Turtle. The terms are in that syntax already."""
    return "".join(f"{subject} {predicate} {obj} .\n" for subject, predicate, obj in triples).encode()


def to_rdflib(triples: Iterable[Triple]) -> rdflib.Graph:
    graph = rdflib.Graph()
    for subject, predicate, obj in triples:
        graph.add((to_node(subject), to_node(predicate), to_node(obj)))
    return graph
