"""The learned function from a model's answers to each atom's log-odds of being right.

It is a logistic model, in one or two passes. The first weighs each answer's features. If there are mined rules, they
fire on its probabilities, and a second pass weighs the features again, together with the firings.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from regr.tuning.answers import KINDS, AtomList, GoldAtoms, ModelAnswers, logistic
from regr.tuning.features import HIGHEST, LOWEST, NamedFeatures, context_features, kin_features, score_features
from regr.tuning.firing import RuleFirings, fire
from regr.tuning.likeness import likeness_features
from regr.tuning.name_counts import NameCounts
from regr.tuning.rules import MinedRule
from regr_solvers.arrays import Floats, Ints, totals

EvidenceSource: TypeAlias = Literal["scores", "kin", "context", "names", "rules"]

MEAN_FIELD_STEPS = 3  # so that a fact that one rule has cast doubt on sets off the others less
SECTIONS = (*KINDS, "new classes", "new relations")  # the atoms that share their weights


class AtomFeatures(NamedTuple):
    """The input of one pass.

    Args:
        atoms: the answers, and then the new atoms.
        section: each one's position in SECTIONS, [atoms].
        values: by name, [atoms].
    """

    atoms: AtomList
    section: Ints
    values: NamedFeatures


@dataclass
class LinearPass:
    """Weights. One that is not listed is 0.

    Args:
        shared: by section, the weight of each feature.
        offsets, scales: by IRI, how a predicate departs from its section's offset, and from its weight of the score.
    """

    shared: dict[str, dict[str, float]] = field(default_factory=dict)
    offsets: dict[str, float] = field(default_factory=dict)
    scales: dict[str, float] = field(default_factory=dict)

    def log_odds(self, answers: ModelAnswers, features: AtomFeatures) -> Floats:
        names = [predicate.name for predicate in answers.predicates]
        offsets = np.array([self.offsets.get(name, 0.0) for name in names])
        scales = np.array([self.scales.get(name, 0.0) for name in names])
        predicates = features.atoms.predicate
        total: Floats = offsets[predicates] + scales[predicates] * features.values["score"]
        for name, values in features.values.items():
            weights = np.array([self.shared.get(section, {}).get(name, 0.0) for section in SECTIONS])
            total += weights[features.section] * values
        return total


class RescoredAtoms(NamedTuple):
    """The answers and then the new atoms, with their log-odds, [atoms], and the firings that are a part of those."""

    atoms: AtomList
    log_odds: Floats
    firings: RuleFirings | None = None


@dataclass
class Rescorer:
    """All that is learned of the atoms.

    Args:
        sources: the kinds of evidence that it reads.
        centres, spreads: by kind, the mean and the standard deviation of the scores.
        tails: by kind, the scale and the offset for a table's cells that score too low to be answers.
        first, second: the passes. There is a second only with rules.
    """

    sources: list[EvidenceSource]
    centres: list[float]
    spreads: list[float]
    tails: list[list[float]]
    names: NameCounts = field(default_factory=NameCounts)
    first: LinearPass = field(default_factory=LinearPass)
    rules: list[MinedRule] = field(default_factory=list)
    second: LinearPass = field(default_factory=LinearPass)

    def __call__(self, answers: ModelAnswers) -> RescoredAtoms:
        """Rescore answers that know the rules' predicates."""
        rescored = RescoredAtoms(answers.atoms, self.first_log_odds(answers, self.features(answers)))
        for _ in range(MEAN_FIELD_STEPS if self.rules else 0):
            new, firings = fire(self.rules, answers, logistic(rescored.log_odds[: answers.atoms.size]))
            rescored = self.second_pass(answers, self.features(answers, new), firings)
        return rescored

    def second_pass(self, answers: ModelAnswers, features: AtomFeatures, firings: RuleFirings) -> RescoredAtoms:
        log_odds = self.second.log_odds(answers, features)
        log_odds += totals(firings.atom, firings.pushes(self.rules, answers.atoms.size), len(log_odds))
        return RescoredAtoms(features.atoms, self._sparing(answers, log_odds), firings)

    def first_log_odds(self, answers: ModelAnswers, features: AtomFeatures) -> Floats:
        return self._sparing(answers, self.first.log_odds(answers, features))

    def features(
        self, answers: ModelAnswers, new: AtomList | None = None, gold: GoldAtoms | None = None
    ) -> AtomFeatures:
        """Describe the answers and some new atoms. `gold` is what the names were counted in, while it is learned."""
        atoms = answers.atoms if new is None else answers.atoms.followed_by(new)
        kinds = answers.atoms.kind
        standard = (answers.scores - np.take(self.centres, kinds)) / np.take(self.spreads, kinds)
        standard = standard.clip(LOWEST, HIGHEST)

        values = {"offset": np.ones(atoms.size)} | score_features(answers, standard)
        if "kin" in self.sources:
            values |= kin_features(answers, standard)
        if "context" in self.sources:
            values |= context_features(answers, atoms, logistic(answers.scores))
        if "names" in self.sources:
            values |= self.names.features(answers, atoms, gold)
            values |= likeness_features(answers, atoms)
        is_new = np.arange(atoms.size) >= answers.atoms.size
        padded = {name: np.pad(column, (0, atoms.size - len(column))) for name, column in values.items()}
        return AtomFeatures(atoms, atoms.kind + len(KINDS) * is_new, padded)

    def _sparing(self, answers: ModelAnswers, log_odds: Floats) -> Floats:
        """Give their own scores back to the known facts, and to a kind of atom that the gold said nothing of."""
        is_learned = np.array([kind in self.first.shared for kind in KINDS])
        spared = np.flatnonzero(np.isinf(answers.scores) | ~is_learned[answers.atoms.kind])
        log_odds[spared] = answers.scores[spared]
        return log_odds
