"""The report of `regr inspect`: first as data, which `--json` prints, and then as text."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, TypeAlias, get_args

from regr.graph import Concept, Graph
from regr.graph import axioms as ax
from regr.graph.expressions import AnyRole, DataRole, Role, Term
from regr.graph.manchester import render
from regr.logic.inspection import Inspection, UnsatisfiableClass
from regr.logic.ontology.coverage import Status
from regr.logic.ontology.leniency import leniency_note
from regr.logic.ontology.taxonomy import MAX_AXIOMS_SHOWN, named_individuals
from regr.owl.attributes import data_property_owners
from regr.rdf.iris import local_name

Entry: TypeAlias = dict[str, Any]  # the report, or one item of it

_STATUSES: tuple[Status, ...] = get_args(Status)


def inspect(graph: Graph, names: list[str]) -> Entry:
    """Report on a whole graph or, if there are `names`, on the part that bears on those concepts."""
    inspection = Inspection(graph, names)
    taxonomy = inspection.taxonomy
    axioms = inspection.axioms
    relations = graph.relations
    owners = data_property_owners(graph)
    if names:
        relations = _relations_that_bear(graph, names, axioms)
        classes = {concept.iri for concept in taxonomy.concepts}
        owners = {iri: owning for iri, owning in owners.items() if not classes.isdisjoint(owning)}
    followed = graph.followed()
    coverages = inspection.coverages
    counts = Counter(entry.status for entry in coverages)
    shapes = [
        {"constraint": _text(graph, entry.constraint), "status": entry.status, "reason": entry.reason}
        for entry in inspection.shape_coverages
    ]
    return {
        "name": graph.name,
        "iri": graph.ontology.iri,
        "consistent": taxonomy.is_consistent,
        "consistency_undecided": inspection.consistency_undecided,
        "conflict": [_text(graph, axiom) for axiom in inspection.conflict],
        "missing_imports": [axiom.iri for axiom in axioms if isinstance(axiom, ax.MissingImport)],
        "concepts": [_class_entry(concept, inspection) for concept in taxonomy.concepts],
        "relations": _relation_entries(graph, relations, axioms),
        "data_properties": _data_property_entries(graph, owners, axioms),
        "individuals": sorted(named_individuals(axioms)),
        "unsatisfiable": [_unsatisfiable_entry(found) for found in inspection.unsatisfiable],
        # After the questions above, since answering them may itself meet a limit.
        "reasoning": {"reasoner": graph.ontology.reasoner, "shortfall": taxonomy.shortfall},
        "followed": [_title(relation) for relation in followed],
        "rejects_nothing": leniency_note(graph) or None,
        "counts": {status: counts[status] for status in _STATUSES},
        "shapes": shapes,
        "axioms": [
            {"axiom": _text(graph, axiom), "status": status, "reason": reason} for axiom, status, reason in coverages
        ],
    }


def lines(report: Entry, *, summary: bool) -> Iterator[str]:
    """Yield the report as text. A summary has no line for each concept, relation or axiom."""
    kinds = ("concepts", "relations", "data_properties", "individuals")
    sizes = [f"{kind.replace('_', ' ')} {len(report[kind])}" for kind in kinds]
    yield f"{report['name']}: {', '.join(sizes)}"
    yield "Axioms: " + ", ".join(f"{count} {status}" for status, count in report["counts"].items())
    if report["shapes"]:
        statuses = Counter(entry["status"] for entry in report["shapes"])
        yield "Shape constraints: " + ", ".join(f"{statuses[status]} {status}" for status in _STATUSES)
    if report["followed"]:
        yield f"Annotations follow {', '.join(report['followed'])} upward. `--follow none` takes rows for instances."
    if report["rejects_nothing"]:
        yield report["rejects_nothing"]
    yield from _problem_lines(report, summary=summary)
    if not summary:
        yield from _listing("Concepts", report["concepts"], "parents", "inferred")
        yield from _listing("Relations", report["relations"], "domain", "range", "parents", "traits")
        yield from _listing("Data properties", report["data_properties"], "domain", "range", "traits")
    yield from _coverage_lines([*report["axioms"], *report["shapes"]], summary=summary)


def _relations_that_bear(graph: Graph, names: list[str], axioms: list[ax.Axiom]) -> list[Concept]:
    iris = {entity.iri for axiom in axioms for entity in axiom.entities() if isinstance(entity, Role)}
    iris.update(graph[name].iri for name in names)
    return [relation for relation in graph.relations if relation.iri in iris]


def _concept_entry(concept: Concept) -> Entry:
    return {
        "name": concept.name,
        "title": _title(concept),
        "iri": concept.iri,
        "labels": list(concept.labels),
        "parents": [_title(parent) for parent in concept.parents],
    }


def _class_entry(concept: Concept, inspection: Inspection) -> Entry:
    inferred = [_title(parent) for parent in inspection.inferred_superclasses(concept)]
    return _concept_entry(concept) | {"inferred": inferred, "properties": list(concept.properties)}


def _relation_entries(graph: Graph, relations: list[Concept], axioms: list[ax.Axiom]) -> list[Entry]:
    entries: dict[AnyRole, Entry] = {Role(relation.iri): _concept_entry(relation) for relation in relations}
    return _with_characteristics(graph, entries, axioms)


def _data_property_entries(graph: Graph, owners: dict[str, list[str]], axioms: list[ax.Axiom]) -> list[Entry]:
    entries: dict[AnyRole, Entry] = {}
    for iri, owning in owners.items():
        concepts = [graph.names.shown(owner) for owner in owning]
        entries[DataRole(iri)] = {"name": local_name(iri), "iri": iri, "concepts": concepts}
    return _with_characteristics(graph, entries, axioms)


def _with_characteristics(graph: Graph, entries: dict[AnyRole, Entry], axioms: list[ax.Axiom]) -> list[Entry]:
    """Return the entries of some properties, each with its stated domain, range and traits."""
    for entry in entries.values():
        entry.update(domain=[], range=[], traits=[])
    for axiom in axioms:
        match axiom:
            case ax.Domain(role, domain) if role in entries:
                entries[role]["domain"].append(_text(graph, domain))
            case ax.Range(role, filler) if role in entries:
                entries[role]["range"].append(_text(graph, filler))
            case ax.Characteristic(trait, role) if role in entries:
                entries[role]["traits"].append(trait)
    return list(entries.values())


def _unsatisfiable_entry(found: UnsatisfiableClass) -> Entry:
    if found.parent is not None:
        reason = [f"It is a kind of {_title(found.parent)}, which is unsatisfiable"]
    elif found.axioms is not None:
        reason = [_text(found.concept.graph, axiom) for axiom in found.axioms]
    else:
        reason = ["(time ran out before the reason was found: ask for this class alone with --concept)"]
    return _concept_entry(found.concept) | {"reason": reason}


def _title(concept: Concept) -> str:
    return concept.graph.names.shown(concept.iri) or concept.name


def _text(graph: Graph, term: Term) -> str:
    return render(term, graph.names.shown)


def _problem_lines(report: Entry, *, summary: bool) -> Iterator[str]:
    for iri in report["missing_imports"]:
        yield f"Missing import: {iri}"
    shortfall = report["reasoning"]["shortfall"]
    if shortfall:
        yield f"Some entailments may be missing: {shortfall}"
    if report["consistency_undecided"]:
        yield "No contradiction was found, but rustdl could not rule one out. `--reasoner hermit` can decide that."
    if not report["consistent"] and not report["conflict"]:
        yield "The ontology is inconsistent, but no axioms to blame were found in time."
    reasons = [("The ontology is inconsistent. These cannot all hold", report["conflict"])]
    reasons += [(f"{_called(entry)} is unsatisfiable, because", entry["reason"]) for entry in report["unsatisfiable"]]
    for heading, axioms in reasons:
        shown = axioms
        if summary and len(axioms) > MAX_AXIOMS_SHOWN:
            left_out = len(axioms) - MAX_AXIOMS_SHOWN
            shown = [*axioms[:MAX_AXIOMS_SHOWN], f"and {left_out} more, which are listed without --summary"]
        yield from _section(heading, shown)


def _coverage_lines(entries: list[Entry], *, summary: bool) -> Iterator[str]:
    """Yield the axioms and the constraints of shapes, grouped by status and reason, the enforced ones first."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry["status"], entry["reason"]].append(entry.get("axiom") or entry["constraint"])
    for status, reason in sorted(groups, key=lambda key: _STATUSES.index(key[0])):
        axioms = groups[status, reason]
        heading = f"{status.capitalize()} ({len(axioms)})"
        if reason:
            heading += f", because {reason}"
        if summary:
            yield heading
        else:
            yield from _section(heading, axioms)


def _listing(heading: str, entries: list[Entry], *keys: str) -> list[str]:
    """Return a section with a line for each entry, which shows those of its `keys` that are not empty."""
    items = []
    for entry in entries:
        details = "; ".join(f"{key}: {', '.join(entry[key])}" for key in keys if entry[key])
        items.append(f"{_called(entry)}  ({details})" if details else _called(entry))
    return _section(heading, items)


def _called(entry: Entry) -> str:
    name: str = entry["name"]
    title = entry.get("title", name)
    return name if title == name else f"{name} {title!r}"


def _section(heading: str, items: list[str]) -> list[str]:
    if not items:
        return []
    return ["", f"{heading}:", *(f"  {item}" for item in items)]
