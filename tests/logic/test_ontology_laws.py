"""Laws of the compiled form on random ontologies, against OWL's semantics and against HermiT."""

from itertools import combinations, product

import numpy as np
import pytest

from regr import Decoder
from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.functional import declare, ontology_text, write
from regr.inference import ContradictionError
from regr.logic.ontology import InconsistentOntologyError, Taxonomy
from regr.logic.ontology.coverage import coverage
from tests.owl.hermit import is_consistent, needs_hermit
from tests.owl.worlds import CLASSES, INDIVIDUALS, ROLES, Dice, World, graph_of


def accepts(graph, world, rows, **context):
    """Whether the decoder allows what the world says of these rows."""
    pairs = list(product(rows, repeat=2))
    labels = np.array([[row in world.members(named) for named in CLASSES] for row in rows])
    edges = np.array([[pair in world.pairs(role) for role in ROLES] for pair in pairs])
    places = np.array([[rows.index(row) for row in pair] for pair in pairs])
    try:
        Decoder(graph)(np.where(labels, np.inf, -np.inf), places, np.where(edges, np.inf, -np.inf), **context)
    except (ContradictionError, InconsistentOntologyError):
        return False
    return True


def true_axioms(dice, world, count):
    drawn = (dice.axiom() for _ in range(40 * count))
    return [axiom for _, axiom in zip(range(count), filter(world.satisfies, drawn), strict=False)]


@pytest.mark.parametrize("seed", range(150))
def test_any_part_of_a_model_is_allowed(seed):
    dice = Dice(seed)
    world = World(dice, dice.randrange(2, 6))
    graph = graph_of(true_axioms(dice, world, 14))
    rows = sorted(dice.sample(sorted(world.things), dice.randrange(1, min(len(world.things), 3) + 1)))
    named = {rows.index(thing): individual.iri for individual, thing in world.names.items() if thing in rows}
    assert accepts(graph, world, rows, individuals=named)


@pytest.mark.parametrize("seed", range(300))
def test_with_every_relation_closed_an_axiom_means_what_owl_says(seed):
    dice = Dice(seed)
    world, axiom = World(dice, 3), dice.axiom()
    graph = graph_of([axiom])
    graph.close(*graph.relations)
    world.names = dict(zip(INDIVIDUALS, dice.sample(range(3), 2), strict=True))
    named = {thing: individual.iri for individual, thing in world.names.items()}
    graph.add([ax.DifferentIndividuals(tuple(INDIVIDUALS))])
    assert accepts(graph, world, [0, 1, 2], individuals=named) == world.satisfies(axiom)


@pytest.mark.parametrize("seed", range(60))
def test_a_module_allows_what_the_whole_ontology_does(seed):
    dice = Dice(seed)
    dice.plain = True
    graph = graph_of([dice.axiom() for _ in range(8)])
    if not Taxonomy(graph).is_consistent:
        return
    few, everything = Decoder(graph, graph.concepts[:2], []), Decoder(graph)
    for labels in product([-np.inf, np.inf], repeat=2):
        verdicts = []
        for decoder, scores in ((few, labels), (everything, (*labels, 0, 0, 0))):
            try:
                verdicts.append(bool(decoder(np.array([scores]))))
            except ContradictionError:
                verdicts.append(False)
        assert verdicts[0] == verdicts[1]


def decoded_facts(graph, seed, sample):
    """Decode random scores for three rows, and return all that the output says, true and false, as axioms."""
    rng, pairs = np.random.default_rng([seed, sample]), list(product(range(3), repeat=2))
    out = Decoder(graph)(rng.normal(0, 1, (3, len(CLASSES))), np.array(pairs), rng.normal(-0.7, 1, (9, len(ROLES))))
    rows = [ex.Individual(f"urn:row:{sample}:{row}") for row in range(3)]
    facts = [ax.DifferentIndividuals(pair) for pair in combinations(rows, 2)]
    for (row, column), label in np.ndenumerate(out.labels):
        facts.append(ax.ClassAssertion(CLASSES[column] if label else ex.Not(CLASSES[column]), rows[row]))
    for (pair, column), label in np.ndenumerate(out.pair_labels):
        subject, target = (rows[row] for row in pairs[pair])
        linked = ex.HasValue(ROLES[column], target)
        facts.append(
            ax.PropertyAssertion(ROLES[column], subject, target)
            if label
            else ax.ClassAssertion(ex.Not(linked), subject)
        )
    return facts


def guaranteed_case(seed):
    """Return the enforced axioms of a random ontology, and a few outputs. None if it allows no output."""
    dice = Dice(seed)
    dice.plain = seed % 3 > 0
    graph = graph_of([dice.axiom() for _ in range(9)])
    judged = coverage(graph.axioms, Taxonomy(graph).reasoning)
    try:
        outputs = [decoded_facts(graph, seed, sample) for sample in range(4)]
    except (ContradictionError, InconsistentOntologyError):
        return None
    return [entry.axiom for entry in judged if entry.status == "enforced"], outputs


@needs_hermit
@pytest.mark.parametrize("seed", [*range(5), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(5, 200))])
def test_hermit_finds_outputs_consistent_with_the_enforced_axioms(seed, tmp_path):
    case = guaranteed_case(seed)
    if case is None:
        pytest.skip("this ontology allows no output")
    enforced, outputs = case

    def holds(facts):
        file = tmp_path / "case.ofn"
        file.write_text(ontology_text([*map(declare, CLASSES + ROLES), *map(write, enforced + facts)]))
        return is_consistent(file)

    assert holds([fact for facts in outputs for fact in facts]) or all(map(holds, outputs))
