"""Descriptions of services in RDF, in the vocabulary of Philipp 2018, appendix A.

A *term* is held as its N-Triples text, such as "<https://example.org/tagger>".
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pyoxigraph
from httpx import URL

from regr.errors import InputError
from regr.experts.services.client.addresses import AllowList, public, read_url
from regr.experts.services.client.endpoint import Endpoint
from regr.experts.services.errors import EndpointError
from regr.experts.services.service import Service
from regr.experts.services.sparql.graphs import MEDIA_TYPES, TURTLE, read_file, read_triples, to_ntriples
from regr.experts.services.sparql.patterns import GraphPattern
from regr.experts.services.sparql.terms import TYPE, Term, Triple, iri, literal, to_oxigraph, to_term
from regr.rdf.iris import as_base, local_name
from regr.rdf.namespaces import RDF, RDFS, REGR

_MSM = "http://cms-wg.sti2.org/minimal-service-model#"
_SAWSDL = "http://www.w3.org/ns/sawsdl#"
_SPARQL = "http://www.w3.org/TR/rdf-sparql-query/#"
_PREFIXES = {"rdf": RDF, "rdfs": RDFS, "msm": _MSM, "sawsdl": _SAWSDL, "sparql": _SPARQL, "regr": REGR}
_SERVICE = f"<{_MSM}Service>"
_PRECONDITION = f"<{_MSM}Precondition>"
_POSTCONDITION = f"<{_MSM}Postcondition>"
_HAS_CONDITION = f"<{_SAWSDL}modelReference>"
_VALUE = f"<{RDF}value>"
_LABEL = f"<{RDFS}label>"
_COMMENT = f"<{RDFS}comment>"
_COST = f"<{REGR}cost>"
_ENDPOINT = f"<{REGR}endpoint>"
_OPTIONS_FOR_FETCHING = ("timeout", "retries", "max_bytes", "transport")


def describe(services: Mapping[str, Service]) -> str:
    """Return a description of services in Turtle.

    Args:
        services: each under the URL at which it answers.
    """
    triples: list[Triple] = []
    for number, (url, service) in enumerate(services.items()):
        subject = iri(url)
        triples.append((subject, TYPE, _SERVICE))
        triples.append((subject, _LABEL, literal(service.name)))
        triples.append((subject, _COST, to_term(service.cost)))
        if service.comment:
            triples.append((subject, _COMMENT, literal(service.comment)))
        pre = f"_:pre{number}"
        post = f"_:post{number}"
        triples += [(subject, _HAS_CONDITION, pre), (subject, _HAS_CONDITION, post)]
        triples += [(pre, TYPE, _PRECONDITION), (pre, _VALUE, _pattern_literal(service.conditions.pre))]
        triples += [(post, TYPE, _POSTCONDITION), (post, _VALUE, _pattern_literal(service.conditions.post))]
    quads = pyoxigraph.parse(to_ntriples(triples), pyoxigraph.RdfFormat.N_TRIPLES)
    turtle = pyoxigraph.serialize(quads, format=pyoxigraph.RdfFormat.TURTLE, prefixes=_PREFIXES)
    return (turtle or b"").decode()


def _pattern_literal(pattern: GraphPattern) -> Term:
    """Return a pattern as a literal. It declares the prefixes that fit it, for the messages of whoever loads it."""
    text = str(pattern)
    declarations = [
        f"PREFIX {prefix}: {iri(space)}\n" for prefix, space in pattern.prefixes.items() if f"<{space}" in text
    ]
    return literal("".join(declarations) + text, _SPARQL + "GraphPattern")


def load_services(
    source: str | PathLike[str],
    *,
    allow: str | Iterable[str] = (),
    headers: Mapping[str, Mapping[str, str]] | None = None,
    params: Mapping[str, Mapping[str, str]] | None = None,
    **options: Any,
) -> list[Service]:
    """Return the services that a description lists.

    Args:
        source: an RDF file, or the URL of a page.
        allow: the URLs under which endpoints may lie. A URL as the source allows what lies under itself.
        headers: for each URL, the headers that are sent to the endpoints under it.
        params: for each URL, the query parameters, likewise.
        options: as for `HttpExpert`. A `cost` replaces the described ones.

    Raises:
        EndpointError: if an endpoint is not allowed.
        InputError: if the description cannot be read, or lacks a condition.
    """
    allow = [allow] if isinstance(allow, str) else list(allow)
    scoped_headers = _ScopedValues(headers)
    scoped_params = _ScopedValues(params)

    def credentials(url: URL) -> dict[str, Any]:
        return {"headers": scoped_headers.sent_to(url), "params": scoped_params.sent_to(url)}

    if isinstance(source, str) and "://" in source:
        page = read_url(source)
        fetching = {key: options[key] for key in _OPTIONS_FOR_FETCHING if key in options}
        content, media_type = _fetch(Endpoint(source, method="GET", allow=allow, **credentials(page), **fetching))
        description = _ServiceDescription(content, media_type, name=public(page), base=public(page))
        allow.append(source)
    else:
        content, media_type = read_file(Path(source))
        description = _ServiceDescription(content, media_type, name=str(source), base=Path(source).resolve().as_uri())
    allowed = AllowList(allow)
    services = []
    for subject in description.services:
        url = description.endpoint(subject)
        if url not in allowed:
            raise EndpointError(
                f"{description.name} describes a service at {public(url)}, which is not allowed. If you trust it, "
                "add it to allow=."
            )
        settings: dict[str, Any] = {"cost": description.cost(subject), "allow": allow} | credentials(url) | options
        pre = description.condition(subject, _PRECONDITION)
        post = description.condition(subject, _POSTCONDITION)
        services.append(Service(description.label(subject), str(url), pre, post, description.prefixes, **settings))
    if not services:
        raise InputError(
            f"{description.name} describes no service: nothing in it has an msm:Precondition or an msm:Postcondition."
        )
    return services


def _fetch(endpoint: Endpoint) -> tuple[bytes, str]:
    """Return a page's content, without any credential that it echoes, and its media type."""
    try:
        content, media_type = endpoint.send(None, {"Accept": ", ".join(MEDIA_TYPES)}, {})
    finally:
        endpoint.close()
    text = (content or b"").decode("latin-1")  # which gives every byte back unchanged, whatever the true encoding
    if media_type not in MEDIA_TYPES:
        media_type = TURTLE
    return endpoint.credentials.redact(text).encode("latin-1"), media_type


