"""Observations as RDF, in the W3C's SOSA and SSN vocabularies."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

from pyoxigraph import Literal, NamedNode, Triple, serialize

from regr.data.files import replacing
from regr.data.rdf import PROV, RDF_FORMATS, iri_of
from regr.errors import InputError
from regr.graph.axioms import Axiom
from regr.graph.expressions import RDF, RDFS, XSD, Value
from regr.rules.swrl.clauses import Predicate
from regr.rules.swrl.rules import Rules
from regr.rules.swrl.vocabulary import CLASS, PROPERTY

SOSA, SSN, TIME = "http://www.w3.org/ns/sosa/", "http://www.w3.org/ns/ssn/", "http://www.w3.org/2006/time#"

_PREFIXES = {"sosa": SOSA, "ssn": SSN, "time": TIME, "prov": PROV, "rdf": RDF, "rdfs": RDFS, "xsd": XSD}
_TIMES = {datetime: "dateTime", date: "date", time: "time"}


@dataclass(frozen=True, slots=True)
class Observation:
    """What was read of one property of one individual, and what the rules made of it.

    Attributes:
        read: None if the reading was missing.
        inferred: None unless `rule` gave another value.
        step: its place in a sequence, such as an agent's steps.
    """

    subject: str
    property: str
    read: Any
    inferred: Any = None
    rule: Axiom | None = None
    step: int | None = None
    time: datetime | None = None


def write_sosa(
    path: str | PathLike[str], observations: Iterable[Observation], rules: Rules, *, base: str | None = None
) -> None:
    """Write observations as Turtle, JSON-LD or N-Triples, by the extension.

    An inferred value is an observation of its own, which names its rule and is a revision of the one that was read.

    Args:
        rules: gives the IRIs of the properties and the individuals.
        base: what the other IRIs start with. By default it is new for each file, so that two can be merged.
    """
    file = Path(path)
    if file.suffix.lower() not in RDF_FORMATS:
        raise InputError(f"Cannot tell a syntax from {file.name}. End it in {', '.join(RDF_FORMATS)}.")
    base = base or f"urn:uuid:{uuid4()}#"
    try:
        writer = _Writer(rules, NamedNode(iri_of("", base)).value)
    except ValueError:
        raise InputError(f"base must be an IRI, such as 'https://example.org/run/', not {base!r}.") from None
    triples = (triple for each in enumerate(observations) for triple in writer.observation(*each))
    with replacing(file) as draft, draft.open("wb") as stream:
        serialize(triples, stream, RDF_FORMATS[file.suffix.lower()], prefixes=_PREFIXES | {"data": writer.base})


class _Writer:
    def __init__(self, rules: Rules, base: str) -> None:
        self.base = base
        self._vocabulary = rules.vocabulary
        self._said: set[Triple] = set()
        self._procedures: dict[Axiom, NamedNode] = {}
        self._terms: dict[str, NamedNode] = {}

    def observation(self, number: int, seen: Observation) -> Iterator[Triple]:
        predicate = self._vocabulary.find(seen.property, PROPERTY, CLASS)
        read, inferred = self._own(f"observation-{number}"), self._own(f"inference-{number}")
        if seen.read is not None:
            sensor = self._own(f"sensor-{seen.subject}-{predicate.name}")
            yield from self._describe(read, seen, predicate, seen.read, sensor)
        if seen.inferred is not None:
            engine = self._own("rules")
            yield from self._describe(inferred, seen, predicate, seen.inferred, engine)
            if seen.read is not None:
                yield from self._say(inferred, {"prov:wasRevisionOf": read})
            if seen.rule:
                rule = self._procedures.setdefault(seen.rule, self._own(f"rule-{len(self._procedures)}"))
                yield from self._say(inferred, {"sosa:usedProcedure": rule})
                yield from self._once(rule, {"rdf:type": "sosa:Procedure", "rdfs:label": Literal(str(seen.rule))})
                yield from self._once(engine, {"ssn:implements": rule})

    def _describe(
        self, node: NamedNode, seen: Observation, predicate: Predicate, value: Any, sensor: NamedNode
    ) -> Iterator[Triple]:
        feature, observed = self._individual(seen.subject), NamedNode(predicate.iri)
        is_individual = isinstance(value, str) and not predicate.is_data
        result = {"sosa:hasResult": self._individual(value)} if is_individual else {}
        about: dict[str, Any] = {
            "rdf:type": "sosa:Observation",
            "sosa:madeBySensor": sensor,
            "sosa:hasFeatureOfInterest": feature,
            "sosa:observedProperty": observed,
            **(result or {"sosa:hasSimpleResult": _literal(value)}),
        }
        if seen.time:
            about["sosa:resultTime"] = _literal(seen.time)
        if seen.step is not None:
            about["sosa:phenomenonTime"] = instant = self._own(f"step-{seen.step}")
            position, steps = self._own(f"position-{seen.step}"), self._own("steps")
            number = Literal(str(seen.step), datatype=self._term("xsd:decimal"))
            yield from self._once(instant, {"rdf:type": "time:Instant", "time:inTimePosition": position})
            yield from self._once(position, {"time:numericPosition": number, "time:hasTRS": steps})
        yield from self._once(feature, {"rdf:type": "sosa:FeatureOfInterest", "ssn:hasProperty": observed})
        yield from self._once(observed, {"rdf:type": "sosa:ObservableProperty"})
        yield from self._once(sensor, {"rdf:type": "sosa:Sensor", "sosa:observes": observed})
        yield from self._say(node, about)

    def _say(self, subject: NamedNode, about: dict[str, Any]) -> list[Triple]:
        return [
            Triple(subject, self._term(verb), self._term(target) if isinstance(target, str) else target)
            for verb, target in about.items()
        ]

    def _once(self, subject: NamedNode, about: dict[str, Any]) -> list[Triple]:
        new = [triple for triple in self._say(subject, about) if triple not in self._said]
        self._said.update(new)
        return new

    def _term(self, name: str) -> NamedNode:
        if name not in self._terms:
            prefix, _, local = name.partition(":")
            self._terms[name] = NamedNode(_PREFIXES[prefix] + local)
        return self._terms[name]

    def _own(self, name: str) -> NamedNode:
        return NamedNode(iri_of(name, self.base))

    def _individual(self, name: str) -> NamedNode:
        iri = self._vocabulary.iris.get(self._vocabulary.aliases.get(name, name), "_:")
        return self._own(f"individual-{name}") if iri.startswith("_:") else NamedNode(iri)


def _literal(value: Any) -> Literal:
    if isinstance(value, Value):
        language = value.language or None
        return Literal(value.text, language=language, datatype=None if language else NamedNode(value.datatype))
    if type(value) in _TIMES:
        return Literal(value.isoformat(), datatype=NamedNode(XSD + _TIMES[type(value)]))
    return Literal(value.item() if hasattr(value, "item") else value)
