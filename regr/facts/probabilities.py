"""The nearest coherent probabilities of scored facts, whose confidences estimate each fact's own probability.

Probabilities are *coherent* if some distribution over the consistent graphs has them. A *line* is one mention of a
fact, a *candidate* is one with a score, and its `source` is its number in the input, or -1. An *atom* is a distinct
fact, and its *key* is that as one integer, whose bits under `low_mask` are its predicate's number. A predicate is
*named* unless it is a helper, and *closed* if it holds only where a line says so.
"""

from os import PathLike
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from regr.data.frames import new_frame
from regr.data.probabilities import LEAST_MOVE, shortened
from regr.data.writing import JSON_SUFFIXES, WRITTEN_TABLES
from regr.errors import InputError, printable
from regr.facts.checking import contradiction_of
from regr.facts.decoder import FactDecoder
from regr.facts.output_lines import OutputLines, write_columns
from regr.facts.table import CodedColumn
from regr.inference.coherence import nearest_atoms
from regr.inference.solving import TimedSolver
from regr.logic.grounding.keys import contains
from regr.logic.ontology.leniency import leniency_note
from regr_solvers import InfeasibleError
from regr_solvers.arrays import Floats, Ints, totals

_TITLE = "probability"


class FactProbabilities:
    """A probability for each candidate, each trusted fact and each further fact that they make possible.

    It prints as a summary.

    Args:
        decoder: has the facts.

    Attributes:
        probabilities: that of each line. It is 0 for a fact that does not fit the ontology.

    Raises:
        ContradictionError: if no graph is consistent, not even an empty one.
    """

    def __init__(self, decoder: FactDecoder) -> None:
        self._decoder = decoder
        problem = decoder.problem
        atoms, found = _nearest(decoder)
        is_possible = found > 0
        atoms = atoms[is_possible]
        found = found[is_possible]

        is_added = problem.is_named[atoms & problem.keys.low_mask] & ~contains(problem.atoms, atoms)
        self._lines = OutputLines(decoder, atoms[is_added])
        given = self._lines.keys()[: decoder.line_count]
        self._unusable = int(np.count_nonzero(given < 0))
        of_given = np.zeros(len(given))
        is_found = contains(atoms, given)
        of_given[is_found] = found[atoms.searchsorted(given[is_found])]
        self.probabilities = np.concatenate((of_given, found[is_added]))

    def columns(self) -> dict[str, CodedColumn]:
        """Return the output table: the input's columns, and then `probability`."""
        given = self._lines.input_columns()
        columns = {f"given_{title}" if title == _TITLE else title: column for title, column in given.items()}
        values, codes = np.unique(self.probabilities.astype(np.float32), return_inverse=True)
        return columns | {_TITLE: CodedColumn(codes, shortened(values).tolist())}

    def to_frame(self) -> Any:
        """Return `columns` as a pandas DataFrame."""
        return new_frame({title: list(column.cells()) for title, column in self.columns().items()})

    def write(self, output: str | PathLike[str] | TextIO) -> None:
        """Write `columns` as a table.

        Args:
            output: a .csv, .tsv, .parquet, .jsonl or .json file, or a stream for CSV.
        """
        write_columns(table_path(output) if isinstance(output, str | PathLike) else output, self.columns())

    def __str__(self) -> str:
        decoder = self._decoder
        moves = self.probabilities[: len(decoder.scores)] - _confidences(decoder)
        raised = np.count_nonzero(moves > LEAST_MOVE)
        lowered = np.count_nonzero(moves < -LEAST_MOVE)
        lines = [
            f"{decoder.line_count:,} facts: {raised:,} probabilities were raised, and {lowered:,} lowered.",
            f"Inference added {len(self._lines) - decoder.line_count:,} more.",
        ]
        if self._unusable:
            lines.append(
                f"{self._unusable:,} do not fit the ontology, and got 0. Decode without --probabilities for why."
            )
        lines.append(leniency_note(decoder.schema.graph, decoder.schema.snapshot))
        return "\n".join(printable(line) for line in lines if line)


def table_path(output: str | PathLike[str]) -> Path:
    """Return the path of an output, if probabilities can be written in its format."""
    path = Path(output)
    if path.suffix.lower() not in (*WRITTEN_TABLES, *JSON_SUFFIXES):
        raise InputError(f"{path} must end in .csv, .tsv, .parquet, .jsonl or .json: probabilities go into a table.")
    return path


def _nearest(decoder: FactDecoder) -> tuple[Ints, Floats]:
    """Return the sorted keys of the atoms that may be true, and their coherent probabilities."""
    problem = decoder.problem
    estimates = _estimates(decoder)
    estimates_of = problem.lookup(estimates)
    seeds = problem.atoms[estimates > 0]
    ground = problem.sheet.plan.grounder.ground(seeds, problem.sheet, admit=problem.admitting(estimates_of))

    # An atom that no line has is free, unless its predicate is closed.
    of_atoms = estimates_of(ground.atoms)
    of_atoms[np.isfinite(of_atoms) & ~contains(problem.atoms, ground.atoms)] = np.nan
    try:
        return ground.atoms, nearest_atoms(ground.program, of_atoms, decoder.backend)
    except InfeasibleError:
        raise contradiction_of(problem, TimedSolver(decoder.backend)) from None


def _confidences(decoder: FactDecoder) -> Floats:
    """Return each candidate's own probability, by a form of the logistic function that cannot overflow."""
    confidences: Floats = np.exp(-np.logaddexp(0, -decoder.scores))
    return confidences


def _estimates(decoder: FactDecoder) -> Floats:
    """Return the mean confidence of each atom's candidates, or an infinity where a trusted fact settles it."""
    problem = decoder.problem
    sources = problem.lines.source
    is_candidate = (sources >= 0) & (sources < len(decoder.scores))
    atoms = problem.atom_of_line[is_candidate]
    sums = totals(atoms, _confidences(decoder)[sources[is_candidate]], len(problem.atoms))
    counts = np.bincount(atoms, minlength=len(problem.atoms))
    estimates = sums / np.maximum(counts, 1)

    is_trusted = problem.trust != 0
    if is_trusted.any():  # they may contradict each other, so they are repaired first
        holds = contains(decoder.solve().true, problem.atoms[is_trusted])
        estimates[is_trusted] = np.where(holds, np.inf, -np.inf)
    return estimates
