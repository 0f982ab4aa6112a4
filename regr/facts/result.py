"""A decoded graph as users see it: a line for each fact that was given or added, and why any was changed.

A *line* is one mention of a fact. The candidates, which have scores, come first, then the trusted facts, and then those
that inference added. A fact's *key* is one integer that all its lines share. A line's *fault* says why it does not fit
the ontology. A `CodedColumn` holds each distinct cell once, in `values`, and each line's position among those, in
`codes`.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain, repeat, tee
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple, TextIO, TypeAlias

import numpy as np

from regr.data.frames import new_frame
from regr.data.writing import JSON_SUFFIXES, WRITTEN_TABLES
from regr.errors import InputError, printable
from regr.facts.binding import fault_counts
from regr.facts.decoder import FactDecoder, FactSolution
from regr.facts.explaining import SolutionReasons
from regr.facts.output_lines import OutputLines, write_columns
from regr.facts.problem import GraphFact
from regr.facts.rdf_output import GraphTerms, rdflib_graph, write_graph
from regr.facts.table import PARTS, CodedColumn, probabilities_of
from regr.facts.tracing import FactReason
from regr.logic.ontology.leniency import leniency_note
from regr.rdf.writing import ALL_FORMATS
from regr_solvers.arrays import Bools, Floats, Ints, marks, totals

FactChange: TypeAlias = Literal["", "dropped", "added", "unusable"]

_CHANGES: list[FactChange] = ["", "dropped", "added", "unusable"]
_DROPPED, _ADDED, _UNUSABLE = range(1, len(_CHANGES))
_OUTCOME_TITLES = ("known", "holds", "change", "axiom", "because")
_MOST_SHOWN = 5  # axioms or faults, in the summary


class DecidedFact(NamedTuple):
    """One line of a decoded graph.

    Args:
        subject: as it was given.
        predicate: as it was given.
        object: as it was given.
        holds: whether it is in the graph.
        change: "dropped" or "added" if inference overruled its score or added it, "unusable" if it does not fit the
            ontology, and otherwise "".
        axioms: those that forced the change.
        facts: the other facts that forced it.
        fault: why it is unusable.
        sample: its sample, if the facts have samples.
        is_known: whether it is a trusted fact.
        confidence: the probability that its line gave it, if any.
    """

    subject: Any
    predicate: Any
    object: Any
    holds: bool
    change: FactChange = ""
    axioms: tuple[str, ...] = ()
    facts: tuple[GraphFact, ...] = ()
    fault: str = ""
    sample: Any = None
    is_known: bool = False
    confidence: float | None = None

    @property
    def outcome(self) -> str:
        """Its change, or else "kept" or "rejected"."""
        return self.change or ("kept" if self.holds else "rejected")

    def __str__(self) -> str:
        text = f"{self.outcome}: {self.subject} {self.predicate} {self.object}"
        if self.fault:
            return f"{text}, since {self.fault}"
        if self.axioms:
            text += f", by [{'; '.join(self.axioms)}]"
        if self.facts:
            text += f", given {'; '.join(map(str, self.facts))}"
        return text


class DecodedFacts:
    """A consistent graph. Going through it gives a `DecidedFact` for each candidate, trusted fact and added fact.

    Args:
        decoder: has the facts.
        solution: what `decoder.solve` returned.

    Attributes:
        gap: how much more the best graph may score. It is 0 unless time ran out.
        added: the keys of the added facts. Leave some out before anything is asked, and they are not shown.
    """

    def __init__(self, decoder: FactDecoder, solution: FactSolution) -> None:
        self.decoder = decoder
        self.solution = solution
        self.gap = solution.gap
        self._problem = decoder.problem
        self._reasons = SolutionReasons(self._problem, solution)
        self.added = self._reasons.added

    @property
    def status(self) -> Literal["optimal", "feasible"]:
        """Whether it is the best consistent graph, or only the best that was found in time."""
        return "feasible" if self.gap else "optimal"

    @property
    def triples(self) -> list[tuple[Any, Any, Any]]:
        """The subject, predicate and object of each fact that holds, once each."""
        parts = [self._lines.part(part).take(self._holds).cells() for part in PARTS]
        return list(dict.fromkeys(zip(*parts, strict=True)))

    @property
    def changes(self) -> list[DecidedFact]:
        """The facts that inference dropped or added, and those that it could not use."""
        return [fact for fact in self if fact.change]

    def __len__(self) -> int:
        return len(self._holds)

    def __iter__(self) -> Iterator[DecidedFact]:
        for_axioms, for_facts = tee(self._all_reasons())
        return map(
            DecidedFact,
            *(self._lines.part(part).cells() for part in PARTS),
            self._holds.tolist(),
            self._changes.cells(),
            (reason.axioms for reason in for_axioms),
            (reason.facts for reason in for_facts),
            self._faults(),
            self._lines.part("sample").cells(),
            self._is_known.tolist(),
            probabilities_of(self._given_scores),
        )

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with the input's columns, `holds`, `change`, `axiom` and `because`."""
        return new_frame({title: list(column.cells()) for title, column in self.columns().items()})

    def to_rdflib(self) -> Any:
        """Return the facts that hold as an `rdflib.Graph`, without their confidences."""
        return rdflib_graph(self._terms(), self._problem.schema.prefixes)

    def write(
        self,
        output: str | PathLike[str] | TextIO,
        *,
        extra: Mapping[str, Floats] | None = None,
    ) -> None:
        """Write every line as a table, or the facts that hold as RDF.

        Args:
            output: a .csv, .tsv, .parquet, .jsonl, .json, .ttl, .nt, .jsonld or .rdf file, or a stream for CSV.
            extra: further columns of a table, each with a number for every line.
        """
        if not isinstance(output, str | PathLike):
            write_columns(output, self.columns(extra))
            return
        path = Path(output)
        suffix = checked_suffix(path)
        if suffix in ALL_FORMATS:
            used = [table.name for table in self.decoder.tables]
            terms = self._terms()
            write_graph(path, terms, self._problem, self._annotations(), used, self.status)
        else:
            write_columns(path, self.columns(extra))

    def columns(self, extra: Mapping[str, Floats] | None = None) -> dict[str, CodedColumn]:
        """Return the output table: the input's columns, and then what became of each line.

        Args:
            extra: further columns, each with a number for every line.
        """
        columns = self._lines.input_columns()
        axioms = []
        causes = []
        for reason, fault in zip(self._all_reasons(), self._faults(), strict=True):
            axioms.append("; ".join(reason.axioms))
            causes.append(fault or "; ".join(map(str, reason.facts)))
        outcome = {
            "known": CodedColumn(self._is_known.astype(np.int64), [0, 1]),
            "holds": CodedColumn(self._holds.astype(np.int64), [0, 1]),
            **{title: CodedColumn.of(values.tolist()) for title, values in (extra or {}).items()},
            "change": self._changes,
            "axiom": CodedColumn.of(axioms),
            "because": CodedColumn.of(causes),
        }
        if self.decoder.known is None:
            del outcome["known"]
        if self.gap:
            outcome["regr_status"] = CodedColumn.constant(self.status, len(self))
        if {"holds", "change", "because"} <= columns.keys():  # an earlier output is being decoded again
            columns = {title: column for title, column in columns.items() if title not in _OUTCOME_TITLES}
        # Any other column of the input that has such a title steps aside.
        renamed = {f"given_{title}" if title in outcome else title: column for title, column in columns.items()}
        return renamed | outcome

    def __str__(self) -> str:
        decoder = self.decoder
        lines = []
        start = 0
        for table in decoder.tables:
            own = np.arange(start, start + len(table))
            counts = Counter(self._changes.take(own).cells())
            noun = "known facts" if self._is_known[own].any() else "facts"
            held = self._holds[own].sum()
            outcomes = [f"{held:,} hold", f"{counts['dropped']:,} dropped"]
            if counts["added"]:
                outcomes[0] += f" ({counts['added']:,} of them against their scores)"
            rejected = len(table) - held - counts["dropped"] - counts["unusable"]
            if rejected:
                outcomes.append(f"{rejected:,} rejected as unlikely or false")
            if counts["unusable"]:
                outcomes.append(f"{counts['unusable']:,} unusable")
            lines.append(f"{len(table):,} {noun}: {', '.join(outcomes)}.")
            start += len(table)
        lines.append(f"Inference added {len(self.added):,} more.")
        lines += _tally("Dropped by:", self.dropped_by())
        faults = Counter({fault.text: count for fault, count in fault_counts(decoder.faults).items()})
        lines += _tally("Not fitting the ontology:", faults)
        if self.gap:
            lines.append(f"Time ran out. The graph is consistent, but the best one may score {self.gap:.3g} more.")
        lines.append(leniency_note(decoder.schema.graph, decoder.schema.snapshot))
        return "\n".join(printable(line) for line in lines if line)

    def __repr__(self) -> str:
        return f"<DecodedFacts: {self._holds.sum():,} of {len(self):,} hold>"

    def dropped_by(self) -> Counter[str]:
        """Count the dropped facts that each axiom had a part in."""
        changes = self._changes.codes
        dropped = [reason for line, reason in self._reasons_of_lines.items() if changes[line] == _DROPPED]
        return Counter(axiom for reason in dropped for axiom in reason.axioms)

    @cached_property
    def _lines(self) -> OutputLines:
        return OutputLines(self.decoder, self.added)

    # Each of the following has a value for every line: the candidates, the trusted facts and the added ones.

    @cached_property
    def _holds(self) -> Bools:
        return np.concatenate((self.solution.holds, np.ones(len(self.added), bool)))

    @cached_property
    def _is_known(self) -> Bools:
        lines = np.arange(len(self))
        return (lines >= len(self.decoder.scores)) & (lines < self.decoder.line_count)

    @cached_property
    def _keys(self) -> Ints:
        """The key of each line's atom, or -1 if it is unusable."""
        return self._lines.keys()

    @cached_property
    def _changes(self) -> CodedColumn:
        """What inference did to each line: nothing, or it dropped it, added it or could not use it."""
        is_usable = self._keys >= 0
        scores = np.zeros(len(self))
        scores[is_usable] = self._own_scores(self._keys[is_usable])
        is_new = np.arange(len(self)) >= self.decoder.line_count
        codes = np.zeros(len(self), np.int64)
        codes[~self._holds & (scores > 0)] = _DROPPED
        codes[self._holds & ((scores < 0) | is_new)] = _ADDED
        codes[~is_usable] = _UNUSABLE
        return CodedColumn(codes, _CHANGES)

    @cached_property
    def _given_scores(self) -> Floats:
        """The log-odds of each candidate that has a confidence, and otherwise NaN."""
        scores = np.full(len(self), np.nan)
        if self.decoder.facts is not None:
            scores[: len(self.decoder.scores)] = self.decoder.facts.scores
        return scores

    def _faults(self) -> Iterator[str]:
        texts = self.decoder.faults.mapped(lambda fault: "" if fault is None else fault.text)
        return chain(texts.cells(), repeat("", len(self.added)))

    @cached_property
    def _reasons_of_lines(self) -> dict[int, FactReason]:
        """The reasons of the changed lines of the input, by their numbers."""
        changes = self._changes.codes[: self.decoder.line_count]
        lines = np.flatnonzero((changes == _DROPPED) | (changes == _ADDED))
        return {line: self._reason_of_line(line) for line in lines.tolist()}

    def _own_scores(self, keys: Ints) -> Floats:
        """Return the scores against which some atoms count as changed."""
        return self.solution.scores_of(keys)

    def _reason_of_line(self, line: int) -> FactReason:
        return self._reasons.of_change(int(self._keys[line]))

    def _reasons_of_added(self) -> Iterator[FactReason]:
        return self._reasons.of_added(self.added)

    def _all_reasons(self) -> Iterator[FactReason]:
        """Yield a reason for every line. That of an unchanged line is empty."""
        of_lines = map(self._reasons_of_lines.get, range(self.decoder.line_count), repeat(FactReason()))
        return chain(of_lines, self._reasons_of_added())

    def _held_keys(self) -> Ints:
        return np.unique(self._keys[self._holds])

    def _terms(self) -> GraphTerms:
        """Return the facts that hold as RDF terms. A literal keeps the spelling that its own line gave it."""
        respelt = self._problem.binder.respelt
        literals = {int(self._keys[line]): literal for line, literal in respelt.items() if self._holds[line]}
        return GraphTerms(self._problem, self._held_keys(), literals)

    def _annotations(self) -> tuple[Floats, Bools]:
        """Return for each held key the log-odds that its lines gave it, or NaN, and whether inference added it."""
        keys = self._held_keys()
        is_scored = self._holds & ~np.isnan(self._given_scores)
        positions = keys.searchsorted(self._keys[is_scored])
        scores = totals(positions, self.decoder.scores[is_scored[: len(self.decoder.scores)]], len(keys))
        scores = np.where(marks(positions, len(keys)), scores, np.nan)
        return scores, np.isin(keys, self._keys[self._changes.codes == _ADDED])


def checked_suffix(path: Path) -> str:
    """Return the extension of an output, if facts can be written in that format."""
    suffix = path.suffix.lower()
    if suffix not in (*WRITTEN_TABLES, *JSON_SUFFIXES, *ALL_FORMATS):
        raise InputError(f"{path} must end in .csv, .tsv, .parquet, .jsonl, .json, .ttl, .nt, .jsonld or .rdf.")
    return suffix


def _tally(heading: str, counts: Counter[str]) -> list[str]:
    """Return a heading over the commonest texts with their counts, or nothing if there are none."""
    lines = [f"{count:>8,}  {text}" for text, count in counts.most_common(_MOST_SHOWN)]
    if len(counts) > _MOST_SHOWN:
        lines.append(f"{'':>8}  and {len(counts) - _MOST_SHOWN:,} more")
    return [heading, *lines] if lines else []
