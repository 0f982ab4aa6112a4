"""Tables of scores in, consistent labels out: what `regr decode` does.

`Individuals` are rows that make up whole samples, with the `links` of their pairs, [pairs, 2]. A row's *key* is its id,
with its sample if it has one. Several columns may stand for one concept, so the decoder gets a table's `distinct`
concepts, and `spread` gives each column its concept's answer. A *value column*, such as an age, is stated to the
decoder as classes of the rows. A *coherent* probability is one that agrees with the ontology.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TextIO

import numpy as np

from regr.data.keys import note
from regr.data.opening import open_table
from regr.data.probabilities import LEAST_MOVE, Floats
from regr.data.table import Table
from regr.errors import InputError, printable
from regr.graph import Graph
from regr.inference import ContradictionError, Decoded, Decoder, Explanation, Progress, ScoreKind
from regr.inference.score_kinds import require_kind
from regr.logic.ontology.leniency import leniency_note
from regr.logic.ontology.taxonomy import named_individuals
from regr.storage.reads import recording_reads
from regr.tables.concept_table import KeyColumns, TableRows
from regr.tables.labels import LabelledRows, LabelledSamples
from regr.tables.linking import Individuals, PairRows, asking_for_samples, read_individuals
from regr.tables.options import (
    FileName,
    TimeBudget,
    checked_columns,
    concept_finder,
    note_unused_names,
    open_ontology,
    require_lists,
)
from regr.tables.outputs import LabelWriter
from regr.tables.questions import WhyQuestion
from regr.tables.scores import ScoreTable
from regr.tables.values import ValueClasses
from regr.tuning import Tuned


@dataclass
class DecodedTable:
    """What `decode_table` did. It prints as a summary.

    Args:
        rows: how many rows were decoded.
        pairs: how many pairs were, or None without a table of pairs.
        changes: how many labels differ from the model's own.
        gap: how much more the best labels may score, in log-odds. It is 0 unless time ran out.
        explanations: the answers to `why`, in its order.
        kind: how the scores were read, if probabilities were written. `changes` then counts those that moved.
        remark: what else there is to say, such as that the ontology can reject nothing.
    """

    rows: int = 0
    pairs: int | None = None
    changes: int = 0
    gap: float = 0.0
    explanations: list[Explanation] = field(default_factory=list)
    kind: ScoreKind | None = None
    remark: str = ""

    @property
    def status(self) -> Literal["optimal", "feasible"]:
        """Whether the labels are the best ones, or are consistent but were cut short by the time limit."""
        return "feasible" if self.gap else "optimal"

    def __str__(self) -> str:
        decoded = f"{self.rows:,} rows"
        if self.pairs is not None:
            decoded += f" and {self.pairs:,} pairs"
        answers = "labels" if self.kind is None else "probabilities"
        summary = f"Decoded {decoded}. Inference changed {self.changes:,} of their {answers}."
        if self.gap:
            summary += f" Time ran out: the best labels score up to {self.gap:.3g} more."
        if self.remark:
            summary += f"\n{printable(self.remark)}"
        return summary


def decode_table(
    ontology: Graph | FileName,
    scores: FileName,
    output: FileName | TextIO | None = None,
    *,
    pairs: FileName | None = None,
    pairs_output: FileName | None = None,
    tuned: Tuned | FileName | None = None,
    probabilities: bool = False,
    kind: ScoreKind | None = None,
    log_odds: bool = False,
    softmax: Sequence[Sequence[str]] = (),
    allow_missing: bool = False,
    why: Sequence[str] = (),
    mapping: Mapping[str, str] | None = None,
    keep: Sequence[str] = (),
    columns: KeyColumns | None = None,
    base: str | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    imports: Sequence[FileName] = (),
) -> DecodedTable:
    """Turn any model's scores into the most probable labels that agree with an ontology.

    Messages call the parameters as `regr decode` does: `--log-odds` is `log_odds`, and `--map` is `mapping`.

    Args:
        ontology: a graph, which is not changed, or the path of an ontology or of a Clus ARFF file.
        scores: a table of probabilities with a column a concept, as CSV, TSV, JSON, JSON Lines or ARFF.
        output: where the labels go: a .csv, .tsv, .parquet, .jsonl, .json, .ttl, .jsonld or .nt file, or a text
            stream for CSV.
            A file appears whole or not at all. By default, nothing is written.
        pairs: a table of scores with the columns subject and object, and a column a relation.
        pairs_output: a table for the labels of the pairs. RDF and a stream need none, as they take both.
        tuned: what `tune_table` returned, or the folder that it was saved in.
        probabilities: write probabilities that agree with the ontology, in place of labels.
        kind: what the scores are, for `probabilities`. Each "estimate" is of its own label's probability, and gets the
            nearest coherent one. "evidence" gets the marginals. By default, only softmaxes alone are evidence.
        log_odds: the scores are log-odds, or a softmax's logits.
        softmax: groups of columns of which exactly one holds in each row. "*" stands for all the concepts.
        allow_missing: an empty score is no opinion, and not an error.
        why: atoms to explain, such as "dog(7)" or "owns(3, 7)", with the rows' ids.
        mapping: the concept that a column's name means, as in {"Peop": "people"} or {"p_*": "*"}.
        keep: columns that are no scores, and are copied.
        columns: the id, sample, subject and object columns, if they have other names.
        base: what the rows' IRIs start with, in RDF.
        time_limit: seconds of search for all the labels, and as many again for all the explanations. With it, a
            table gets a last column `regr_status`, which is "feasible" where time ran out, and else "optimal".
        progress: a function that is given the elapsed time and the gap, again and again, during a long search.
        imports: files that stand for the ontology's imports.

    Returns:
        The counts, the gap and the explanations.

    Raises:
        InputError: if a file or an option is malformed, or an output is one of the inputs.
        ContradictionError: if infinite log-odds fix labels that the ontology forbids.
        TimeLimitError: if time ran out before there were any consistent labels.
    """
    require_lists(softmax=softmax, why=why, keep=keep, imports=imports)
    columns = checked_columns(columns, has_pairs=pairs is not None)
    inputs = [Path(name) for name in (scores, pairs, *imports) if name is not None]
    writer = LabelWriter(output, pairs_output, base, with_status=time_limit is not None)
    writer.check(has_pairs=pairs is not None, has_probabilities=probabilities)
    _check_kind(kind, probabilities=probabilities, explains=bool(why))
    with recording_reads():
        graph = open_ontology(ontology, imports)
        writer.refuse_overwriting(inputs)  # only now are the ontology's imports known
        if softmax and graph is ontology:
            graph = deepcopy(graph)  # a softmax adds a constraint
        finder = concept_finder(graph, mapping, keep)

        meaning = {"log_odds": log_odds, "allow_missing": allow_missing}
        table = ScoreTable(open_table(Path(scores)), finder, columns, **meaning)
        pair_table = None
        if pairs is not None:
            pair_table = ScoreTable(open_table(Path(pairs)), finder, columns, **meaning, pairs=True)
        for names in softmax:
            add_softmax(names, table, pair_table)

        if probabilities and kind is None:
            is_all_softmax = table.is_all_softmax and (pair_table is None or pair_table.is_all_softmax)
            kind = "evidence" if is_all_softmax and tuned is None else "estimate"
        if kind == "estimate" and time_limit is not None:
            raise InputError("The nearest probabilities need no search. Leave out --time-limit.")
        decoder = TableDecoder(table, pair_table, kind, why, base, time_limit, progress, tuned)
        note_unused_names(finder)
        writer.write(decoder.decoded(), table, pair_table)
    return decoder.result


def _check_kind(kind: ScoreKind | None, *, probabilities: bool, explains: bool) -> None:
    if kind is not None:
        require_kind(kind)
    if kind is not None and not probabilities:
        raise InputError("--kind says how scores become probabilities. Add --probabilities, or leave it out.")
    if probabilities and explains:
        raise InputError("--why explains labels. Leave out --probabilities.")


class TableDecoder:
    """Decodes a table a few thousand rows at a time, and keeps count in `result`."""

    def __init__(
        self,
        table: ScoreTable,
        pairs: ScoreTable | None,
        kind: ScoreKind | None = None,
        why: Sequence[str] = (),
        base: str | None = None,
        time_limit: float | None = None,
        progress: Callable[[Progress], None] | None = None,
        tuned: Tuned | FileName | None = None,
    ) -> None:
        self._take(table, pairs, why, time_limit)
        self._base = base
        self._progress = progress
        graph = table.finder.graph
        self._values = ValueClasses(table)
        self.decoder = Decoder(self._values.graph, table.distinct, pairs.distinct if pairs else [], tuned=tuned)
        self._named_individuals = named_individuals(graph.axioms)
        self.result = DecodedTable(kind=kind, remark=leniency_note(graph, self.decoder.planner.snapshot))

    def for_rows(
        self, rows: Table, pairs: Table | None, why: Sequence[str], time_limit: float | None
    ) -> "TableDecoder":
        """Return a decoder for other tables with the very same headers. It shares all that was compiled."""
        table = copy(self._table)
        table.table = rows
        pair_table = copy(self._pairs)
        if pair_table and pairs:
            pair_table.table = pairs
        other = copy(self)
        other._take(table, pair_table, why, time_limit)
        other.result = DecodedTable(kind=self.result.kind, remark=self.result.remark)
        return other

    def _take(self, table: ScoreTable, pairs: ScoreTable | None, why: Sequence[str], time_limit: float | None) -> None:
        """Check the tables and the questions, and start the clocks."""
        tables = [table, pairs] if pairs else [table]
        for each in tables:
            each.refuse_stray_scores()
        self._table = table
        self._pairs = pairs
        self._questions = [WhyQuestion(text, tables) for text in why]
        self._time_for_labels = TimeBudget(time_limit)
        self._time_for_questions = TimeBudget(time_limit)

    def decoded(self) -> Iterator[LabelledSamples]:
        """Yield the labels. What can only be known at the end is checked here, before any file is put in place."""
        for individuals in read_individuals(self._table, self._pairs, self.decoder.linked_individuals, self._base):
            yield self._decode(individuals)
        empty_rows = self._table.table.empty_rows
        if empty_rows and "id" not in self._table.roles:
            note(
                f"{self._table.table.where(empty_rows[0])} is empty. {len(empty_rows):,} such row(s) got no labels and "
                "no number, so the output does not line up with the input. Add a column 'id' to match them."
            )
        for question in self._questions:
            question.require_answer()
            self.result.explanations += question.answers

    def _decode(self, individuals: Individuals) -> LabelledSamples:
        """Decode some whole samples, answer the questions about them, and add them to the counts."""
        batch = self.batch(individuals)
        try:
            with asking_for_samples(self._table), self._time_for_labels.spending() as seconds:
                decoded = self._answers(batch, seconds)
        except ContradictionError as error:
            places = [individuals.where(row) for fact in error.facts for row in fact.rows]
            raise error.naming(individuals.ids.__getitem__).at(*dict.fromkeys(places)) from None
        self._explain(individuals, batch)

        self.result.gap += decoded.gap
        self.result.rows += len(individuals.rows)
        of_rows = self._labelled(self._table, individuals.rows, batch["scores"], decoded.labels, decoded.status)
        of_pairs = None
        if self._pairs and individuals.pairs:
            rows = individuals.pairs.rows
            self.result.pairs = len(rows)
            of_pairs = self._labelled(self._pairs, rows, batch["pair_scores"], decoded.pair_labels, decoded.status)
        return LabelledSamples(individuals, of_rows, of_pairs)

    def _answers(self, batch: dict[str, Any], seconds: float | None) -> Decoded:
        """Return the labels or, in their place, the probabilities."""
        if self.result.kind is None:
            return self.decoder(**batch, time_limit=seconds, progress=self._progress)
        if self.result.kind == "evidence":
            marginals = self.decoder.marginals(**batch, time_limit=seconds)
            return Decoded(marginals.probabilities, marginals.pair_probabilities)
        arguments = dict(batch)
        nearest = self.decoder.nearest(
            arguments.pop("scores"), pair_probabilities=arguments.pop("pair_scores", None), **arguments
        )
        return Decoded(nearest.probabilities, nearest.pair_probabilities)

    def _scores(self, table: ScoreTable, rows: TableRows) -> Floats:
        """Return what the decoder is to read. The evidence of a term's several columns adds up."""
        if self.result.kind == "estimate":
            return table.estimates(rows.values)
        return table.summed(table.scores(rows.values))

    def batch(self, individuals: Individuals) -> dict[str, Any]:
        """Return the decoder's arguments for these rows."""
        batch: dict[str, Any] = {"scores": self._scores(self._table, individuals.rows), "samples": individuals.samples}
        if self._pairs and individuals.pairs:
            _refuse_repeated_pairs(individuals.links, individuals.pairs)
            batch["pairs"] = individuals.links
            batch["pair_scores"] = self._scores(self._pairs, individuals.pairs.rows)
        named_rows = individuals.among(self._named_individuals, self._base)
        if named_rows:
            batch["individuals"] = named_rows
        if self._table.value_columns:
            batch["true"] = self._values.members(individuals.rows)
        return batch

    def _explain(self, individuals: Individuals, batch: dict[str, Any]) -> None:
        """Answer each question that is about one of these rows or pairs."""
        for question in self._questions:
            for rows in question.atoms(individuals):
                subject = rows if question.concept.is_relation else rows[0]
                with self._time_for_questions.spending() as seconds:
                    explanation = self.decoder.why(
                        question.concept, subject, **batch, time_limit=seconds, progress=self._progress
                    )
                question.answers.append(explanation.naming(individuals.keys.__getitem__))

    def _labelled(self, table: ScoreTable, rows: TableRows, scores: Floats, labels: Any, status: str) -> LabelledRows:
        """Return the answers for a table's own columns, marked where they differ from the model's, and count those."""
        labels = table.spread(labels)
        if self.result.kind is None:
            own_scores = scores if scores.shape == labels.shape else table.scores(rows.values)
            changed = labels != table.model_labels(own_scores)
        else:
            changed = np.abs(labels - table.probabilities(rows.values)[:, : labels.shape[1]]) > LEAST_MOVE
        self.result.changes += int(np.count_nonzero(changed))
        return LabelledRows(table, rows, labels, changed, status)


def add_softmax(names: Sequence[str], table: ScoreTable, pairs: ScoreTable | None) -> None:
    """Add a softmax to the table of pairs if it names a column that only that one has, and else to that of rows."""
    if isinstance(names, str):
        raise InputError(f"`softmax` takes a list of columns for each softmax, such as [{names.split(',')!r}].")
    lacking = [name for name in names if table.table.find(name) is None]
    if pairs and any(pairs.table.find(name) is not None for name in lacking):
        pairs.add_softmax(names)
    else:
        table.add_softmax(names)


def _refuse_repeated_pairs(links: Any, pairs: PairRows) -> None:
    """Sorting brings equal pairs together, and a stable sort keeps the earlier line first."""
    keys = links[:, 0] * (links.max(initial=0) + 1) + links[:, 1]
    order = keys.argsort(kind="stable")
    repeats = np.flatnonzero(np.diff(keys[order]) == 0)
    if repeats.size:
        first = order[repeats[0]]
        second = order[repeats[0] + 1]
        earlier = f"{pairs.table.table.unit} {pairs.rows.lines[first]}"
        raise InputError(f"{pairs.where(second)} repeats the pair of {earlier}. Keep one.")
