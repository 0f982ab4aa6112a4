"""Statements as RDF, in the ontology's own IRIs, with confidences and PROV-O provenance."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from regr.data.jsonld import write_json_ld
from regr.data.statements import Description, Statement, Thing, rounded
from regr.errors import InputError
from regr.graph import Concept, Graph
from regr.graph.expressions import OWL, RDF, RDFS, XSD, local_name

RDF_FORMATS = {".ttl": RdfFormat.TURTLE, ".jsonld": RdfFormat.JSON_LD, ".nt": RdfFormat.N_TRIPLES}

PROV, DCTERMS, REGR = "http://www.w3.org/ns/prov#", "http://purl.org/dc/terms/", "urn:regr:vocabulary#"
_TYPE, _LABEL, _PART_OF = NamedNode(RDF + "type"), NamedNode(RDFS + "label"), NamedNode(DCTERMS + "isPartOf")
_CONFIDENCE, _ADDED, _POSITION = (NamedNode(REGR + name) for name in ("confidence", "addedByInference", "position"))
_GENERATED_BY, _INDIVIDUAL = NamedNode(PROV + "wasGeneratedBy"), NamedNode(OWL + "NamedIndividual")
_AXIOM, _IDENTIFIER = NamedNode(OWL + "Axiom"), NamedNode(DCTERMS + "identifier")
_ANNOTATED = [NamedNode(OWL + name) for name in ("annotatedSource", "annotatedProperty", "annotatedTarget")]


def write_rdf(
    path: Path,
    suffix: str,
    descriptions: Iterable[Description],
    graph: Graph,
    *,
    base: str | None = None,
    used: Sequence[str] = (),
) -> None:
    """Write what holds, as Turtle, JSON-LD or N-Triples by `suffix`.

    Args:
        base: what the individuals' IRIs start with. By default it is new for each file, so that two can be merged.
        used: the names of the run's inputs, such as the data and the model.
    """
    writer = _Writer(graph, base or f"urn:uuid:{uuid4()}#")
    prefixes = {"rdf": RDF, "rdfs": RDFS, "owl": OWL, "xsd": XSD, "prov": PROV, "dcterms": DCTERMS, "regr": REGR}
    prefixes["data"] = writer.base
    if graph.concepts and (iri := graph.concepts[0].iri).endswith(name := local_name(iri)):
        prefixes["onto"] = _iri(iri.removesuffix(name) or iri).value
    triples = writer.triples(descriptions, used)
    if suffix == ".jsonld":
        with path.open("w", encoding="utf-8") as stream:
            write_json_ld(stream, triples, prefixes, _CONFIDENCE.value)
    else:
        serialize(triples, path, RDF_FORMATS[suffix], prefixes=prefixes)


def iri_of(key: str, base: str) -> str:
    return base + ("" if base.endswith(("/", "#", ":")) else "/") + quote(key, safe="", errors="replace")


class _Writer:
    def __init__(self, graph: Graph, base: str) -> None:
        self._graph, self.base = graph, _iri(iri_of("", base)).value
        self._run = NamedNode(f"urn:uuid:{uuid4()}")
        self._declared: dict[tuple[str, str], NamedNode] = {}
        self._blanks = 0

    def triples(self, descriptions: Iterable[Description], used: Sequence[str]) -> Iterator[Triple]:
        yield from self._provenance(used)
        for description in descriptions:
            yield from self._sample(description)
        # Without these, a reader that has not loaded the ontology takes the relations for annotations.
        yield from (Triple(node, _TYPE, NamedNode(OWL + sort)) for (_, sort), node in self._declared.items())
        yield from (
            Triple(node, _TYPE, NamedNode(OWL + "AnnotationProperty")) for node in (_CONFIDENCE, _ADDED, _POSITION)
        )

    def _provenance(self, used: Sequence[str]) -> Iterator[Triple]:
        agent = NamedNode(f"urn:regr:version#{quote(version('regr'))}")
        inputs = [(self._blank(), name) for name in used]
        iri = self._graph.ontology.iri
        ontology = _iri(iri) if iri else self._blank()
        now = Literal(datetime.now(UTC).isoformat(timespec="seconds"), datatype=NamedNode(XSD + "dateTime"))
        yield Triple(self._run, _TYPE, NamedNode(PROV + "Activity"))
        yield Triple(self._run, NamedNode(PROV + "startedAtTime"), now)
        yield Triple(self._run, NamedNode(PROV + "wasAssociatedWith"), agent)
        yield from (Triple(self._run, NamedNode(PROV + "used"), node) for node in (ontology, *dict(inputs)))
        yield Triple(agent, _TYPE, NamedNode(PROV + "SoftwareAgent"))
        yield Triple(agent, _LABEL, Literal(f"regr {version('regr')}"))
        for node, name in [*inputs, *([] if iri else [(ontology, Path(self._graph.name).name)])]:
            yield Triple(node, _TYPE, NamedNode(PROV + "Entity"))
            yield Triple(node, _LABEL, _literal(name))

    def _sample(self, description: Description) -> Iterator[Triple]:
        statements = [each for each in description.statements if each.value is not False or each.property]
        whole = description.sample
        things = dict.fromkeys([*([whole] if whole else []), *(thing for each in statements for thing in each.things)])
        nodes = {thing: _iri(thing.iri or iri_of(thing.key, self.base)) for thing in things}
        for thing, node in nodes.items():
            yield Triple(node, _TYPE, _INDIVIDUAL)
            yield from (Triple(node, _TYPE, self._term(concept)) for concept in thing.classes)
            if thing == whole:
                yield Triple(node, _IDENTIFIER, _literal(str(description.name)))
            if thing.text:
                yield Triple(node, _LABEL, _literal(thing.text))
            if whole and thing != whole:
                yield Triple(node, _PART_OF, nodes[whole])
            if thing.position is not None:
                yield Triple(node, _POSITION, Literal(thing.position))
        tuples: dict[tuple[Thing, ...], BlankNode] = {}
        for statement in statements:
            yield from self._statement(statement, nodes, tuples)
        if len(rows := [node for thing, node in nodes.items() if thing != whole]) > 1:
            yield from self._different(rows)

    def _statement(
        self, statement: Statement, nodes: dict[Thing, NamedNode], tuples: dict[tuple[Thing, ...], BlankNode]
    ) -> Iterator[Triple]:
        concept, things = statement.concept, statement.things
        subject: NamedNode | BlankNode = nodes[things[0]]
        is_link = concept.is_relation and not statement.property
        if len(things) > 1 and not is_link:  # a tuple is an individual of its own, tied to its arguments
            if things not in tuples:
                tuples[things] = self._blank()
                for place, thing in enumerate(things):
                    yield Triple(tuples[things], self._term(self._graph.argument(place)), nodes[thing])
            subject = tuples[things]
        if statement.property:
            verb = self._declare(f"urn:regr:property#{quote(statement.property, safe='')}", "DatatypeProperty")
            triple = Triple(subject, verb, _literal(statement.value))
        elif is_link:
            triple = Triple(subject, self._term(concept), nodes[things[1]])
        else:
            triple = Triple(subject, _TYPE, self._term(concept))
        yield triple
        note = self._blank()
        yield Triple(note, _TYPE, _AXIOM)
        yield from (Triple(note, verb, part) for verb, part in zip(_ANNOTATED, triple, strict=True))
        if statement.confidence is not None:
            yield Triple(note, _CONFIDENCE, Literal(rounded(statement.confidence)))
        if statement.changed:
            yield Triple(note, _ADDED, Literal(True))
        yield Triple(note, _GENERATED_BY, self._run)

    def _different(self, rows: list[NamedNode]) -> Iterator[Triple]:
        """The rows of a sample are distinct individuals, which OWL does not assume."""
        axiom, cells = self._blank(), [self._blank() for _ in rows]
        yield Triple(axiom, _TYPE, NamedNode(OWL + "AllDifferent"))
        yield Triple(axiom, NamedNode(OWL + "distinctMembers"), cells[0])
        rests: list[BlankNode | NamedNode] = [*cells[1:], NamedNode(RDF + "nil")]
        for cell, row, rest in zip(cells, rows, rests, strict=True):
            yield Triple(cell, NamedNode(RDF + "first"), row)
            yield Triple(cell, NamedNode(RDF + "rest"), rest)

    def _term(self, concept: Concept) -> NamedNode:
        return self._declare(concept.iri, "ObjectProperty" if concept.is_relation else "Class")

    def _declare(self, iri: str, sort: str) -> NamedNode:
        if (iri, sort) not in self._declared:
            self._declared[iri, sort] = _iri(iri)
        return self._declared[iri, sort]

    def _blank(self) -> BlankNode:
        self._blanks += 1
        return BlankNode(f"b{self._blanks}")


def _iri(text: str) -> NamedNode:
    try:
        return NamedNode(text)
    except ValueError as error:
        raise InputError(
            f"{text!r} cannot be written as an IRI ({error}). One looks like http://example.org/a."
        ) from None


def _literal(value: Any) -> Literal:
    if isinstance(value, bool | int | float):
        return Literal(value)
    return Literal(str(value).encode(errors="backslashreplace").decode())
