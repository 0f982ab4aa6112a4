"""What `regr decode` does: tables of scores in, consistent labels out."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from regr.data.concept_table import Rows
from regr.data.files import replacing, text_output
from regr.data.keys import note
from regr.data.labels import Answer, Labelled, descriptions, write_labels
from regr.data.linking import Individuals, individuals, rows_of
from regr.data.matching import listed
from regr.data.rdf import RDF_FORMATS, write_rdf
from regr.data.scores import ScoreTable
from regr.data.table import Floats
from regr.errors import InputError, suggestion
from regr.inference import ContradictionError, Decoder
from regr.logic.ontology.taxonomy import Taxonomy, named_individuals
from regr_solvers.arrays import components


class Question:
    """An atom as `--why` takes it: "people(b)" or "work_for(a, b)"."""

    def __init__(self, text: str, table: ScoreTable, pairs: ScoreTable | None) -> None:
        self.text, self.answers = text, list[str]()
        tables = [each for each in (table, pairs) if each]
        # Both a concept's name and an id may have brackets of their own.
        for bracket in re.finditer(r"\(", text) if text.endswith(")") else ():
            for own in tables:
                concept = own.vocabulary.find(text[: bracket.start()].strip(), relation=own.is_pairs)
                if concept and concept in own.concepts.values():
                    self.concept, self._rows = concept, _without_spaces(text[bracket.end() : -1])
                    return
        hint = suggestion(text.partition("(")[0], (own.titles[c] for own in tables for c in own.concepts))
        raise InputError(f"--why takes a scored concept and ids, such as 'dog(7)' or 'owns(3, 7)', not {text!r}.{hint}")

    def atoms(self, known: Individuals) -> list[tuple[int, ...]]:
        """Return the rows or the pairs that it asks about. An id without its sample may fit several."""
        ends = known.links.tolist() if self.concept.is_relation else [[row] for row in range(len(known.rows))]
        names = [known.ids] if known.keys is known.ids else [known.ids, known.keys]
        asked = self._rows.split(",")[0]
        return [
            tuple(rows)
            for rows in ends
            for own in names
            if own[rows[0]].startswith(asked) and _without_spaces(",".join(own[row] for row in rows)) == self._rows
        ]


class TableDecoder:
    """Decodes a table of scores, and counts what it changed.

    Args:
        base: what the rows' IRIs start with. A row whose IRI names an individual of the ontology is that individual.
    """

    def __init__(
        self,
        table: ScoreTable,
        pairs: ScoreTable | None,
        questions: Sequence[str],
        base: str | None,
        time_limit: float | None,
    ) -> None:
        self.table, self.pairs, self._base, self._time_limit = table, pairs, base, time_limit
        self.questions = [Question(text, table, pairs) for text in questions]
        self._graph = graph = table.vocabulary.graph
        for own in filter(None, (table, pairs)):
            _refuse_nested_softmax(own)
        self._decoder = Decoder(graph, table.concepts.values(), pairs.concepts.values() if pairs else [])
        self._named = named_individuals(graph.axioms)
        self._rows = self._links = self._changes = 0
        self._gap = self._spent = 0.0

    @property
    def summary(self) -> str:
        decoded = f"{self._rows:,} rows" + (f" and {self._links:,} pairs" if self.pairs else "")
        late = f" Time ran out: the best labels score up to {self._gap:.3g} more." if self._gap else ""
        return f"Decoded {decoded}. Inference changed {self._changes:,} of their labels.{late}"

    def answers(self) -> Iterator[Answer]:
        yield from map(self._answer, individuals(self.table, self.pairs))
        if (empty := self.table.table.empty_rows) and "id" not in self.table.roles:
            note(
                f"{self.table.table.where(empty[0])} is empty. {len(empty):,} such row(s) got no labels and no number, "
                "so the output does not line up with the input. Add a column 'id' to match them."
            )
        for question in self.questions:
            if not question.answers:
                noun, table = ("pair", self.pairs) if question.concept.is_relation else ("row", self.table)
                how = "its id" if "id" in self.table.roles else "its number, from 0"
                raise InputError(
                    f"--why {question.text!r} fits no {noun} of {table and table.table.path}. A row goes by {how}."
                )

    def write(self, output: Path | None, pairs_output: Path | None, used: Sequence[str]) -> None:
        """Write to the files, which appear only if all goes well. Without any, print the answers or else the labels."""
        suffix = output.suffix.lower() if output else ""
        self._note_other_columns(are_copied=suffix not in RDF_FORMATS and bool(output or not self.questions))
        answers: Iterable[Answer] = list(self.answers()) if self.pairs else self.answers()
        of_pairs = (answer.of_pairs for answer in answers if answer.of_pairs)
        with ExitStack() as files:
            if output and suffix in RDF_FORMATS:
                draft, described = files.enter_context(replacing(output)), descriptions(answers, self._base)
                write_rdf(draft, suffix, described, self._graph, base=self._base, used=used)
            elif output or not self.questions:
                stream = files.enter_context(text_output(output)) if output else sys.stdout
                write_labels(stream, suffix, self.table, (answer.of_rows for answer in answers))
            else:
                for _ in answers:
                    pass
            if self.pairs and pairs_output:
                stream = files.enter_context(text_output(pairs_output))
                write_labels(stream, pairs_output.suffix.lower(), self.pairs, of_pairs)
            elif self.pairs and not output and not self.questions:
                print()
                write_labels(sys.stdout, "", self.pairs, of_pairs)

    def _answer(self, known: Individuals) -> Answer:
        scores = self.table.scores(known.rows.values)
        given: dict[str, Any] = {"samples": known.samples}
        if self.pairs and known.pairs is not None:
            _refuse_repeated_pairs(known.links, known.pairs, self.pairs)
            given |= {"pairs": known.links, "pair_scores": self.pairs.scores(known.pairs.values)}
        if named := known.among(self._named, self._base):
            given["individuals"] = named
        started, left = monotonic(), self._time_limit and max(self._time_limit - self._spent, 0)
        try:
            decoded = self._decoder(scores, time_limit=left, **given)
        except ContradictionError as error:
            places = dict.fromkeys(known.where(row) for fact in error.facts for row in rows_of(fact))
            raise ContradictionError(error.sources, [*map(known.named, error.facts), *places], error.axioms) from None
        self._spent, self._gap = self._spent + monotonic() - started, self._gap + decoded.gap
        self._rows, self._links = self._rows + len(scores), self._links + len(known.links)
        for question in self.questions:
            for rows in question.atoms(known):
                why = self._decoder.why(question.concept, rows if rows[1:] else rows[0], scores, **given)
                question.answers.append(str(why.naming(known.keys.__getitem__)))
        of_rows, of_pairs = self._labelled(self.table, known.rows, scores, decoded.labels), None
        if self.pairs and known.pairs is not None:
            of_pairs = self._labelled(self.pairs, known.pairs, given["pair_scores"], decoded.pair_labels)
        samples = (
            components(known.links[:, 0], known.links[:, 1], len(scores)) if known.samples is None else known.samples
        )
        return Answer(known, samples, of_rows, of_pairs)

    def _labelled(self, table: ScoreTable, rows: Rows, scores: Floats, labels: Any) -> Labelled:
        changed = labels != table.undecoded(scores)
        self._changes += int(np.count_nonzero(changed))
        return Labelled(table, rows, labels, changed)

    def _note_other_columns(self, *, are_copied: bool) -> None:
        for own in filter(None, (self.table, self.pairs)):
            if names := [own.titles[column] for column in (own.strangers if are_copied else own.others)]:
                fate = "copied as they are" if are_copied else "left out"
                note(f"These columns of {own.table.path} match no concept, and are {fate}: {listed(names)}.")


def _refuse_nested_softmax(table: ScoreTable) -> None:
    """A class that implies another of its softmax could never be picked."""
    concepts = list(table.concepts.values())
    for softmax in table.softmaxes:
        members = {concepts[place]: None for place in softmax.classes}
        taxonomy = None if table.is_pairs else Taxonomy(table.vocabulary.graph, members)
        for member in members:
            for parent in taxonomy.superclasses(member) if taxonomy else member.ancestors:
                if parent in members:
                    raise InputError(f"One softmax cannot hold both {member.name} and {parent.name}, which it implies.")


def _refuse_repeated_pairs(links: Any, rows: Rows, table: ScoreTable) -> None:
    keys = links[:, 0] * (links.max(initial=0) + 1) + links[:, 1]
    order = keys.argsort(kind="stable")
    for place in (np.diff(keys[order]) == 0).nonzero()[0][:1]:
        first, second = rows.lines[order[place : place + 2]]
        raise InputError(f"{table.table.where(second)} repeats the pair of {table.table.unit} {first}. Keep one.")


def _without_spaces(rows: str) -> str:
    return re.sub(r"\s*,\s*", ",", rows.strip())
