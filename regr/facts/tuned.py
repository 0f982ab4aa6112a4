"""Decoding facts under a tuning: their scores are replaced, and mined rules may propose further facts.

A *tuning* is what was learned from gold about how to score a model's facts. A *line* is one mention of a fact; its
`source` is its number in the input, the candidates first, or -1 if it is *hidden*. An *atom* is a distinct fact, and
its *key* is that as one integer, whose bits under `low_mask` are its predicate's number. The *rescored* atoms are the
model's own answers and then the new ones, each with its tuned log-odds. A *push* is what one mined rule adds to an
atom's log-odds. An atom's *kind* is class or relation.
"""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import cached_property
from itertools import compress

import numpy as np

from regr.data.matching import folded
from regr.facts.decoder import FactDecoder, FactSolution
from regr.facts.layout import AtomLines
from regr.facts.problem import FactProblem, GraphFact
from regr.facts.result import DecodedFacts
from regr.facts.table import CodedColumn
from regr.facts.tracing import FactReason
from regr.inference import Progress
from regr.inference.planner import soft_constraints
from regr.inference.solving import TimedSolver
from regr.logic.form import Predicate
from regr.logic.grounding.keys import contains
from regr.owl.document import Node
from regr.tuning import Tuned
from regr.tuning.answers import KINDS, NO_ROW, AtomList, KeyIndex, ModelAnswers, logistic
from regr.tuning.decision import DecodingChoices
from regr.tuning.kinship import Kinship
from regr.tuning.reasons import RulePush, pushes_by_atom
from regr.tuning.rescorer import RescoredAtoms
from regr.tuning.tuned import apply_tuned
from regr_solvers.arrays import Bools, Floats, Ints, marks, totals

_LEAST_TO_PROPOSE = -3.0  # a new fact that scores less is left to be implied, like any other that nobody gave


def answers_of(decoder: FactDecoder) -> ModelAnswers:
    """Return the distinct facts that the candidates and the trusted facts give."""
    problem = decoder.problem
    lines = problem.lines
    size = len(problem.atoms)
    is_candidate = (lines.source >= 0) & (lines.source < len(decoder.scores))
    atom = problem.atom_of_line[is_candidate]
    source = lines.source[is_candidate]
    mentions = np.bincount(atom, minlength=size)
    # How often a fact is repeated is a feature of its own, so its scores are averaged and not added.
    scores = totals(atom, decoder.scores[source], size) / np.maximum(mentions, 1)
    scores = np.where(problem.trust == 0, scores, np.copysign(np.inf, problem.trust))
    has_score = (
        np.zeros(size, bool) if decoder.facts is None else marks(atom[~np.isnan(decoder.facts.scores[source])], size)
    )

    _, first_lines = np.unique(problem.atom_of_line, return_index=True)
    is_fact = problem.is_named[problem.atoms & problem.keys.low_mask]
    atoms = AtomList(lines.predicate, lines.subject, lines.object).take(first_lines[is_fact])
    names = list(map(node_name, decoder.binder.nodes))
    is_entity = np.array([isinstance(node, str) for node in decoder.binder.nodes], bool)[problem.row_node]

    def admits(new: AtomList, predicates: list[Predicate]) -> Bools:
        """A fact is about an entity, and its object is a literal just if its property takes one."""
        takes = [decoder.schema.takes_literals(predicate) for predicate in predicates]
        refuses_entity = np.array([each is True for each in takes], bool)[new.predicate]
        refuses_literal = np.array([each is False for each in takes], bool)[new.predicate]
        is_refused = np.where(is_entity[new.object], refuses_entity, refuses_literal) & (new.object != NO_ROW)
        admitted: Bools = is_entity[new.subject] & ~is_refused
        return admitted

    return ModelAnswers(
        predicates=list(decoder.binder.predicates),
        atoms=atoms,
        scores=scores[is_fact],
        is_unscored=~has_score[is_fact],
        mentions=mentions[is_fact],
        row_sample=problem.row_sample,
        has_samples=decoder.tables[0].sample is not None,
        kinship=Kinship(problem.theory),
        admits=admits,
        row_names=[names[node] for node in problem.row_node.tolist()],
    )


def node_name(node: Node) -> str:
    """Return what is left of an entity's name, or of a literal, without its case and its spacing."""
    return folded(node if isinstance(node, str) else node.text)


class RescoredFacts:
    """A decoder's facts with other log-odds, and with the new facts among its atoms.

    Attributes:
        decoder: like the given one, but its problem has a hidden line for each new fact that is likely enough.
        keys: of each rescored atom in that problem, or -1.
    """

    def __init__(self, decoder: FactDecoder, answers: ModelAnswers, rescored: RescoredAtoms) -> None:
        self._rescored = rescored
        self.decoder = decoder
        atoms = rescored.atoms
        is_new = np.arange(atoms.size) >= answers.atoms.size
        is_taken = ~is_new | (rescored.log_odds >= _LEAST_TO_PROPOSE)
        if (is_new & is_taken).any():
            self.decoder = copy(decoder)
            self.decoder.problem = _with_facts(decoder, atoms.take(is_new & is_taken), answers.predicates)
        keys = self.decoder.problem.keys
        numbers = np.array([keys.number.get(predicate, 0) for predicate in answers.predicates], np.int64)
        encoded = keys.encode(numbers[atoms.predicate], (atoms.subject, np.maximum(atoms.object, 0)))
        self.keys = np.where(is_taken, encoded, -1)

    def solve(self, choices: DecodingChoices, omitted: list[str], solver: TimedSolver) -> FactSolution:
        """Return the best consistent graph. A fact that nobody proposed has a score unless it is `omitted`."""
        problem = self.decoder.problem
        scores = choices.scores(self._rescored)
        is_scored = (self.keys >= 0) & np.isfinite(scores)
        evidence = totals(problem.atoms.searchsorted(self.keys[is_scored]), scores[is_scored], len(problem.atoms))
        weights = None
        if choices.weights:
            declared = soft_constraints(problem.theory, problem.columns)
            weights = [choices.weights.get(text, weight) for text, weight in declared]
        is_costly = problem.is_named & ~are_omitted(problem, omitted)
        unproposed = dict.fromkeys(compress(problem.keys.predicates, is_costly), choices.unproposed)
        return self.decoder._solved(problem, problem.weighing(evidence, weights, unproposed), solver)


