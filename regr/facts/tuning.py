"""Tuning on facts: lining the gold up with the candidates, and decoding them for the search.

An *atom* is a distinct fact over *rows*, which are entities or literals in a sample. As a *key* it is one integer,
whose bits under `low_mask` are its predicate's number. Its *kind* is class or relation. The gold's `unlisted` has, for
each kind, the label of a fact that it does not list: 0, or NaN for unknown. A *group* is the rows that cross-validation
holds out together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from regr.data.matching import listed
from regr.errors import InputError
from regr.facts.binding import fault_counts
from regr.facts.decoder import FactDecoder
from regr.facts.decoding import open_facts
from regr.facts.reading import read_facts
from regr.facts.table import FactTable
from regr.facts.tuned import RescoredFacts, answers_of, are_omitted, node_name
from regr.facts.violations import violations_of
from regr.graph import Graph
from regr.inference.planner import soft_constraints
from regr.inference.solving import TimedSolver
from regr.logic.grounding.keys import contains
from regr.tables.options import FileName
from regr.tuning import Tuned
from regr.tuning.answers import KINDS, NO_ROW, AtomList, GoldAtoms, ModelAnswers
from regr.tuning.decision import DecodingChoices
from regr.tuning.gold import closed_upward, finish, held_out_groups
from regr.tuning.rescorer import RescoredAtoms, Rescorer
from regr.tuning.search import SECONDS_A_DECODING, TuningSearch, TuningTask
from regr.tuning.tuned import Aim
from regr_solvers.arrays import Bools, Ints, marks

_FEWEST_IMPLIED = 5
_FEWEST_CLAIMS = 10


def tune_facts(
    ontology: Graph | FileName,
    facts: Any,
    gold: Any,
    *,
    aim: Aim = "f1",
    known: Any = None,
    log_odds: bool = False,
    mapping: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    base: str | None = None,
    imports: Sequence[FileName] = (),
) -> Tuned:
    """Learn from some gold how to score a model's facts, so that the decoded graph is best.

    Args:
        ontology: a graph, or the path of an ontology.
        facts: the model's candidates, in any form that `decode_facts` takes.
        gold: the right facts, likewise. With a column `holds` of 1 and 0, a fact that it does not list is unknown,
            and otherwise that is false. Samples, or without samples subjects, that it never has are not used.
        aim: the best "f1", or the best "probabilities".
        known: trusted facts.
        log_odds: the confidences are log-odds or logits, and not probabilities.
        mapping: the class or property for each other name that the facts use.
        columns: the titles of the columns, in the candidates and the gold, where they are not the usual ones.
        base: what a plain name is put after to make its IRI.
        imports: files or folders with what the ontology imports.

    Raises:
        InputError: if a file cannot be read, or the gold is too little or is about other things.
    """
    decoder = open_facts(ontology, facts, known, log_odds, mapping, columns, base, imports)
    graph = decoder.schema.graph
    gold_table = read_facts(gold, columns=columns)
    if (gold_table.sample is None) != (decoder.tables[0].sample is None):
        raise InputError(
            f"Only one of {decoder.tables[0].name} and {gold_table.name} has samples. Give both, or neither."
        )
    given = decoder.tables[0]
    is_used = _in_samples_of(given, gold_table)
    if is_used.any() and not is_used.all():  # the search decodes many times, so spare it the samples without gold
        decoder = FactDecoder(graph, given.take(is_used), decoder.known, mapping=mapping, base=base)
    gold_decoder = FactDecoder(graph, gold_table, mapping=mapping, base=base, for_check=True)
    lined_up, are_samples = _gold_atoms(decoder, gold_decoder)
    complete = closed_upward(lined_up)
    closed, remarks = _sparing_unlabelled(complete, decoder)
    answers = closed.answers

    is_complete = not np.isnan(closed.unlisted).all()
    omitted = _never_listed(decoder, closed) if is_complete else []
    task = TuningTask(
        gold=closed,
        noun="samples" if are_samples else "entities",
        decode=_DevFacts(decoder, answers, omitted).decode,
        weights=dict(soft_constraints(decoder.problem.theory, decoder.problem.columns)),
        is_open=is_complete,
    )
    tuned = TuningSearch(task, aim).run()
    tuned.omitted = omitted
    tuned.data_properties = sorted(each.name for each in answers.predicates if decoder.schema.takes_literals(each))

    def broken_axioms(seconds: float) -> list[str]:
        violations = violations_of(gold_decoder, TimedSolver(decoder.backend, seconds))
        return [violation.axiom for violation in violations if violation.source is not None]

    finish(tuned, closed, decoder.problem.columns.text, broken_axioms)

    unused = np.count_nonzero(np.isnan(closed.labels(answers.atoms)) & np.isfinite(answers.scores))
    unused += np.count_nonzero(~is_used)
    foreign = fault_counts(gold_decoder.faults).total()
    counted = {
        "Answers that the gold does not judge, or that were not needed": unused,
        "Gold facts that do not fit the ontology, and were not counted": foreign,
        "Facts that the hierarchy adds to the gold": complete.atoms.size - lined_up.atoms.size,
    }
    tuned.report.notes += [f"{what}: {count:,}." for what, count in counted.items() if count]
    tuned.report.notes += remarks
    return tuned


def _sparing_unlabelled(gold: GoldAtoms, decoder: FactDecoder) -> tuple[GoldAtoms, list[str]]:
    """Deal with the predicates that the model often claims and the gold never has. Return the gold, and notes.

    If the model's scores are sure of them, nobody has labelled them, and their answers are unknown. Without scores
    they are more likely an extractor's habit, and stay false.
    """
    answers = gold.answers
    predicates = answers.atoms.predicate
    size = len(answers.predicates)
    is_claim = (gold.labels(answers.atoms) == 0) & (answers.scores > 0) & np.isfinite(answers.scores)
    is_claim &= ~marks(gold.atoms.predicate, size)[predicates]
    is_claimed = np.bincount(predicates[is_claim], minlength=size) >= _FEWEST_CLAIMS
    is_unlabelled = np.bincount(predicates[is_claim & ~answers.is_unscored], minlength=size) >= _FEWEST_CLAIMS
    notes = []
    for marked, verdict in ((is_unlabelled, "unknown"), (is_claimed & ~is_unlabelled, "false")):
        names = [str(decoder.problem.speller(each)) for each in compress(answers.predicates, marked)]
        if names:
            notes.append(f"The gold never has {listed(names)}. The model often does, and that was taken as {verdict}.")
    unknown = answers.atoms.take(is_unlabelled[predicates])
    values = np.append(gold.values, np.full(unknown.size, np.nan))
    return replace(gold, atoms=gold.atoms.followed_by(unknown), values=values), notes


def _in_samples_of(facts: FactTable, gold: FactTable) -> Bools:
    """Mark the lines whose sample the gold has. Without samples, that is all."""
    if facts.sample is None or gold.sample is None:
        return np.ones(len(facts), bool)
    names = set(gold.sample.values)
    return np.array([name in names for name in facts.sample.values], bool)[facts.sample.codes]


def _never_listed(decoder: FactDecoder, gold: GoldAtoms) -> list[str]:
    """Return what a gold is plainly not about: a kind that it lacks, and what it often implies but never lists."""
    answers = gold.answers
    is_right = (gold.labels(answers.atoms) == 1) | (answers.scores == np.inf)
    facts = RescoredFacts(decoder, answers, RescoredAtoms(answers.atoms, np.where(is_right, 1.0, -0.01)))
    true = facts.solve(DecodingChoices(), [], TimedSolver(decoder.backend, SECONDS_A_DECODING)).true
    problem = decoder.problem
    counts = np.bincount(true & problem.keys.low_mask, minlength=len(problem.keys.predicates))
    implied = compress(problem.keys.predicates, problem.is_named & (counts >= _FEWEST_IMPLIED))
    in_gold = {answers.predicates[number] for number in np.unique(gold.atoms.predicate).tolist()}
    kinds = list(compress(KINDS, np.isnan(gold.unlisted)))
    return kinds + sorted(predicate.name for predicate in implied if predicate not in in_gold)


def _gold_atoms(decoder: FactDecoder, gold_decoder: FactDecoder) -> tuple[GoldAtoms, bool]:
    """Return the gold over the candidates' rows and some more, and whether its groups are samples."""
    own = answers_of(gold_decoder)
    answers = answers_of(decoder).knowing(own.predicates)
    rows, answers = _matched_rows(answers, decoder, gold_decoder)
    row_of = np.append(rows, NO_ROW)
    numbers = np.array([answers.numbers[predicate] for predicate in own.predicates], np.int64)
    atoms = AtomList(numbers[own.atoms.predicate], row_of[own.atoms.subject], row_of[own.atoms.object])
    _, firsts = np.unique(answers.keys(atoms), return_index=True)

    # A gold with `holds` says what is false. Any other lists all that is true, of the kinds that it has.
    is_partial = not np.isnan(gold_decoder.tables[0].holds).all()
    has_kind = marks(atoms.kind, len(KINDS))
    unlisted = np.where(has_kind & (not is_partial), 0.0, np.nan)
    is_judged = marks(atoms.subject, len(answers.row_sample))  # to be named as an object is not to be described
    if answers.has_samples:
        is_judged = np.isin(answers.row_sample, answers.row_sample[rows])
    groups, are_samples = held_out_groups(answers.row_sample, is_judged, answers.atoms.subject)
    values = (own.scores[firsts] > 0).astype(float)
    return GoldAtoms(answers, atoms.take(firsts), values, unlisted, groups), are_samples


