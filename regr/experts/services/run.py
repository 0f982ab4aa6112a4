"""What came of a run, and its provenance."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import quote
from uuid import uuid4

import rdflib

from regr.data.rdf import PROV, REGR
from regr.experts.services.calling import Call
from regr.experts.services.facts import Facts
from regr.experts.services.graphs import to_rdflib
from regr.experts.services.patterns import Pattern
from regr.experts.services.terms import TYPE, Term, Triple, Values, iri, to_term, to_value
from regr.graph.expressions import RDF, RDFS


@dataclass(eq=False)
class Run:
    """What the agent did for a goal. `calls` are in the order in which they ended."""

    calls: list[Call]
    _facts: Facts = field(repr=False)
    _goal: Pattern = field(repr=False)
    _bindings: Values = field(repr=False)
    rewarded: bool = field(default=False, repr=False)

    @property
    def cost(self) -> float:
        return sum(call.cost for call in self.calls)

    @cached_property
    def answers(self) -> list[dict[str, Any]]:
        """The solutions of the goal: Python values for literals, and rdflib terms for resources."""
        return [
            {name[1:]: to_value(value) for name, value in (match.values | self._bindings).items() if name[1] != "_"}
            for match in self._facts.match(self._goal)
        ]

    @cached_property
    def graph(self) -> rdflib.Graph:
        """The start, and all that the services added to it."""
        return self._graph(iter(self._facts.triples))

    @cached_property
    def provenance(self) -> rdflib.Graph:
        """A prov:Activity for each call, failed or not, with its service, its times, and what it used and made."""
        return self._graph(self._provenance())

    def _graph(self, triples: Iterator[Triple]) -> rdflib.Graph:
        graph = to_rdflib(triples)
        for prefix, space in self._goal.prefixes.items():
            graph.bind(prefix, space)
        return graph

    def _provenance(self) -> Iterator[Triple]:
        makers: dict[Triple, Term] = {}
        for call in self.calls:
            activity, conditions = f"<urn:uuid:{uuid4()}>", call.provider.conditions
            agent = to_term(rdflib.URIRef(call.provider.url or f"urn:regr:service:{quote(call.service)}"))
            yield from [(agent, TYPE, _prov("SoftwareAgent")), (agent, iri(RDFS + "label"), to_term(call.service))]
            yield from [(activity, TYPE, _prov("Activity")), (activity, _prov("wasAssociatedWith"), agent)]
            yield activity, _prov("startedAtTime"), to_term(call.started)
            yield activity, _prov("endedAtTime"), to_term(call.ended)
            noted = {"status": str(call.status), "cost": call.cost, "cached": call.cached, "cause": call.cause}
            yield from ((activity, iri(REGR + name), to_term(value)) for name, value in noted.items() if value != "")
            inputs = {subject for subject, _, _ in call.job.facts}
            for used in inputs:
                yield from [(activity, _prov("used"), used), (used, TYPE, _prov("Entity"))]
            for earlier in {makers[fact] for fact in call.job.facts if fact in makers}:
                yield activity, _prov("wasInformedBy"), earlier
            if not call.result:
                continue
            made = {m.values[node] for _, m in call.result.solutions for node in conditions.nodes & m.values.keys()}
            for triple in call.result.triples:
                makers.setdefault(triple, activity)
                if triple[0] in inputs:  # what a call says about an input is no new thing, so the statement stands in
                    made.add(statement := f"<urn:uuid:{uuid4()}>")
                    yield statement, TYPE, iri(RDF + "Statement")
                    for part, term in zip(("subject", "predicate", "object"), triple, strict=True):
                        yield statement, iri(RDF + part), term
            for entity in made - inputs:
                yield from [(entity, TYPE, _prov("Entity")), (entity, _prov("wasGeneratedBy"), activity)]


def _prov(name: str) -> Term:
    return f"<{PROV}{name}>"