def are_omitted(problem: FactProblem, omitted: list[str]) -> Bools:
    """Mark, by their numbers in a problem's keys, the predicates whose implied facts are not written."""
    names = set(omitted)
    kinds = [arity for arity, kind in enumerate(KINDS, 1) if kind in names]
    return np.array([each.name in names or each.arity in kinds for each in problem.keys.predicates], bool)


def _with_facts(decoder: FactDecoder, new: AtomList, predicates: list[Predicate]) -> FactProblem:
    """Return the decoder's problem with a hidden line for each new atom. Its rows keep their numbers."""
    problem = decoder.problem
    distinct, predicate = np.unique(new.predicate, return_inverse=True)
    numbers = np.array([decoder.binder.predicate_number(predicates[each]) for each in distinct.tolist()])
    samples = problem.row_sample[new.subject]
    hidden = AtomLines(numbers[predicate], new.subject, new.object, samples, np.zeros(new.size), np.full(new.size, -1))
    lines = problem.lines.followed_by(hidden)
    node_of_row = np.append(problem.row_node, NO_ROW)
    over_nodes = lines._replace(subject=node_of_row[lines.subject], object=node_of_row[lines.object])
    return FactProblem(decoder.schema, decoder.binder, over_nodes, decoder.schema.individuals)


class TunedFacts(DecodedFacts):
    """A consistent graph under a tuning. A change is one against the model's own answer, whatever made it.

    A table of it has one more column, `tuned`: each fact's probability of being right, before decoding.
    """

    def __init__(
        self,
        decoder: FactDecoder,
        tuned: Tuned,
        time_limit: float | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        self._tuned = tuned
        self._answers, self._rescored = apply_tuned(tuned, answers_of(decoder))
        facts = RescoredFacts(decoder, self._answers, self._rescored)
        solution = facts.solve(tuned.choices, tuned.omitted, TimedSolver(decoder.backend, time_limit, progress))
        super().__init__(facts.decoder, solution)
        self._atom_keys = facts.keys

        implied = self.added[~are_omitted(self._problem, tuned.omitted)[self.added & self._problem.keys.low_mask]]
        self._left_out = len(self.added) - len(implied)
        proposed = facts.keys[self._answers.atoms.size :]
        self._implied = implied
        self.added = np.concatenate((implied, proposed[contains(solution.true, proposed)]))

    @property
    def tuned_probabilities(self) -> Floats:
        """Each line's probability of being right, before decoding. It is NaN for a fact that is only implied."""
        probabilities: Floats = np.append(logistic(self._rescored.log_odds), np.nan)[self._positions]
        return probabilities

    def columns(self, extra: Mapping[str, Floats] | None = None) -> dict[str, CodedColumn]:
        columns = super().columns({"tuned": self.tuned_probabilities.round(4), **(extra or {})})
        columns["tuned"] = columns["tuned"].mapped(lambda value: None if np.isnan(value) else value)
        return columns

    def __str__(self) -> str:
        summary = super().__str__()
        if self._left_out:
            summary += f"\n{self._left_out:,} implied facts are left out, since the gold never lists their predicates."
        return summary

    @cached_property
    def _positions(self) -> Ints:
        """Each line's position among the rescored atoms, or -1."""
        return np.where(self._keys >= 0, KeyIndex(self._atom_keys).find(self._keys), -1)

    def _own_scores(self, keys: Ints) -> Floats:
        positions = KeyIndex(self._atom_keys[: self._answers.atoms.size]).find(keys)
        return np.append(self._answers.scores, 0.0)[positions]

    def _reason_of_line(self, line: int) -> FactReason:
        """Blame the axioms where the decoder overruled the tuned score, and otherwise what changed that score."""
        key = self._keys[line]
        holds = bool(self._holds[line])
        score = self._tuned_scores[line]
        if score != 0 and holds != (score > 0):
            return self._reasons.of_change(int(key))
        pushes = self._pushes.get(int(self._positions[line]), [])
        pushes = [push for push in pushes if (push.log_odds > 0) == holds]
        are_decisive = sum(abs(push.log_odds) for push in pushes) >= abs(score) or line >= self.decoder.line_count
        if not pushes or not are_decisive:
            return FactReason(("the tuned score",))
        push = pushes[0]
        facts: list[GraphFact] = [self._problem.fact(int(self._atom_keys[premise])) for premise in push.premises]
        return FactReason((str(push.rule),), tuple(facts))

    def _reasons_of_added(self) -> Iterator[FactReason]:
        yield from self._reasons.of_added(self._implied)
        yield from map(self._reason_of_line, range(self.decoder.line_count + len(self._implied), len(self)))

    @cached_property
    def _tuned_scores(self) -> Floats:
        return self.solution.scores_of(np.maximum(self._keys, 0))

    @cached_property
    def _pushes(self) -> dict[int, list[RulePush]]:
        return pushes_by_atom(self._tuned.rules, self._rescored, self._answers.atoms.size)
