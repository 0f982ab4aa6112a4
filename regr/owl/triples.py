"""RDF syntaxes to triples."""

import re
from itertools import accumulate
from typing import Any

from pyoxigraph import BlankNode, NamedNode, RdfFormat, parse

from regr.graph.expressions import OWL, RDF, Value, escape_iri
from regr.owl.document import IMPORTS, MAX_DEPTH, TOO_DEEP, Document, Node, ReadError

TYPE = RDF + "type"
_FORMATS = {"Turtle": RdfFormat.TRIG, "JSON-LD": RdfFormat.JSON_LD, "RDF/XML": RdfFormat.RDF_XML}
_BRACKETS = {"JSON-LD": (("{", "["), ("}", "]")), "Turtle": (("<<",), (">>",))}
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
_MAX_NESTING = 4 * MAX_DEPTH + 10  # a level of an expression can take four brackets of JSON


class _Nodes(dict[Any, Node]):
    """Our node for each of the parser's. Blank nodes are numbered as they appear, so no run differs from another."""

    def __missing__(self, node: Any) -> Node:
        if isinstance(node, NamedNode):
            made: Node = escape_iri(node.value)
        elif isinstance(node, BlankNode):
            made = f"_:b{len(self)}"
        elif hasattr(node, "datatype"):
            made = Value(node.value, node.datatype.value, node.language or "")
        else:
            made = Value(str(node))  # a quoted triple, which can only annotate
        self[node] = made
        return made


def _nesting(text: str, syntax: str) -> int:
    """Return how deep the brackets go that the parser follows by recursion, which would crash it."""
    opening, closing = _BRACKETS[syntax]
    if not any(mark in text for mark in opening):
        return 0
    marks = re.findall("|".join(map(re.escape, opening + closing)), _STRING.sub("", text))
    return max(accumulate(1 if mark in opening else -1 for mark in marks), default=0)


def parse_rdf(text: str, syntax: str, name: str, base: str) -> Document:
    """Parse RDF. Turtle's parser also reads N-Triples and TriG."""
    if syntax in _BRACKETS and _nesting(text, syntax) > _MAX_NESTING:
        raise ReadError(name, TOO_DEEP)
    nodes: Any = _Nodes()
    try:
        # Lenient, because published files have IRIs and rdf:IDs that the grammar forbids and that Protégé accepts.
        quads = parse(text, _FORMATS[syntax], base_iri=base, lenient=True)
        triples = [(nodes[quad.subject], nodes[quad.predicate], nodes[quad.object]) for quad in quads]
    except SyntaxError as error:
        if "remote context" in error.msg:
            raise ReadError(name, "its @context is remote, and is never fetched. Paste the context in") from error
        raise ReadError(name, f"its {syntax} is malformed or cut short: {error.msg[:300]}") from error
    document = Document(name, triples=triples)
    document.imports = [target for _, verb, target in triples if verb == IMPORTS and isinstance(target, str)]
    headers = [node for node, verb, target in triples if verb == TYPE and target == OWL + "Ontology"]
    mentioned = {target for node, _, target in triples if node in headers and target != node} if headers[1:] else ()
    own = next((node for node in headers if node not in mentioned), headers[0] if headers else None)
    versions = [target for node, verb, target in triples if node == own and verb == OWL + "versionIRI"]
    document.iris = [iri for iri in (own, *versions) if isinstance(iri, str) and not iri.startswith("_:")]
    return document
