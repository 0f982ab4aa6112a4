"""The record of predictions, with their gold labels and explanations, gathered a batch at a time.

A *column* of the record is a predicted property, such as the label of `people`.

Of the `Targets`, the `binaries` are the groups of yes-or-no properties, `columns` has each of those properties, the
`decided` ones go through the decoder, and the `values` are all others. An *entry* is what the page has of one sample.
Its labels are `changed` if inference overruled the learner, and otherwise `agreed`.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath
from time import monotonic

from regr.graph import Property
from regr.graph.axioms import Entailed
from regr.inference import Explainer
from regr.inference.explanation import DecidedAtom
from regr.logic.form import Source
from regr.program import Prediction
from regr.program.predictions.outcome import Outcome
from regr.program.targets.grouping import Targets
from regr.report.concepts import colour_numbers, concept_numbers, title_of
from regr.report.entries import Numbering
from regr.report.gathering import BatchEntries
from regr.report.page import Record, as_json
from regr.report.passages import ShownRow
from regr.sensor.base import LABEL
from regr.sensor.batch import Batch
from regr.sensor.plan import Wiring

SECONDS_TO_PROVE = 5.0
_OUT_OF_TIME = "Inference agrees with the learner. The time for explanations ran out: ask prediction.why for the rest."
_NOT_OPTIMAL = "Only a prediction with inference, and within its time limit, is explained."


class SampleRecorder:
    """Collects the samples of a page. Every change by inference is explained, and other labels while time lasts.

    Args:
        seconds: the time for all explanations.
        file: the name of the data's file, which each sample's name need not repeat.

    Attributes:
        has_gold: whether any label was known.
        unexplained: how many labels the time did not reach.
        timed_out: how many samples were in batches whose decoding was cut short.
    """

    def __init__(self, plan: Wiring, targets: Targets, seconds: float, file: str = "") -> None:
        self._graph = plan.graph
        self._targets = targets
        self._seconds_left = seconds
        self._file = file
        predicted = [*targets.columns, *(value.property for value in targets.values)]
        self._columns = Numbering({target: number for number, target in enumerate(predicted)})
        self._axioms = Numbering()
        self._explainer: Explainer | None = None
        self._corrections = Counter[tuple[str, Source]]()  # how many labels each axiom changed, by text and source
        self._entries: list[str] = []  # as JSON, which takes far less memory than lists
        self.has_gold = False
        self.unexplained = 0
        self.timed_out = 0

    def add(self, batch: Batch, outcome: Outcome, *, gold: bool, places: Iterable[int] | None = None) -> None:
        """Add the samples at these places of a batch, or all. With `gold`, their gold labels are read too."""
        if places is None:
            places = range(len(batch.samples))
        entries = BatchEntries(batch, outcome, self._columns, places)
        for group in outcome.targets.binaries:
            self.has_gold |= entries.show_labels(group, gold=gold)
        for value in outcome.targets.values:
            self.has_gold |= entries.show_values(value, gold=gold)

        if outcome.gap:
            self.timed_out += len(entries.entries)
        if outcome.problem and outcome.status == "optimal":
            self._explain(entries, outcome)
        else:
            for entry in entries.entries.values():
                entry.unexplained = _NOT_OPTIMAL

        for place, entry in entries.entries.items():
            without_folder = PurePath(outcome.names[place]).name  # a report is passed around
            name = without_folder.removeprefix(f"{self._file}, ")
            self._entries.append(as_json(entry.record(name)))

    def add_prediction(self, prediction: Prediction) -> None:
        outcome = prediction.outcome
        self.add(Batch(outcome.plan, outcome.samples), outcome, gold=False, places=[prediction.place])

    def record(self) -> Record:
        return {
            "columns": self._column_records(),
            "axioms": list(self._axioms),
            "proofs": self._proofs(),
            "samples": self._entries,
        }

    def _column_records(self) -> list[Record]:
        """Return what the page needs of each column, such as its name, its concept and its colour."""
        numbers = concept_numbers(self._graph)
        colours = colour_numbers(self._graph)
        scored = set(self._targets.columns)
        decided = set(self._targets.decided)
        averages: dict[Property, str] = {}  # the micro-average of an evaluation that each counts in
        for group in self._targets.binaries:
            if group.decides:
                averages |= dict.fromkeys(group.properties, "relations" if group.kind.arguments else "entities")

        def column_record(target: Property | str) -> Record:
            if isinstance(target, str):  # it has no learner, and only a reason mentions it
                return {"name": target}
            concept = target.concept
            name = title_of(concept)
            if target.name != LABEL:
                name += f".{target.name}"
            return {
                "name": name,
                "concept": numbers[concept],
                "tone": colours.get(concept, 0),
                "depth": len(concept.ancestors),
                "scored": target in scored,
                "decided": target in decided,
                "average": averages.get(target),
            }

        return [column_record(target) for target in self._columns]

    def _proofs(self) -> dict[int, list[str]]:
        """Trace the entailed axioms that change the most labels to stated ones. Each takes many reasoner runs."""
        if self._explainer is None:
            return {}
        deadline = monotonic() + min(self._seconds_left, SECONDS_TO_PROVE)
        proofs = {}
        for (text, source), _ in self._corrections.most_common():
            if isinstance(source, Entailed) and monotonic() < deadline:
                proofs[self._axioms[text]] = self._explainer.decoder.proof(source)
        return proofs

    def _explain(self, entries: BatchEntries, outcome: Outcome) -> None:
        """Explain all that inference changed, and then the other labels until the time is used up."""
        assert outcome.problem
        if self._explainer is None:
            self._explainer = Explainer(outcome.problem.deciding)
        arrays, context = outcome.problem.arguments(outcome.scores)
        questions = self._explainer.questions(*arrays, **context)

        def describe(decision: DecidedAtom) -> tuple[int, list[ShownRow], bool, float]:
            column, rows = entries.describe(decision)
            return column, rows, questions.holds(decision), entries.log_odds(decision)

        is_tuned = outcome.problem.deciding.tuned is not None
        asked = list(entries.changed)
        if self._seconds_left > 0:
            asked += entries.agreed
        change_count = len(entries.changed)
        started = monotonic()
        done = 0
        for explanation in questions.explain(asked):
            entry = entries.entry_of(explanation.decision.rows)
            entry.explain(explanation, describe, self._axioms, is_tuned=is_tuned)
            done += 1
            reason = explanation.reason
            if reason and done <= change_count:
                self._corrections.update(zip(reason.axioms, reason.sources, strict=True))
            if done >= change_count and monotonic() - started > self._seconds_left:
                break
        self._seconds_left -= monotonic() - started

        for _, rows in entries.agreed[done - change_count :]:
            entries.entry_of(rows).unexplained = _OUT_OF_TIME
            self.unexplained += 1
