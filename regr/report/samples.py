"""Predictions with their gold labels and explanations, gathered a batch at a time."""

from collections.abc import Iterable
from functools import cached_property
from math import isfinite
from pathlib import PurePath
from time import monotonic
from typing import Any

import numpy as np

from regr.graph import Property
from regr.inference.explanation import Decision
from regr.program import Prediction
from regr.program.binary import Binary
from regr.program.outcome import Outcome
from regr.program.targets import Targets
from regr.program.values import Value, known_labels
from regr.report.concepts import drawn_concepts, title_of, tones
from regr.report.entries import GOLD, HOLDS, KNOWN, SAID, VALUE, Entry, Numbering
from regr.report.explainer import Explainer, Questions
from regr.report.nogoods import Atom
from regr.report.opposites import Tables
from regr.report.page import Record
from regr.report.passages import Passage, Passages, Thing, value_text
from regr.sensor.base import LABEL
from regr.sensor.batch import Batch
from regr.sensor.plan import Plan
from regr.sensor.rows import Kind

_OUT_OF_TIME = "Inference agrees with the learner. The time for explanations ran out: ask prediction.why for the rest."
_NOT_OPTIMAL = "Only a prediction with inference, and within its time limit, is explained."


class Samples:
    """Every change by inference is explained, and other labels for as long as `seconds` last.

    Attributes:
        has_gold: whether any label was known.
        unexplained: how many labels the time did not reach.
    """

    def __init__(self, plan: Plan, targets: Targets, seconds: float) -> None:
        self._plan, self._seconds = plan, seconds
        self._targets = [*targets.columns, *(value.property for value in targets.values)]
        self._scored, self._decided = targets.columns, targets.decided
        self.columns = Numbering({target: number for number, target in enumerate(self._targets)})
        self._axioms = Numbering()
        self._explainer: Explainer | None = None
        self.entries: list[Record] = []
        self.has_gold, self.unexplained = False, 0

    def add(self, batch: Batch, outcome: Outcome, *, gold: bool, places: Iterable[int] | None = None) -> None:
        sheet = _Sheet(batch, outcome, self.columns, range(len(batch.samples)) if places is None else places)
        for group in outcome.targets.binaries:
            self.has_gold |= sheet.show_labels(group, gold=gold)
        for value in outcome.targets.values:
            self.has_gold |= sheet.show_values(value, gold=gold)
        if outcome.problem and outcome.status == "optimal":
            self._explainer = self._explainer or Explainer(outcome.problem.inference)
            self._explain(sheet, Questions(self._explainer, Tables(outcome.problem, outcome)))
        else:
            for entry in sheet.entries.values():
                entry.unexplained = _NOT_OPTIMAL
        self.entries += (entry.record() for entry in sheet.entries.values())

    def add_prediction(self, prediction: Prediction) -> None:
        outcome = prediction.outcome
        self.add(Batch(outcome.plan, outcome.samples), outcome, gold=False, places=[prediction.place])

    def record(self) -> Record:
        numbers, colours = drawn_concepts(self._plan.graph), tones(self._plan.graph)

        def column(target: Property | str) -> Record:
            if isinstance(target, str):  # it has no learner, and only a reason mentions it
                return {"name": target}
            concept = target.concept
            return {
                "name": title_of(concept) + ("" if target.name == LABEL else f".{target.name}"),
                "concept": numbers[concept],
                "tone": colours.get(concept, 0),
                "scored": target in self._scored,
                "decided": target in self._decided,
            }

        return {"columns": list(map(column, self.columns)), "axioms": list(self._axioms), "samples": self.entries}

    def _explain(self, sheet: "_Sheet", questions: Questions) -> None:
        def describe(decision: Decision) -> tuple[int, list[Thing], bool]:
            return *sheet.describe(decision), questions.holds(decision)

        asked = [*sheet.changed, *(sheet.agreed if self._seconds > 0 else ())]
        done, started = 0, monotonic()
        for done, explanation in enumerate(questions.explain(asked), 1):
            sheet.entry_of(explanation.decision.rows).explain(explanation, describe, self._axioms)
            if done <= len(sheet.changed):
                continue
            if monotonic() - started > self._seconds:
                break
        self._seconds -= monotonic() - started
        for _, rows in sheet.agreed[done - len(sheet.changed) :]:
            sheet.entry_of(rows).unexplained = _OUT_OF_TIME
            self.unexplained += 1