class _ScopedValues:
    """Headers or query parameters, each for the URLs under some prefix."""

    def __init__(self, by_prefix: Mapping[str, Mapping[str, str]] | None) -> None:
        self._scopes = [(AllowList(prefix), values) for prefix, values in (by_prefix or {}).items()]

    def sent_to(self, url: URL) -> dict[str, str]:
        sent: dict[str, str] = {}
        for scope, values in self._scopes:
            if url in scope:
                sent.update(values)
        return sent


class _ServiceDescription:
    """A parsed description.

    Attributes:
        services: the subjects that are an msm:Service or have a condition.
        prefixes: those that a Turtle document declares, which its patterns may use too.
    """

    def __init__(self, content: bytes, media_type: str, name: str, base: str) -> None:
        self.name = name
        triples = read_triples(content, media_type, name, base)
        self.prefixes = _declared_prefixes(content, base) if MEDIA_TYPES[media_type] == "Turtle" else {}
        self._objects: defaultdict[tuple[Term, Term], list[Term]] = defaultdict(list)
        for subject, predicate, obj in dict.fromkeys(triples):
            self._objects[subject, predicate].append(obj)
        services = []
        for subject, predicate, obj in triples:
            is_condition = not {_PRECONDITION, _POSTCONDITION}.isdisjoint(self._objects.get((obj, TYPE), ()))
            if obj == _SERVICE or (predicate == _HAS_CONDITION and is_condition):
                services.append(subject)
        self.services = list(dict.fromkeys(services))

    def label(self, service: Term) -> str:
        return min(self._texts(service, _LABEL), default=local_name(service[1:-1]))

    def endpoint(self, service: Term) -> URL:
        return read_url(self._only_text(service, _ENDPOINT, default=to_oxigraph(service).value))

    def cost(self, service: Term) -> float:
        cost = self._only_text(service, _COST, default="1")
        try:
            return float(cost)
        except ValueError:
            raise InputError(f"{self.name}: the cost of {service} is {cost!r}, which is no number.") from None

    def condition(self, service: Term, kind: Term) -> str:
        """Return the text of the service's precondition or postcondition."""
        texts = []
        for node in self._objects[service, _HAS_CONDITION]:
            if kind in self._objects[node, TYPE]:
                texts += self._texts(node, _VALUE)
        if len(texts) != 1:
            raise InputError(f"{self.name}: {service} needs one {kind} with an rdf:value, but has {len(texts)}.")
        return texts[0]

    def _texts(self, subject: Term, predicate: Term) -> list[str]:
        return [to_oxigraph(term).value for term in self._objects[subject, predicate]]

    def _only_text(self, subject: Term, predicate: Term, default: str) -> str:
        texts = self._texts(subject, predicate)
        if len(texts) > 1:
            raise InputError(f"{self.name}: {subject} has {len(texts)} values of {predicate}. Keep one.")
        return texts[0] if texts else default


def _declared_prefixes(content: bytes, base: str) -> dict[str, str]:
    text = content.decode("utf-8-sig")
    parser = pyoxigraph.parse(text, pyoxigraph.RdfFormat.TRIG, base_iri=as_base(base), lenient=True)
    for _ in parser:  # it learns the prefixes as it reads
        pass
    return parser.prefixes
