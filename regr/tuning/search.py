"""Trying each source of gain in turn, and keeping those that help on held-out gold.

The gold's groups are dealt into folds. Each atom is scored by a rescorer that was fitted without its fold, rules and
names included, and all those scores are decoded together. So every F1 here is that of decoded, unseen answers.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from regr.errors import InputError
from regr.tuning.answers import KINDS, AtomList, GoldAtoms
from regr.tuning.decision import DecodingChoices, rescored_by
from regr.tuning.errors import TooLittleGoldError
from regr.tuning.judging import F1Judge, GroupCounts
from regr.tuning.report import TuningReport, TuningStep
from regr.tuning.rescorer import EvidenceSource, RescoredAtoms, Rescorer
from regr.tuning.tuned import Aim, Tuned
from regr_solvers.arrays import Floats, Ints

FOLDS = 5
FEWEST_RIGHT = 30  # answers that the gold confirms
FEWEST_WRONG = 10  # that it refutes, if it leaves as many unknown
SHIFT_STEP = 0.25  # in log-odds
MOST_SHIFT_STEPS = 7  # each is half as long again as the last
UNPROPOSED_SCORES = (-0.5, -2.0, -8.0)
WEIGHT_FACTORS = (0.0, 0.5, 2.0, 4.0)
MOST_SEARCHED_WEIGHTS = 8
SECONDS_A_DECODING = 10.0  # after which a trial settles for the best consistent output so far

_STEP_NAMES: dict[EvidenceSource, str] = {
    "scores": "a scale and an offset by predicate",
    "kin": "subclasses' and rivals' scores",
    "context": "the other answers nearby",
    "names": "names that recur or are alike",
    "rules": "mined rules",
}

DevDecoder: TypeAlias = Callable[[RescoredAtoms, DecodingChoices, Rescorer | None], tuple[AtomList, float]]
GroupNoun: TypeAlias = Literal["samples", "entities", "rows"]


@dataclass
class TuningTask:
    """Answers with their gold, and the way to decode them.

    Args:
        noun: what the gold's groups are.
        decode: returns the true atoms, and a gap that is above 0 if time ran out. It is told the rescorer, for the
            cells that are too unlikely to be answers.
        by_kind: aim at the mean of the classes' and the relations' F1, and not at the F1 of all atoms.
        weights: by text, the declared weights of the user's soft constraints.
        likeliest_weights: returns those under which the gold is likeliest, if the decoder can tell.
        is_open: whether the output can have facts that nobody proposed.
    """

    gold: GoldAtoms
    noun: GroupNoun
    decode: DevDecoder
    by_kind: bool = False
    weights: Mapping[str, float] = field(default_factory=dict)
    likeliest_weights: Callable[[RescoredAtoms, Rescorer | None], dict[str, float] | None] | None = None
    is_open: bool = False


class _Trial(NamedTuple):
    """A way to score and to decode, with how it did on held-out gold."""

    rescorer: Rescorer | None
    held_out: RescoredAtoms
    choices: DecodingChoices
    counts: GroupCounts


class TuningSearch:
    """One run of tuning.

    Raises:
        TooLittleGoldError: if there are too few groups or right answers.
    """

    def __init__(self, task: TuningTask, aim: Aim) -> None:
        if aim not in ("f1", "probabilities"):
            raise InputError(f"The aim is 'f1' or 'probabilities', not {aim!r}.")
        self._task = task
        self._aim = aim
        self._gold = task.gold
        self._answers = task.gold.answers
        self._require_enough()
        self._judge = F1Judge(self._gold, by_kind=task.by_kind)
        self._fold_of_group: Ints = np.random.default_rng(0).permutation(self._gold.group_count) % FOLDS
        self._steps: list[TuningStep] = []
        self._gaps: list[float] = []

    def run(self) -> Tuned:
        own = rescored_by(None, self._answers)
        untuned = self._trial(None, own, DecodingChoices())
        self._record("decoding", untuned, is_kept=True, has_loss=True)
        best = self._with_offset(untuned) if self._aim == "f1" else untuned
        best = self._with_rescorer(best)
        best = self._with_weights(best)
        best = self._with_unproposed(best)

        threshold = self._threshold_counts()
        report = TuningReport(
            data=f"{self._gold.group_count:,} {self._task.noun} with {self._gold.true.size:,} gold facts",
            alone=self._judge.counts(own.atoms.take(own.log_odds > 0)).f1,
            threshold=threshold.f1,
            expected=best.counts.f1,
            noise=best.counts.noise(threshold),
            steps=self._steps,
        )
        if any(self._gaps):
            report.notes.append(
                f"{np.count_nonzero(self._gaps)} of {len(self._gaps)} trials were stopped after {SECONDS_A_DECODING:g} "
                "seconds, and judged by their best output so far. Another run may choose differently."
            )
        return Tuned(self._aim, best.rescorer, best.choices, report)

    def _require_enough(self) -> None:
        gold = self._gold
        labels = gold.labels(self._answers.atoms)[np.isfinite(self._answers.scores)]
        right = np.count_nonzero(labels == 1)
        if gold.group_count < FOLDS or right < FEWEST_RIGHT:
            raise TooLittleGoldError(
                f"The gold covers {gold.group_count:,} {self._task.noun}, and confirms {right:,} of the answers. "
                f"Tuning needs {FOLDS} and {FEWEST_RIGHT}. Add gold, and check that it has the answers' names."
            )
        # A gold of ticks and blanks would teach that every answer is right.
        answers = self._answers
        is_judged = np.isfinite(answers.scores) & (gold.groups(answers.atoms) >= 0)
        for kind, noun in enumerate(KINDS):
            own = gold.labels(answers.atoms.take(is_judged & (answers.atoms.kind == kind)))
            wrong = np.count_nonzero(own == 0)
            if (own == 1).any() and wrong < FEWEST_WRONG <= np.count_nonzero(np.isnan(own)):
                raise TooLittleGoldError(
                    f"Among the answers for {noun}, the gold says of {wrong} that they are false, and leaves many "
                    f"unknown. Tuning needs {FEWEST_WRONG} false ones. Write 0 for what is false."
                )

    def _trial(self, rescorer: Rescorer | None, held_out: RescoredAtoms, choices: DecodingChoices) -> _Trial:
        true, gap = self._task.decode(held_out, choices, rescorer)
        self._gaps.append(gap)
        return _Trial(rescorer, held_out, choices, self._judge.counts(true))

    def _varied(self, trial: _Trial, **changes: object) -> _Trial:
        return self._trial(trial.rescorer, trial.held_out, replace(trial.choices, **changes))  # type: ignore[arg-type]

    def _record(self, name: str, trial: _Trial, *, is_kept: bool, has_loss: bool = False) -> None:
        loss = float(self._judge.log_losses(trial.held_out.log_odds).sum()) if has_loss else None
        self._steps.append(TuningStep(name, trial.counts.f1, loss, is_kept))

    def _better(self, name: str, trial: _Trial, incumbent: _Trial) -> _Trial:
        """Record a trial, and return it if it wins by twice the noise, as the best of several tries must."""
        is_kept = trial.counts.f1 - incumbent.counts.f1 > 2 * trial.counts.noise(incumbent.counts)
        self._record(name, trial, is_kept=is_kept)
        return trial if is_kept else incumbent

    def _with_offset(self, untuned: _Trial) -> _Trial:
        """Try the model's own scores with one offset, starting from the best threshold."""
        own = untuned.held_out
        finite = own.log_odds[np.isfinite(own.log_odds)]
        if np.ptp(finite) == 0:
            return untuned
        thresholds, _ = self._judge.best_thresholds(own.atoms, own.log_odds)
        start = self._varied(untuned, shifts=(-thresholds).round(4).tolist())
        return self._better("one offset", self._climbed(start, min(float(finite.std()), 1.0)), untuned)

    def _with_rescorer(self, fallback: _Trial) -> _Trial:
        """Add the sources of evidence one by one. Without a gain over the fallback, none is kept."""
        first_step = len(self._steps)
        best = fallback
        sources: list[EvidenceSource] = []
        for source in self._sources_to_try():
            trial = self._fitted([*sources, source])
            is_kept = not sources or self._helps(trial, best)
            self._record(_STEP_NAMES[source], trial, is_kept=is_kept, has_loss=True)
            if is_kept:
                sources.append(source)
                best = trial
        gains = self._lowers_loss(best, fallback) if self._aim == "probabilities" else self._gains(best, fallback)
        if gains:
            return best
        self._steps[first_step:] = [replace(step, is_kept=False) for step in self._steps[first_step:]]
        return fallback

    def _gains(self, trial: _Trial, fallback: _Trial) -> bool:
        """Whether it helps, and either raises F1 or replaces an offset, whose F1 was chosen on the very same gold."""
        is_higher = trial.counts.f1 > fallback.counts.f1
        return self._helps(trial, fallback) and (is_higher or any(fallback.choices.shifts))

    def _helps(self, trial: _Trial, incumbent: _Trial) -> bool:
        """The log loss is far less noisy than F1. So it decides, unless F1 clearly says otherwise."""
        if self._aim == "f1" and trial.counts.beats(incumbent.counts):
            return True
        if self._aim == "f1" and incumbent.counts.beats(trial.counts):
            return False
        return self._lowers_loss(trial, incumbent)

    def _lowers_loss(self, trial: _Trial, incumbent: _Trial) -> bool:
        log_losses = self._judge.log_losses
        savings = log_losses(incumbent.held_out.log_odds) - log_losses(trial.held_out.log_odds)
        return bool(savings.sum() > savings.std() * np.sqrt(len(savings)))

    def _sources_to_try(self) -> Iterator[EvidenceSource]:
        answers = self._answers
        yield "scores"
        if len(answers.kinship.implications(answers.numbers)[0]) or len(
            answers.kinship.memberships(answers.numbers)[0]
        ):
            yield "kin"
        yield "context"
        if answers.row_names is not None and (answers.has_samples or answers.atoms.kind.any()):
            yield "names"
        yield "rules"

    def _fitted(self, sources: list[EvidenceSource]) -> _Trial:
        from regr.tuning.fitting import RescorerFitter  # it loads SciPy's optimisers, which decoding never needs

        fitter = RescorerFitter(sources)
        rescorer = fitter.fit(self._gold)
        held_out = self._held_out(fitter.fit)
        if self._aim == "probabilities":
            return self._trial(rescorer, held_out, DecodingChoices())
        # An atom raises the expected F1 if its probability is over half of that F1 (Lipton et al. 2014). The
        # constraints move the best place from there.
        _, f1 = self._judge.best_thresholds(held_out.atoms, held_out.log_odds)
        shifts = np.where(f1 > 0, np.log(2 / np.maximum(f1, 1e-3) - 1), 0)
        return self._climbed(self._trial(rescorer, held_out, DecodingChoices(shifts.round(4).tolist())))

    def _held_out(self, fit: Callable[[GoldAtoms], Rescorer]) -> RescoredAtoms:
        """Score each fold's atoms without its gold. Rows that have no gold go with the last fold."""
        answers = self._answers
        fold_of_row = np.append(self._fold_of_group, FOLDS - 1)[self._gold.row_group]
        atoms = answers.atoms
        log_odds = answers.scores.copy()
        for fold in range(FOLDS):
            rescored = fit(self._gold.without(self._fold_of_group == fold))(answers)
            own = np.flatnonzero(fold_of_row[rescored.atoms.subject] == fold)
            given = own[own < answers.atoms.size]
            new = own[len(given) :]
            log_odds[given] = rescored.log_odds[given]
            log_odds = np.append(log_odds, rescored.log_odds[new])
            atoms = atoms.followed_by(rescored.atoms.take(new))
        return RescoredAtoms(atoms, log_odds)

    def _climbed(self, start: _Trial, unit: float = 1.0) -> _Trial:
        """Move each measure's shift for as long as F1 rises, and stay there if the rise is more than noise."""
        for kinds in self._judge.measures:
            direction = np.isin(np.arange(len(KINDS)), kinds) * SHIFT_STEP * unit
            best = self._walked(start, direction)
            if best is start:
                best = self._walked(start, -direction)
            # The best of several tries is lucky, so it must win by twice the noise.
            if best.counts.f1 - start.counts.f1 > 2 * best.counts.noise(start.counts):
                start = best
        return start

    def _walked(self, best: _Trial, step: Floats) -> _Trial:
        for number in range(MOST_SHIFT_STEPS):
            shifts = np.add(best.choices.shifts, step * 1.5**number)
            trial = self._varied(best, shifts=shifts.round(4).tolist())
            if trial.counts.f1 <= best.counts.f1:
                break
            best = trial
        return best

    def _with_weights(self, incumbent: _Trial) -> _Trial:
        task = self._task
        if not task.weights:
            return incumbent
        name = "the soft constraints' weights"
        likeliest = task.likeliest_weights and task.likeliest_weights(incumbent.held_out, incumbent.rescorer)
        if likeliest:
            best = self._varied(incumbent, weights=likeliest)
            if not incumbent.counts.beats(best.counts):
                self._record(name, best, is_kept=True)
                return best
        # Where the likelihood is out of reach or does harm, scale the weights: each alone, or all together if many.
        best = incumbent
        texts = list(task.weights)
        for scaled in [[text] for text in texts] if len(texts) <= MOST_SEARCHED_WEIGHTS else [texts]:
            changes = [{text: task.weights[text] * factor for text in scaled} for factor in WEIGHT_FACTORS]
            trials = [self._varied(best, weights=best.choices.weights | change) for change in changes]
            best = max(best, *trials, key=lambda trial: trial.counts.f1)
        return self._better(name, best, incumbent)

    def _with_unproposed(self, incumbent: _Trial) -> _Trial:
        if not self._task.is_open:
            return incumbent
        trials = [self._varied(incumbent, unproposed=score) for score in UNPROPOSED_SCORES]
        best = max(trials, key=lambda trial: trial.counts.f1)
        if all(trial.counts.f1 == incumbent.counts.f1 for trial in trials):
            return incumbent
        return self._better("a score for facts that nobody gave", best, incumbent)

    def _threshold_counts(self) -> GroupCounts:
        """Judge the model's scores above a threshold that, for each fold, the others chose."""
        answers = self._answers
        is_found = np.zeros(answers.atoms.size, bool)
        folds = self._fold_of_group[self._gold.groups(answers.atoms)]
        for fold in range(FOLDS):
            judge = F1Judge(self._gold.without(self._fold_of_group == fold), by_kind=self._task.by_kind)
            thresholds, _ = judge.best_thresholds(answers.atoms, answers.scores)
            is_found |= (folds == fold) & (answers.scores > thresholds[answers.atoms.kind])
        return self._judge.counts(answers.atoms.take(is_found))
