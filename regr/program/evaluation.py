"""How a program did against gold labels, without inference and with it: the figures, and their table."""

from dataclasses import asdict, dataclass, field
from io import StringIO
from typing import Any

from rich.box import Box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from regr.errors import printable

# Horizontal lines alone, in ASCII, which every terminal and log file takes.
_RULES = Box("    \n    \n -- \n    \n -- \n -- \n    \n    \n", ascii=True)
_HEADINGS = ("\ngold", "without\nP", "inference\nR", "\nF1", "with\nP", "inference\nR", "\nF1")


@dataclass(frozen=True)
class Score:
    """Counts of one concept's, or several concepts', instances. A ratio with nothing to count is 0.

    Attributes:
        correct: the instances that are both predicted and gold.
        predicted: those that the program gave.
        gold: those that the data has.
    """

    correct: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        """The share of the predicted instances that are gold."""
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        """The share of the gold instances that are predicted."""
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.correct / max(self.predicted + self.gold, 1)


@dataclass
class Side:
    """The results without inference, or with it.

    Attributes:
        scores: by concept; and by property for any other that is yes or no.
        entities: the micro-average over the concepts without arguments, if there are any.
        relations: the same over those with arguments.
        violations: how many instances of hard constraints the labels break, or None if they were not all counted.
    """

    scores: dict[str, Score] = field(default_factory=dict)
    entities: Score | None = None
    relations: Score | None = None
    violations: int | None = 0


@dataclass
class Evaluation:
    """What `Program.evaluate` returns. Printing it gives the table.

    Attributes:
        samples: how many were evaluated.
        loss: the mean over them.
        raw: the results of the learners' own answers.
        decoded: the results with inference.
        measures: accuracy or root mean squared error of other properties, and the data format's own measures.
        timed_out: the samples in the batches whose decoding the time limit cut short.
    """

    samples: int
    loss: float
    raw: Side
    decoded: Side
    measures: dict[str, float]
    timed_out: int = 0

    @property
    def f1(self) -> float | None:
        """The mean of the two micro-averages with inference. By default, early stopping follows it."""
        averages = [score.f1 for score in (self.decoded.entities, self.decoded.relations) if score]
        if not averages:
            return None
        return sum(averages) / len(averages)

    def as_dict(self) -> dict[str, Any]:
        """Return the same as plain data, with the ratios beside each score's counts."""
        return asdict(self) | {"raw": _side_as_dict(self.raw), "decoded": _side_as_dict(self.decoded)}

    def __str__(self) -> str:
        lines = self._table_lines() if self.raw.scores else []
        lines += [f"{name}: {value:.4f}" for name, value in self.measures.items()]
        lines.append(f"{self.samples} samples, loss {self.loss:.4f}")
        if self.timed_out:
            lines.append(
                f"Time ran out for {self.timed_out} samples: their labels are consistent, but may not be best."
            )
        return "\n".join(lines)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))  # a notebook shows the table

    def _table_lines(self) -> list[str]:
        raw = self.raw
        decoded = self.decoded
        table = Table("\nconcept", box=_RULES, pad_edge=False, show_edge=False, collapse_padding=True)
        for heading in _HEADINGS:
            table.add_column(heading, justify="right")

        for name in raw.scores:
            _add_row(table, name, raw.scores[name], decoded.scores[name])
        table.add_section()
        if raw.entities and decoded.entities:
            _add_row(table, "entities, micro", raw.entities, decoded.entities)
        if raw.relations and decoded.relations:
            _add_row(table, "relations, micro", raw.relations, decoded.relations)
        table.add_section()
        before, after = ("?" if side.violations is None else str(side.violations) for side in (raw, decoded))
        table.add_row("violations", "", "", "", before, "", "", after)

        text = StringIO()
        Console(file=text, width=10_000, color_system=None).print(table)
        return [line.rstrip() for line in text.getvalue().splitlines() if line.strip()]


def _add_row(table: Table, name: str, raw: Score, decoded: Score) -> None:
    ratios = [raw.precision, raw.recall, raw.f1, decoded.precision, decoded.recall, decoded.f1]
    title = Text(printable(name))  # as Text, so that brackets in a name are no markup
    table.add_row(title, str(raw.gold), *(f"{ratio:.4f}" for ratio in ratios))


def _side_as_dict(side: Side) -> dict[str, Any]:
    return {
        "scores": {name: _score_as_dict(score) for name, score in side.scores.items()},
        "entities": _score_as_dict(side.entities),
        "relations": _score_as_dict(side.relations),
        "violations": side.violations,
    }


def _score_as_dict(score: Score | None) -> dict[str, float] | None:
    if score is None:
        return None
    return asdict(score) | {"precision": score.precision, "recall": score.recall, "f1": score.f1}
