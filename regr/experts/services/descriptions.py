"""Descriptions of services in RDF, in the vocabulary of Philipp 2018, appendix A."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pyoxigraph
from httpx import URL

from regr.data.rdf import REGR
from regr.errors import InputError
from regr.experts.services.endpoints import Endpoints, public, read_url
from regr.experts.services.errors import EndpointError
from regr.experts.services.graphs import MEDIA_TYPES, TURTLE, read_file, read_triples, write_triples
from regr.experts.services.http import Endpoint
from regr.experts.services.service import Service
from regr.experts.services.terms import TYPE, Term, Triple, iri, literal, to_oxigraph, to_term
from regr.graph.expressions import RDF, RDFS, local_name

_MSM, _SAWSDL = "http://cms-wg.sti2.org/minimal-service-model#", "http://www.w3.org/ns/sawsdl#"
_SPARQL = "http://www.w3.org/TR/rdf-sparql-query/#"
_PREFIXES = {"rdf": RDF, "rdfs": RDFS, "msm": _MSM, "sawsdl": _SAWSDL, "sparql": _SPARQL, "regr": REGR}
_KINDS = (f"<{_MSM}Precondition>", f"<{_MSM}Postcondition>")
_CONDITION, _VALUE, _LABEL = f"<{_SAWSDL}modelReference>", f"<{RDF}value>", f"<{RDFS}label>"
_COST, _ENDPOINT = f"<{REGR}cost>", f"<{REGR}endpoint>"
_FOR_FETCHING = ("timeout", "retries", "max_bytes", "transport")


def describe(services: Mapping[str, Service]) -> str:
    """Return the description in Turtle of services, each under the URL at which it answers."""
    triples: list[Triple] = []
    for number, (url, service) in enumerate(services.items()):
        subject = iri(url)
        triples += [(subject, TYPE, f"<{_MSM}Service>"), (subject, _LABEL, literal(service.name))]
        triples += [(subject, _COST, to_term(service.cost))]
        if service.comment:
            triples.append((subject, f"<{RDFS}comment>", literal(service.comment)))
        patterns = {f"_:pre{number}": service.conditions.pre, f"_:post{number}": service.conditions.post}
        triples += [(subject, _CONDITION, node) for node in patterns]
        for kind, (node, pattern) in zip(_KINDS, patterns.items(), strict=True):
            used = {prefix: space for prefix, space in pattern.prefixes.items() if f"<{space}" in str(pattern)}
            text = "".join(f"PREFIX {prefix}: {iri(space)}\n" for prefix, space in used.items()) + str(pattern)
            triples += [(node, TYPE, kind), (node, _VALUE, literal(text, _SPARQL + "GraphPattern"))]
    quads = pyoxigraph.parse(write_triples(triples), pyoxigraph.RdfFormat.N_TRIPLES)
    return (pyoxigraph.serialize(quads, format=pyoxigraph.RdfFormat.TURTLE, prefixes=_PREFIXES) or b"").decode()


def load_services(
    source: str | PathLike[str],
    *,
    allow: str | Iterable[str] = (),
    headers: Mapping[str, Mapping[str, str]] | None = None,
    params: Mapping[str, Mapping[str, str]] | None = None,
    **options: Any,
) -> list[Service]:
    """Return the services that a file, or the page at a URL, describes.

    Args:
        allow: the URLs under which endpoints may lie. A URL as the source allows what lies under itself.
        headers, params: for each URL, what `HttpExpert` sends to the endpoints under it.
        options: as for `HttpExpert`. A `cost` replaces the described ones.
    """
    allow = [allow] if isinstance(allow, str) else list(allow)
    scoped = {
        name: [(Endpoints(prefix), values) for prefix, values in (given or {}).items()]
        for name, given in (("headers", headers), ("params", params))
    }

    def secrets(url: URL) -> dict[str, Any]:
        return {
            name: {key: value for scope, values in scopes if url in scope for key, value in values.items()}
            for name, scopes in scoped.items()
        }

    if isinstance(source, str) and "://" in source:
        base = name = public(read_url(source))
        fetching = {key: options[key] for key in _FOR_FETCHING if key in options}
        content, media_type = _fetch(Endpoint(source, method="GET", allow=allow, **secrets(URL(source)), **fetching))
        allow.append(source)
    else:
        base, name = Path(source).resolve().as_uri(), str(source)
        content, media_type = read_file(Path(source))
    about = _About(read_triples(content, media_type, name, base), name)
    prefixes = _prefixes(content, base) if MEDIA_TYPES[media_type] == "Turtle" else {}
    services, allowed = [], Endpoints(allow)
    for subject in about.services:
        url = read_url(about.one(subject, _ENDPOINT, to_oxigraph(subject).value))
        if url not in allowed:
            raise EndpointError(
                f"{name} describes a service at {public(url)}, which is not allowed. If you trust it, add it to allow=."
            )
        label = min(about.all(subject, _LABEL), default=local_name(subject[1:-1]))
        settings: dict[str, Any] = {"cost": about.cost(subject)} | secrets(url) | options
        services.append(Service(label, str(url), *about.conditions(subject), prefixes, allow=allow, **settings))
    if not services:
        raise InputError(f"{name} describes no service: nothing in it has an msm:Precondition or an msm:Postcondition.")
    return services


def _fetch(endpoint: Endpoint) -> tuple[bytes, str]:
    try:
        content, media_type = endpoint.send(None, {"Accept": ", ".join(MEDIA_TYPES)}, {})
    finally:
        endpoint.close()
    redacted = endpoint.credentials.redact((content or b"").decode("latin-1")).encode("latin-1")
    return redacted, media_type if media_type in MEDIA_TYPES else TURTLE


def _prefixes(content: bytes, base: str) -> dict[str, str]:
    parser = pyoxigraph.parse(content.decode("utf-8-sig"), pyoxigraph.RdfFormat.TRIG, base_iri=base, lenient=True)
    for _ in parser:
        pass
    return parser.prefixes


class _About:
    def __init__(self, triples: list[Triple], source: str) -> None:
        self._source = source
        self._objects: defaultdict[tuple[Term, Term], list[Term]] = defaultdict(list)
        for subject, verb, target in dict.fromkeys(triples):
            self._objects[subject, verb].append(target)
        conditions = {subject for subject, verb, target in triples if verb == TYPE and target in _KINDS}
        described = (s for s, verb, o in triples if (verb == _CONDITION and o in conditions) or o == f"<{_MSM}Service>")
        self.services = list(dict.fromkeys(described))

    def all(self, subject: Term, verb: Term) -> list[str]:
        return [to_oxigraph(term).value for term in self._objects[subject, verb]]

    def one(self, subject: Term, verb: Term, default: str) -> str:
        if len(found := self.all(subject, verb)) > 1:
            raise InputError(f"{self._source}: {subject} has {len(found)} values of {verb}. Keep one.")
        return found[0] if found else default

    def cost(self, subject: Term) -> float:
        cost = self.one(subject, _COST, "1")
        try:
            return float(cost)
        except ValueError:
            raise InputError(f"{self._source}: the cost of {subject} is {cost!r}, which is no number.") from None

    def conditions(self, subject: Term) -> tuple[str, str]:
        texts = []
        for kind in _KINDS:
            nodes = [node for node in self._objects[subject, _CONDITION] if kind in self._objects[node, TYPE]]
            if len(found := [text for node in nodes for text in self.all(node, _VALUE)]) != 1:
                raise InputError(f"{self._source}: {subject} needs one {kind} with an rdf:value, but has {len(found)}.")
            texts += found
        return texts[0], texts[1]
