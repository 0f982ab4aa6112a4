"""Triples as compact JSON-LD, a node a line. The context is in the file, so reading it fetches nothing."""

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import groupby
from typing import Any, TextIO

from pyoxigraph import Literal, NamedNode, Triple

from regr.data.writing import write_json
from regr.graph.expressions import RDF, XSD


def write_json_ld(stream: TextIO, triples: Iterable[Triple], prefixes: Mapping[str, str], doubles: str) -> None:
    """Write the triples. The values of the property `doubles` are plain numbers, which the context gives their type."""
    usable = {name: start for name, start in prefixes.items() if start.endswith(("/", "#", ":"))}

    @lru_cache(maxsize=1 << 12)
    def compact(iri: str) -> str:
        for name, start in usable.items():
            if iri.startswith(start) and iri[len(start) :][:1] not in "/":
                return f"{name}:{iri[len(start) :]}"
        return iri

    def identifier(node: Any) -> str:
        return compact(node.value) if isinstance(node, NamedNode) else str(node)

    def entry(verb: str, term: Any) -> tuple[str, Any]:
        if not isinstance(term, Literal):
            return ("@type", identifier(term)) if verb == RDF + "type" else (compact(verb), {"@id": identifier(term)})
        if verb == doubles or term.datatype.value in (XSD + "boolean", XSD + "integer"):
            return compact(verb), json.loads(term.value)
        is_text = term.datatype.value == XSD + "string"
        return compact(verb), term.value if is_text else {"@value": term.value, "@type": compact(term.datatype.value)}

    def node(subject: Any, own: Iterable[Triple]) -> dict[str, Any]:
        values: dict[str, list[Any]] = {"@id": [identifier(subject)]}
        for key, value in (entry(triple.predicate.value, triple.object) for triple in own):
            values.setdefault(key, []).append(value)
        return {key: some if some[1:] else some[0] for key, some in values.items()}

    context = {**usable, compact(doubles): {"@type": XSD + "double"}}
    stream.write(f'{{"@context": {json.dumps(context, indent=1)},\n"@graph": ')
    write_json(stream, (node(*group) for group in groupby(triples, lambda triple: triple.subject)), as_list=True)
    stream.write("}\n")
