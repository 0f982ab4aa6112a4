"""The report of `regr inspect`, as data and as text."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from time import monotonic
from typing import Any, get_args

from regr.graph import Concept, Graph
from regr.graph import axioms as ax
from regr.graph.expressions import Role, Term, local_name
from regr.graph.manchester import render
from regr.logic.ontology import Taxonomy
from regr.logic.ontology.coverage import Status, coverage
from regr.logic.ontology.justification import why_inconsistent
from regr.logic.ontology.taxonomy import named_individuals
from regr.owl.attributes import attributes
from regr.report.concepts import title_of

Report = dict[str, Any]


def inspect(graph: Graph, names: list[str]) -> Report:
    """Report on a whole graph, or on the part that bears on some concepts."""
    taxonomy = Taxonomy(graph, names or None)
    unread = (axiom for axiom in graph.axioms if isinstance(axiom, ax.MissingImport | ax.Unreadable))
    axioms = list(dict.fromkeys([*taxonomy.axioms, *unread]))  # what was not read may bear on anything
    used = {term.iri for axiom in axioms for term in axiom.entities() if isinstance(term, Role)} if names else set()
    used.update(graph[name].iri for name in names)
    judged = coverage(axioms, taxonomy.reasoning)
    counts = Counter(entry.status for entry in judged)
    conflict = [] if taxonomy.is_consistent else why_inconsistent(axioms, graph.ontology)
    return {
        "name": graph.name,
        "iri": graph.ontology.iri,
        "consistent": taxonomy.is_consistent,
        "conflict": [_text(graph, axiom) for axiom in conflict],
        "missing_imports": [axiom.iri for axiom in axioms if isinstance(axiom, ax.MissingImport)],
        "concepts": [_concept(concept, taxonomy) for concept in taxonomy.concepts],
        "relations": _relations(graph, [each for each in graph.relations if not names or each.iri in used], axioms),
        "data_properties": [
            {"name": local_name(iri), "iri": iri, "concepts": list(map(graph.names.shown, owners))}
            for iri, owners in attributes(graph).items()
            if not names or any(concept.iri in owners for concept in taxonomy.concepts)
        ],
        "individuals": sorted(named_individuals(axioms)),
        "unsatisfiable": list(_unsatisfiable(taxonomy, graph.ontology.time_limit)) if taxonomy.is_consistent else [],
        "reasoning": {"reasoner": graph.ontology.reasoner, "shortfall": taxonomy.shortfall},
        "counts": {status: counts[status] for status in get_args(Status)},
        "axioms": [{**entry._asdict(), "axiom": _text(graph, entry.axiom)} for entry in judged],
    }


def lines(report: Report, *, summary: bool) -> Iterator[str]:
    """Yield the report as text. A summary has no line for each concept, relation or axiom."""
    sizes = (f"{kind} {len(report[kind])}" for kind in ("concepts", "relations", "data_properties", "individuals"))
    yield f"{report['name']}: {', '.join(sizes).replace('_', ' ')}"
    yield "Axioms: " + ", ".join(f"{count} {status}" for status, count in report["counts"].items())
    yield from (f"Missing import: {iri}" for iri in report["missing_imports"])
    if shortfall := report["reasoning"]["shortfall"]:
        yield f"Some entailments may be missing: {shortfall}"
    if not report["consistent"]:
        yield from _section("The ontology is inconsistent. These cannot all hold", report["conflict"])
    for entry in report["unsatisfiable"]:
        yield from _section(f"{_called(entry)} is unsatisfiable, because", entry["reason"])
    if not summary:
        yield from _section("Concepts", [_described(entry, "parents", "inferred") for entry in report["concepts"]])
        relations = [_described(entry, "domain", "range", "parents", "traits") for entry in report["relations"]]
        yield from _section("Relations", relations)
        yield from _section("Data properties", [_described(entry, "concepts") for entry in report["data_properties"]])
    groups = defaultdict(list)
    for entry in report["axioms"]:
        groups[entry["status"], entry["reason"]].append(entry["axiom"])
    for (status, reason), axioms in sorted(groups.items(), key=lambda group: get_args(Status).index(group[0][0])):
        title = f"{status.capitalize()} ({len(axioms)}){f', because {reason}' if reason else ''}"
        yield from [title] if summary else _section(title, axioms)


def _concept(concept: Concept, taxonomy: Taxonomy) -> Report:
    stated = set(concept.ancestors)
    inferred = [title_of(parent) for parent in taxonomy.superclasses(concept) if parent not in stated]
    return _named(concept) | {"inferred": inferred, "properties": list(concept.properties)}


def _relations(graph: Graph, relations: list[Concept], axioms: list[ax.Axiom]) -> list[Report]:
    said: dict[tuple[object, str], list[str]] = defaultdict(list)
    for axiom in axioms:
        match axiom:
            case ax.Domain(role, end) | ax.Range(role, end):
                said[role, type(axiom).__name__.lower()].append(_text(graph, end))
            case ax.Characteristic(trait, role):
                said[role, "traits"].append(trait)
    keys = ("domain", "range", "traits")
    return [_named(relation) | {key: said[Role(relation.iri), key] for key in keys} for relation in relations]


def _named(concept: Concept) -> Report:
    known = {"name": concept.name, "title": title_of(concept), "iri": concept.iri, "labels": list(concept.labels)}
    return known | {"parents": list(map(title_of, concept.parents))}


def _text(graph: Graph, term: Term) -> str:
    return render(term, graph.names.shown)


def _called(entry: Report) -> str:
    name, title = entry["name"], entry.get("title", entry["name"])
    return f"{name}" if title == name else f"{name} {title!r}"


def _unsatisfiable(taxonomy: Taxonomy, seconds: float) -> Iterator[Report]:
    """One mistake often empties a whole branch. Only the top of the branch gets a search for its reason."""
    empty, deadline = taxonomy.unsatisfiable, monotonic() + seconds
    among = set(empty)
    for concept in empty:
        above = next(
            (parent for parent in concept.parents if parent in among and concept not in parent.ancestors), None
        )
        if above:
            reason = [f"It is a kind of {title_of(above)}, which is unsatisfiable"]
        elif monotonic() < deadline:
            reason = [
                _text(concept.graph, axiom) for axiom in taxonomy.why_unsatisfiable(concept, deadline - monotonic())
            ]
        else:
            reason = ["(time ran out before the reason was found: ask for this class alone with --concept)"]
        yield _named(concept) | {"reason": reason}


def _described(entry: Report, *keys: str) -> str:
    facts = "; ".join(f"{key}: {', '.join(entry[key])}" for key in keys if entry[key])
    return f"{_called(entry)}  ({facts})" if facts else _called(entry)


def _section(title: str, items: list[str]) -> list[str]:
    return ["", f"{title}:", *(f"  {item}" for item in items)] if items else []
