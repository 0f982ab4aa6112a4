"""Random programs are saved, and loaded without their script. They then declare, predict and explain the same."""

import numpy as np
import pytest
import torch

import regr
from regr import Concept, Program
from regr.sensor import (
    CandidateSensor,
    ConcatSensor,
    DenseLearner,
    DistanceSensor,
    EmbedderLearner,
    FunctionSensor,
    LabelSensor,
    LogisticRegressionLearner,
    PoolSensor,
    ReaderSensor,
    RNNLearner,
    ScaleSensor,
    WindowSensor,
    shape_pieces,
    word_pieces,
    word_shape,
)
from tests.support.blueprints import all_said, blueprint_file
from tests.support.worlds import random_case

WORDS = ["Ada", "joins", "Acme", "in", "Ulm 2"]


def choose(rng, *options):
    return options[rng.integers(len(options))]


def random_features(rng, sentence, word):
    """Assign a few layers of sensors, and return the last."""
    word["text"] = ReaderSensor("words")
    word["v"] = ReaderSensor("v", default=1.0, dtype=choose(rng, None, torch.float32))
    word["changed"] = FunctionSensor(choose(rng, str.lower, word_shape, str), word["text"])
    pieces = choose(rng, str.split, word_pieces, shape_pieces)
    word["0"] = EmbedderLearner("words", int(rng.integers(2, 5)), word["changed"], pieces=pieces, min_count=1)
    word["scaled"] = ScaleSensor(word["v"], noise=rng.random())
    for depth in range(3):
        below = word[str(depth)]
        sentence[f"pooled {depth}"] = PoolSensor(below, choose(rng, "mean", "max"))
        word[str(depth + 1)] = choose(
            rng,
            DenseLearner(below, word["scaled"], size=3, dropout=rng.random() / 2),
            RNNLearner(below, hidden=2),
            WindowSensor(3, below),
            ConcatSensor(below, sentence[f"pooled {depth}"]),
        )
    return word["3"]


def random_program(rng):
    case = random_case(rng, formulas=True)
    sentence, word, pair = map(Concept, ("sentence", "word", "pair"))
    sentence.contains(word)
    for concept in case.concepts:
        concept.is_a(word)
    del case.concepts[0].properties["v"]  # the words have it
    features = random_features(rng, sentence, word)
    for concept in case.concepts:
        concept["label"] = LabelSensor("kinds", complete=bool(rng.random() < 0.8))
        concept["label"] = LogisticRegressionLearner(features, threshold=choose(rng, 0.5, 0.3))
    if case.relations:
        pair.has_a(word, word)
        pair["candidates"] = CandidateSensor(repeats=bool(rng.random() < 0.5))
        pair["distance"] = DistanceSensor()
    for relation in case.relations:
        relation.is_a(pair)
        relation["label"] = LabelSensor("links")
        relation["label"] = LogisticRegressionLearner(features, pair["distance"])
    if rng.random() < 0.5:
        word.one_of("tag", ["a", "b", "c"])
        word["tag"] = LabelSensor("tags")
        word["tag"] = LogisticRegressionLearner(features)
    weights = {case.concepts[0]: rng.random()}
    return case, Program(sentence, weights=weights, epochs=1, batch_size=int(rng.integers(1, 5)), progress=False)


def random_sample(rng, case):
    return {
        "words": rng.choice(WORDS, case.size).tolist(),
        "v": rng.integers(0, 3, case.size).astype(float).tolist(),
        "kinds": [[each.name for each in case.concepts if rng.random() < 0.5] for _ in range(case.size)],
        "links": [(0, 1, each.name) for each in case.relations if rng.random() < 0.5],
        "tags": rng.choice(["a", "b", "c"], case.size).tolist(),
    }


def outcome(program, samples):
    """Random constraints may contradict each other on some sample. Both programs must then say the same."""
    try:
        return all_said(program, samples)
    except regr.ContradictionError as error:
        return str(error)


def trained_program(seed):
    """Draw programs until the constraints of one can be kept."""
    rng = np.random.default_rng(seed)
    while True:
        case, program = random_program(rng)
        samples = [random_sample(rng, case) for _ in range(4)]
        try:
            program.fit(samples)
        except regr.ContradictionError:
            continue
        return program, samples


@pytest.mark.parametrize("seed", range(8))
def test_a_random_program_comes_back(seed, tmp_path):
    program, samples = trained_program(seed)
    program.save(tmp_path / "first")
    loaded = regr.load(tmp_path / "first")
    assert loaded.graph == program.graph
    assert (loaded.settings, loaded.history) == (program.settings, program.history)
    assert outcome(loaded, samples[:2]) == outcome(program, samples[:2])
    assert list(loaded.loss(samples).values()) == list(program.loss(samples).values())

    loaded.save(tmp_path / "second")
    assert blueprint_file(tmp_path / "second").read_text() == blueprint_file(tmp_path / "first").read_text()