def _matched_rows(answers: ModelAnswers, decoder: FactDecoder, gold_decoder: FactDecoder) -> tuple[Ints, ModelAnswers]:
    """Return the candidates' row for each of the gold's, and the answers with a row for each that they lacked.

    A name is matched as it is spelt if it can be, and otherwise without its case and its spacing.
    """

    def described(source: FactDecoder) -> list[tuple[Any, Any]]:
        pairs = zip(source.problem.row_sample.tolist(), source.problem.row_node.tolist(), strict=True)
        return [(source.samples.values[sample], source.binder.nodes[node]) for sample, node in pairs]

    exact = {identity: row for row, identity in enumerate(described(decoder))}
    loose = {(sample, node_name(node)): row for (sample, node), row in reversed(exact.items())}
    sample_numbers = {name: number for number, name in enumerate(decoder.samples.values)}
    row_sample = answers.row_sample.tolist()
    row_names = list(answers.row_names or ())
    rows = []
    for sample, node in described(gold_decoder):
        name = node_name(node)
        row = exact.get((sample, node), loose.setdefault((sample, name), len(row_sample)))
        if row == len(row_sample):
            row_sample.append(sample_numbers.setdefault(sample, len(sample_numbers)))
            row_names.append(name)
        rows.append(row)
    return np.array(rows, np.int64), replace(answers, row_sample=np.array(row_sample, np.int64), row_names=row_names)


