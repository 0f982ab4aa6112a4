"""Putting the record of a graph together. Entities and sources are called by their numbers.

An *entity* is a class, a relation, a data property or a named individual. Its record leaves out each field that is
empty, and entities.js lists them all. A *source* is an axiom or a constraint.
"""

import warnings
from collections import defaultdict

from regr.graph import Concept, Graph
from regr.graph.axioms import Axiom, ClassAssertion, EquivalentClasses
from regr.graph.expressions import THING, And, AnyRole, DataRole, Individual, Named, Role
from regr.logic.inspection import Inspection
from regr.logic.ontology import IncompleteReasoningWarning
from regr.report.concepts import colour_numbers
from regr.report.page import Record
from regr.report.picture.entities import EntityIndex, LinkedText, entity_of
from regr.report.picture.findings import SourceList, overall_record, unsatisfiable_records
from regr.report.picture.hierarchy import Disjointness, EntityHierarchy
from regr.report.picture.signatures import EndBound, Signatures, alternatives
from regr.report.picture.titles import naming_records

_SORTS = {Named: "class", Role: "relation", DataRole: "data property", Individual: "individual"}


def graph_record(graph: Graph, time_limit: float | None = None) -> Record:
    """Return what is drawn of each entity, each source with how far it is enforced, and what can never hold.

    Args:
        graph: an ontology, or a graph declared in Python.
        time_limit: the seconds for the reasoner, and again for finding reasons. By default, the ontology's.
    """
    with warnings.catch_warnings(action="ignore", category=IncompleteReasoningWarning):  # the page itself says so
        inspection = Inspection(graph, time_limit=time_limit)
    index = EntityIndex(graph, inspection.axioms)
    sources = SourceList(graph, inspection, index)

    records = naming_records(index, graph.names)
    _add_concept_fields(records, graph, index)
    _add_hierarchy(records, inspection, index)
    _add_signatures(records, Signatures(graph, inspection.axioms), index)
    _add_descriptions(records, inspection.axioms, index)
    for number, reason in unsatisfiable_records(inspection, index).items():
        records[number]["unsatisfiable"] = reason
    for number, entity in enumerate(index.entities):
        records[number] |= {"sort": _SORTS[type(entity)], "iri": entity.iri, "sources": sources.mentioning(number)}

    return {
        "entities": [_without_empty_fields(record) for record in records],
        "sources": sources.texts,
        "verdicts": [
            {"status": status, "reason": reason, "sources": numbers}
            for (status, reason), numbers in sources.verdicts.items()
        ],
        # Last, since each question to the reasoner may meet a limit that this tells of.
        "overall": overall_record(graph, inspection, index),
    }


def _add_concept_fields(records: list[Record], graph: Graph, index: EntityIndex) -> None:
    """Add what only classes and relations have, such as sensors."""
    colours = colour_numbers(graph)
    parts = defaultdict[Concept, list[Concept]](list)
    for whole, part in graph.containment:
        parts[whole].append(part)

    for number, concept in enumerate(index.concepts):
        records[number] |= {
            "tuples": _holds_of_tuples(concept),
            "predicted": concept in colours,
            "tone": colours.get(concept, len(colours) + number),
            "parts": index.numbers_of(map(entity_of, parts.get(concept, ()))),
            "sensors": _sensors(concept),
        }
        if not concept.is_relation:
            arguments = concept.arguments.values()
            records[number]["arguments"] = [[index.numbers[entity_of(argument)]] for argument in arguments]


def _add_hierarchy(records: list[Record], inspection: Inspection, index: EntityIndex) -> None:
    """Add each entity's place in the tree. Of equivalent entities, only the leader has one."""
    hierarchy = EntityHierarchy(index, inspection)
    disjointness = Disjointness(index, inspection.axioms, hierarchy)
    for number, leader in enumerate(hierarchy.leaders):
        records[number] |= {
            "leader": None if leader == number else leader,
            "parents": hierarchy.parents.get(number),
            "inferred": hierarchy.inferred.get(number),
            "exclusive": disjointness.has_exclusive_children(number),
            "rivals": disjointness.rivals(number),
        }


def _add_signatures(records: list[Record], signatures: Signatures, index: EntityIndex) -> None:
    """Add each property's domain and range: in words, and as the classes that its arrows lead to."""
    for record, entity in zip(records, index.entities, strict=True):
        if isinstance(entity, Role | DataRole):
            ends = signatures.ends(entity)
            record["ends"] = [_end_record(entity, bounds, index) for bounds in ends]
            record["arguments"] = [index.numbers_of(alternatives(bounds)) for bounds in ends]


def _end_record(role: AnyRole, bounds: list[EndBound], index: EntityIndex) -> Record | None:
    """Return a domain or a range with the other properties that it comes from, or None if it may be anything."""
    if not bounds:
        return None
    expressions = tuple(bound.expression for bound in bounds)
    whole = expressions[0] if len(expressions) == 1 else And(expressions)
    origins = [bound.stated_of for bound in bounds if bound.stated_of != role]
    return {"text": index.linked(whole), "compound": whole.is_compound, "origins": index.numbers_of(origins)}


def _add_descriptions(records: list[Record], axioms: list[Axiom], index: EntityIndex) -> None:
    """Add the expressions that a class is stated to be equivalent to, and the classes of an individual."""
    equals = defaultdict[int, list[LinkedText]](list)
    types = defaultdict[int, list[LinkedText]](list)
    for axiom in axioms:
        if isinstance(axiom, EquivalentClasses):
            texts = [index.linked(member) for member in axiom.members if member not in index.numbers]
            for number in index.numbers_of(axiom.members):
                equals[number] += texts
        elif isinstance(axiom, ClassAssertion) and axiom.expression != THING:
            for number in index.numbers_of([axiom.individual]):
                types[number].append(index.linked(axiom.expression))
    for number, record in enumerate(records):
        record["equals"] = equals.get(number)
        record["types"] = sorted(types.get(number, ()), key=len)  # named classes before expressions


def _holds_of_tuples(concept: Concept) -> bool:
    """Whether it is a relation, or has arguments of its own or from an ancestor."""
    if concept.is_relation:
        return True
    if not concept.graph.has_arguments:  # spares a large ontology the walk up its hierarchy
        return False
    return any(relative.arguments for relative in (concept, *concept.ancestors))


def _sensors(concept: Concept) -> list[tuple[str, str, str, list[str]]]:
    """Return, for each of its sensors, the property, the sensor's class, whether it learns, and its inputs."""
    if not any(concept.properties.values()):
        return []
    from regr.sensor.base import Learner  # it needs torch, which a graph without sensors must not load

    records = []
    for name, sensors in concept.properties.items():
        for sensor in sensors:
            role = "learner" if isinstance(sensor, Learner) else "sensor"
            inputs = [repr(source) for source in sensor.inputs]
            records.append((name, type(sensor).__name__, role, inputs))
    return records


def _without_empty_fields(record: Record) -> Record:
    """The number 0 stays, since it is an entity's or a colour's."""
    return {field: value for field, value in record.items() if value or type(value) is int}
