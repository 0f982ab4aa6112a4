"""What is to be served, as names and options. The front sends one of these to the process that loads it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from regr.serving.limits import ServingLimits

if TYPE_CHECKING:
    from regr.graph import Graph
    from regr.serving.operations import Served
    from regr.tables.options import FileName
    from regr.tuning import Tuned


class ModelSource(NamedTuple):
    """A saved model. `model_app` describes the fields."""

    folder: Path
    script: Path | None
    allow: Sequence[str]

    def open(self, limits: ServingLimits) -> Served:
        from regr.program import load, load_script  # it loads torch
        from regr.serving.model import ServedModel

        if self.script is None:
            program = load(self.folder, allow=self.allow)
        else:
            program = load_script(self.script).load(self.folder)
        return ServedModel(program, limits).served()


class OntologySource(NamedTuple):
    """An ontology, and how its requests are read. `ontology_app` describes the fields."""

    ontology: Graph | FileName
    tuned: Tuned | FileName | None
    known: Any
    log_odds: bool
    softmax: Sequence[Sequence[str]]
    allow_missing: bool
    mapping: Mapping[str, str] | None
    keep: Sequence[str]
    base: str | None
    imports: Sequence[FileName]

    def open(self, limits: ServingLimits) -> Served:
        from regr.logic.form import Predicate
        from regr.serving.facts import ServedFacts
        from regr.serving.ontology import ServedOntology
        from regr.serving.tables import ServedTables
        from regr.tables.options import open_ontology, require_lists
        from regr.tuning.tuned import open_tuned

        require_lists(softmax=self.softmax, keep=self.keep, imports=self.imports)
        graph = open_ontology(self.ontology, self.imports)
        tuned = None
        if self.tuned is not None:
            predicates = [Predicate(concept.iri, 1) for concept in graph.concepts]
            predicates += [Predicate(relation.iri, 2) for relation in graph.relations]
            tuned = open_tuned(self.tuned, predicates)
        shared: dict[str, Any] = {"log_odds": self.log_odds, "mapping": self.mapping, "base": self.base}
        own_files = [self.ontology, *self.imports]
        facts = ServedFacts(graph, tuned, self.known, own_files, **shared)
        tables = ServedTables(graph, tuned, self.softmax, self.allow_missing, self.keep, **shared)
        return ServedOntology(graph, tuned, tables, facts, limits).served()


ServedSource: TypeAlias = ModelSource | OntologySource
