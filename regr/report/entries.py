"""One sample's entry in the page, packed as facts.js reads it.

An *atom* is a concept said of one row or tuple. Atoms, rows and reasons are listed once, then called by number:

    atom     [column, [row, ...], score, flags, detail]
    detail   of an explained label: [loss, reason, [[atom, reason], ...]], which lists what its opposite would change.
             Under a tuning, the tuned score follows: that is what was decoded, in place of the learner's
             of a value: [predicted text, gold text]
    reason   [[axiom, ...], [atom, ...]], with ~atom for one that is false

A *column* is a predicted property. An explanation's *loss* is how much less the best output would score with the
label's opposite. A `Passage` is the sample's text, and a `ShownRow` is a row's text and where it lies in that.
"""

from collections.abc import Callable, Hashable
from math import copysign, isinf
from typing import Any, TypeAlias

from regr.inference.explanation import DecidedAtom, Explanation, Reason
from regr.report.page import Record
from regr.report.passages import Passage, ShownRow

# An atom's flags.
HOLDS = 1  # it is true in the output
SAID = 2  # its learner said yes
KNOWN = 4  # it has a gold label
GOLD = 8  # that label is yes
FIXED = 16  # its score is infinite
VALUE = 32  # it is a predicted value, and not a yes or no

_CERTAIN = 99  # log-odds, in place of infinity, which JSON lacks

# Returns an atom's column, its rows, whether it holds in the actual output, and its learner's log-odds.
Describe: TypeAlias = Callable[[DecidedAtom], tuple[int, list[ShownRow], bool, float]]


class Numbering(dict[Any, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: Hashable) -> int:
        number = len(self)
        self[key] = number
        return number


class SampleEntry:
    """The atoms that are shown come first. Those that only an explanation mentions follow.

    Attributes:
        unexplained: why some of its labels have no explanation, if so.
    """

    def __init__(self, passage: Passage) -> None:
        self.passage = passage
        self.unexplained = ""
        self._rows = Numbering()
        self._reasons = Numbering()
        self._atoms: list[list[Any]] = []
        self._atom_numbers: dict[Hashable, int] = {}
        self._shown_count = 0

    def show(self, column: int, rows: list[ShownRow], score: float | None, flags: int, key: Hashable = None) -> None:
        """Show a label. `key` is its IRI and its rows in the decoder, by which an explanation will find it."""
        self._add(column, rows, score, flags, key)
        self._shown_count += 1

    def show_value(self, column: int, rows: list[ShownRow], flags: int, predicted: str, gold: str | None) -> None:
        self.show(column, rows, None, flags)
        self._atoms[-1].append((predicted, gold))

    def explain(self, explanation: Explanation, describe: Describe, axioms: Numbering, *, is_tuned: bool) -> None:
        """Attach an explanation to its atom.

        Args:
            describe: asked about each atom that the explanation mentions and that is not here yet.
            axioms: numbers the axioms' texts, for the whole page.
            is_tuned: the explanation's scores are tuned ones.
        """
        changes = []
        for change in explanation.changes:
            changed_atom = self._atom_number(change.decision, describe)
            changes.append((changed_atom, self._reason_number(change.reason, describe, axioms)))
        loss = None if isinf(explanation.loss) else round(explanation.loss, 4)
        atom = self._atom_number(explanation.decision, describe)
        reason = self._reason_number(explanation.reason, describe, axioms)
        detail: list[Any] = [loss, reason, changes]
        if is_tuned:
            detail.append(_packed(explanation.decision.score))
        self._atoms[atom].append(detail)

    def record(self, name: str) -> Record:
        """Return the entry as the page gets it, without the optional fields that are empty."""
        fields, hidden_field_count = self.passage.fields()
        record = {
            "name": name,
            "fields": fields,
            "things": list(self._rows),
            "atoms": self._atoms,
            "shown": self._shown_count,
        }
        optional = {
            "words": self.passage.words,
            "more": hidden_field_count,
            "reasons": list(self._reasons),
            "unexplained": self.unexplained,
        }
        return record | {key: value for key, value in optional.items() if value}

    def _atom_number(self, decision: DecidedAtom, describe: Describe) -> int:
        """Return an atom's number, after adding it if only an explanation mentions it."""
        key = (decision.iri, decision.rows)
        if key not in self._atom_numbers:
            column, rows, holds, log_odds = describe(decision)
            flags = HOLDS if holds else 0
            if decision.score > 0:
                flags |= SAID
            self._add(column, rows, log_odds, flags, key)
        return self._atom_numbers[key]

    def _reason_number(self, reason: Reason | None, describe: Describe, axioms: Numbering) -> int | None:
        """Return a reason's number. Equal reasons share one."""
        if reason is None:
            return None
        given = []
        for decision in reason.given:
            atom = self._atom_number(decision, describe)
            given.append(atom if decision.holds else ~atom)
        axiom_numbers = tuple(axioms[text] for text in reason.axioms)
        return self._reasons[axiom_numbers, tuple(given)]

    def _add(self, column: int, rows: list[ShownRow], score: float | None, flags: int, key: Hashable) -> None:
        """Append an atom, with a score that JSON can hold."""
        if score is not None:
            if isinf(score):
                flags |= FIXED
            score = _packed(score)
        self._atom_numbers[key] = len(self._atoms)
        self._atoms.append([column, [self._rows[row] for row in rows], score, flags])


def _packed(score: float) -> float:
    """Return log-odds that are finite and short. Rounding keeps their sign, which is the verdict."""
    size = min(max(round(abs(score), 3), 0.001), _CERTAIN)
    return copysign(size, score) if score else 0.0
