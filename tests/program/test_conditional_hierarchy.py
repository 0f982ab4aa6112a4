from itertools import product

import numpy as np
import pytest
import torch
from scipy.special import expit

from regr import Concept, Program
from regr.sensor import HierarchicalLearner, LabelSensor, ReaderSensor

PARENTS = {"a": "", "b": "a", "c": "a", "d": "bc", "e": "db"}
HEADS = [0.5, -1.0, 2.0, -0.5, -0.3]


def diamond(heads=HEADS, *, complete=True, exclusive=False):
    row = Concept("row")
    row["x"] = ReaderSensor("x")
    classes = {name: Concept(name, graph=row.graph) for name in PARENTS}
    learner = HierarchicalLearner(row["x"])
    for name, concept in classes.items():
        concept.is_a(*(classes[parent] for parent in PARENTS[name]))
        concept["label"] = LabelSensor("kind", complete=complete)
        concept["label"] = learner
    if exclusive:
        classes["b"].not_a(classes["c"])
    program = Program(row, objective="likelihood", epochs=1, progress=False)
    program.fit([{"x": 0.0, "kind": "b"}])
    learner.module.get_parameter("1.bias").data.copy_(torch.tensor(heads))
    return classes, program


def trees():
    """Yield, for each way to keep one parent of each class, the outputs with their probabilities.

    Each class tosses a coin. It holds if the coin is heads and its parent holds.
    """
    for kept in product(*(parents or [None] for parents in PARENTS.values())):
        outputs = []
        for coins in product([False, True], repeat=len(HEADS)):
            true = {None}
            for name, parent, coin in zip(PARENTS, kept, coins, strict=True):
                if coin and parent in true:
                    true.add(name)
            outputs.append((true - {None}, np.prod(np.where(coins, expit(HEADS), 1 - expit(HEADS)))))
        yield outputs


def mean_log_probability(labels):
    def agrees(true):
        return all((name in true) == holds for name, holds in labels.items())

    return np.mean([np.log(sum(share for true, share in outputs if agrees(true))) for outputs in trees()])


def test_probabilities_are_the_geometric_mean_over_the_trees():
    classes, program = diamond()
    [prediction] = program.predict([{"x": 0.0}])
    expected = {concept: np.exp(mean_log_probability({name: True})) for name, concept in classes.items()}
    assert prediction.probabilities() == pytest.approx(expected)
    assert prediction.method == "averaged"


def test_no_class_is_likelier_than_its_rarest_parent():
    classes, program = diamond([0, -5, 5, 5, 5])
    found = program.predict([{"x": 0.0}])[0].probabilities()
    assert found[classes["e"]] <= found[classes["d"]] == found[classes["b"]] == pytest.approx(expit(-5) / 2)


@pytest.mark.parametrize("true", ["", "ab", "abc", "abcd", "abcde"])
def test_the_likelihood_of_complete_labels(true):
    _, program = diamond()
    expected = -mean_log_probability({name: name in true for name in PARENTS})
    assert program.loss([{"x": 0.0, "kind": list(true)}])["likelihood"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "labels", [{"a": True, "b": True}, {"a": True, "b": True, "c": False}, {"a": False, "e": False}]
)
def test_the_likelihood_of_partial_labels(labels):
    _, program = diamond(complete=False)
    expected = -mean_log_probability(labels)
    assert program.loss([{"x": 0.0, "kind": labels}])["likelihood"] == pytest.approx(expected, abs=1e-5)


def test_a_denial_under_an_unknown_parent_still_teaches():
    classes, program = diamond(complete=False)
    samples = [{"x": 0.0, "kind": {"b": False}}]
    before = program.predict(samples)[0].probabilities()
    program.fit(samples, learning_rate=0.5, weight_decay=0)
    after = program.predict(samples)[0].probabilities()
    assert after[classes["a"]] < before[classes["a"]]


def test_any_other_constraint_is_kept_too():
    classes, program = diamond(exclusive=True)
    assert program.predict([{"x": 0.0}])[0].probabilities()[classes["d"]] == 0
