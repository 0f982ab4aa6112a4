"""What cross-validation found: the gain to expect, and where it comes from."""

from dataclasses import dataclass, field

from regr.errors import printable


@dataclass(frozen=True)
class TuningStep:
    """One thing that was tried, on top of the steps that were kept before it.

    Args:
        name: what it is.
        f1: of the output for held-out gold, from 0 to 1.
        log_loss: of the probabilities for held-out gold. It is None for a step that changes none.
        is_kept: whether it is a part of the result.
    """

    name: str
    f1: float
    log_loss: float | None = None
    is_kept: bool = True


@dataclass
class TuningReport:
    """How a tuning did on gold that it had not learned from. It prints as a table.

    Args:
        data: what it was tuned on, in words.
        alone: the F1 of the scores above a half, without decoding.
        threshold: the F1 of the scores above the best threshold, without decoding.
        expected: the F1 of the tuned and decoded output.
        noise: the standard error of the gain over the threshold.
        steps: in the order in which they were tried.
        broken: each of the ontology's axioms that the gold often breaks, with how many times it does.
        notes: anything else that the user should know.
    """

    data: str = ""
    alone: float = 0.0
    threshold: float = 0.0
    expected: float = 0.0
    noise: float = 0.0
    steps: list[TuningStep] = field(default_factory=list)
    broken: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """The expected F1, in one sentence."""
        gain = f"{_gain(self.threshold, self.expected):+.1f} ± {100 * self.noise:.1f}"
        return f"Expect F1 {100 * self.expected:.1f}, which is {gain} on the best threshold."

    def __str__(self) -> str:
        width = max((len(step.name) for step in self.steps), default=0) + 4
        lines = [f"Cross-validated on {self.data}.", f"{'':{width}}    F1   gain  log loss"]
        lines.append(f"{'the model alone':{width}}{100 * self.alone:6.1f}")
        lines.append(f"{'its best threshold':{width}}{100 * self.threshold:6.1f}")
        before = self.alone
        for step in self.steps:
            loss = "" if step.log_loss is None else f"{step.log_loss:.3f}"
            verdict = "" if step.is_kept else "  not kept"
            figures = f"{100 * step.f1:6.1f} {_gain(before, step.f1):+6.1f} {loss:>9}"
            lines.append(f"{'+ ' + step.name:{width}}{figures}{verdict}".rstrip())
            if step.is_kept:
                before = step.f1
        lines.append(self.summary)
        if self.broken:
            lines.append("The gold often breaks these axioms. They stay hard, so mend them or the gold:")
            lines += [f"{count:>8,}  {axiom}" for axiom, count in self.broken.items()]
        return "\n".join(map(printable, lines + self.notes))


def _gain(before: float, after: float) -> float:
    """Return the difference of two F1s as they are printed, so that a reader's own subtraction agrees."""
    return round(100 * after, 1) - round(100 * before, 1)