class _DevFacts:
    """Decodes the candidates under each trial's scores."""

    def __init__(self, decoder: FactDecoder, answers: ModelAnswers, omitted: list[str]) -> None:
        self._decoder = decoder
        self._answers = answers
        self._omitted = omitted
        self._latest: tuple[RescoredAtoms, RescoredFacts] | None = None  # many trials differ only in their choices

    def decode(self, rescored: RescoredAtoms, choices: DecodingChoices, _: Rescorer | None) -> tuple[AtomList, float]:
        """Return the facts that these scores would give, over the candidates' predicates and rows, and the gap."""
        if self._latest is None or self._latest[0] is not rescored:
            self._latest = (rescored, RescoredFacts(self._decoder, self._answers, rescored))
        facts = self._latest[1]
        solution = facts.solve(choices, self._omitted, TimedSolver(self._decoder.backend, SECONDS_A_DECODING))
        true = solution.true

        problem = facts.decoder.problem
        keys = problem.keys
        numbers = np.array([self._answers.numbers.get(predicate, -1) for predicate in keys.predicates], np.int64)
        is_link = np.array([predicate.arity == 2 for predicate in keys.predicates], bool)[true & keys.low_mask]
        atoms = AtomList(numbers[true & keys.low_mask], keys.row(true, 0), np.where(is_link, keys.row(true, 1), NO_ROW))
        is_hidden = are_omitted(problem, self._omitted)[true & keys.low_mask] & ~contains(problem.atoms, true)
        return atoms.take((atoms.predicate >= 0) & problem.is_named[true & keys.low_mask] & ~is_hidden), solution.gap