class _Sheet:
    """The entries of one batch.

    Attributes:
        changed, agreed: the atoms to explain, by whether inference overruled the learner.
    """

    def __init__(self, batch: Batch, outcome: Outcome, columns: Numbering, places: Iterable[int]) -> None:
        self._batch, self._outcome, self._columns = batch, outcome, columns
        passages = Passages(batch, outcome)
        self.entries = {k: Entry(PurePath(outcome.names[k]).name, Passage(passages, k)) for k in places}
        self.changed, self.agreed = list[Atom](), list[Atom]()

    def show_labels(self, group: Binary, *, gold: bool) -> bool:
        """Show what holds, what a learner said and what is gold. Return whether any gold label is known."""
        outcome, kind = self._outcome, group.kind
        scores, labels = outcome.scores[group], outcome.labels[group]
        truth = group.gold(self._batch).numpy() if gold else np.broadcast_to(np.nan, scores.shape)
        rows, columns = cells = (labels | (scores > 0) | (truth > 0.5)).nonzero()
        flags = HOLDS * labels[cells] | SAID * (scores[cells] > 0)
        flags |= KNOWN * ~np.isnan(truth[cells]) | GOLD * (truth[cells] > 0.5)
        decided = outcome.problem.rows[kind][rows] if outcome.problem and group.decides else rows[:, None][:, :0]
        listed = (self._places(kind)[rows], rows, columns, scores[cells], flags, np.atleast_2d(decided.T).T)
        for place, row, column, score, state, stacked in zip(*(array.tolist() for array in listed), strict=True):
            if entry := self.entries.get(place):
                target = group.properties[column]
                atom = target.concept.iri, tuple(stacked)
                entry.show(self._columns[target], self._things(entry, kind, row), score, state, atom)
                if stacked and isfinite(score):
                    (self.changed if bool(state & HOLDS) != (score > 0) else self.agreed).append(atom)
        if gold:
            self._show_missed(group)
        return not np.isnan(truth).all() if gold else False

    def show_values(self, value: Value, *, gold: bool) -> bool:
        known = known_labels(self._batch, value.labels) if gold else {}
        answers = self._outcome.answers[value.property]
        for row, place in enumerate(self._places(value.kind).tolist()):
            if entry := self.entries.get(place):
                flags = VALUE | HOLDS | SAID
                if row in known and value.objective.name != "regression":
                    flags |= KNOWN | GOLD * bool(np.array_equal(np.ravel(known[row]), np.ravel(answers[row])))
                texts = value_text(answers[row]), value_text(known[row]) if row in known else None
                entry.show(
                    self._columns[value.property], self._things(entry, value.kind, row), None, flags, None, texts
                )
        return bool(known)

    def entry_of(self, rows: tuple[int, ...]) -> Entry:
        assert self._outcome.problem
        return self.entries[self._outcome.problem.samples.item(rows[0])]

    def describe(self, decision: Decision) -> tuple[int, list[Thing]]:
        """Return the column of an atom in the decoder's rows, and what it is said of."""
        entry = self.entry_of(decision.rows)
        targets = (concept[LABEL] for concept in self._outcome.plan.graph.with_iri(decision.iri))
        column = self._columns[next((target for target in targets if target in self._columns), decision.title)]
        return column, [thing for row in decision.rows for thing in self._things(entry, *self._origins[row])]

    @cached_property
    def _origins(self) -> list[tuple[Kind, int]]:
        """The kind of each of the decoder's rows, and its row in the batch."""
        assert self._outcome.problem
        kinds = self._outcome.problem.inference.individuals
        return [(kind, row) for kind in kinds for row in range(len(self._outcome.rows[kind]))]

    def _show_missed(self, group: Binary) -> None:
        """Show the gold tuples and spans that are no candidates."""
        parts = group.kind.arguments or (group.kind,)
        by_value = any(node.kind is group.kind for node in self._outcome.identities)
        for (place, *key), targets in self._batch.missed[group.kind].items():
            entry, width = self.entries[place], len(key) // len(parts)
            if by_value:
                values = (key[turn * width : (turn + 1) * width] for turn in range(len(parts)))
                things = [entry.passage.span(part, value) for part, value in zip(parts, values, strict=True)]
            else:
                rows = (self._outcome.span(part, place).start + row for part, row in zip(parts, key, strict=True))
                things = [t for part, row in zip(parts, rows, strict=True) for t in self._things(entry, part, row)]
            for column in sorted({column for target in targets for column in group.gold.places(target)}):
                entry.show(self._columns[group.properties[column]], things, None, KNOWN | GOLD)

    def _places(self, kind: Kind) -> Any:
        places = np.arange(len(self._outcome.rows[kind]))
        for part in kind.lineage[:-1]:
            places = self._outcome.rows[part].wholes[places]
        return places

    def _things(self, entry: Entry, kind: Kind, row: int) -> list[Thing]:
        if kind.arguments:
            arguments = zip(kind.arguments, self._outcome.rows[kind].arguments[row].tolist(), strict=True)
            return [thing for part, line in arguments for thing in self._things(entry, part, line)]
        return [entry.passage.thing(kind, row)] if kind.whole else []
