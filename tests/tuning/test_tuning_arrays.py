import pickle
from itertools import combinations, compress

import numpy as np
import pytest
import torch
from pandas import DataFrame, read_csv
from scipy.special import expit
from torch import nn

import regr
from regr import Concept, Decoder, Graph, InputError, Program
from regr.sensor import LabelSensor, ModuleLearner, ReaderSensor
from regr.tables import decode_table, tune_table

NAMES = ["animal", "dog", "barks"]


def pets():
    animal, dog, barks = map(Concept, NAMES)
    dog.is_a(animal)
    return Graph(animal, barks)


def rows(count, seed):
    """Dogs bark, which the ontology does not say. The scores are too low, and those of `barks` say little."""
    random = np.random.default_rng(seed)
    animal = random.random(count) < 0.6
    dog = animal & (random.random(count) < 0.5)
    gold = np.column_stack((animal, dog, dog))
    return random.normal(gold * [3, 4, 0.5] - 4), gold


def f1(labels, gold):
    return 2 * (labels & gold).sum() / (labels.sum() + gold.sum())


@pytest.fixture(scope="module")
def decoder():
    plain = Decoder(pets(), NAMES)
    scores, gold = rows(300, 0)
    return Decoder(pets(), NAMES, tuned=plain.tune(scores, gold=gold))


def test_tuned_labels_are_consistent_and_better_than_any_threshold(decoder):
    scores, gold = rows(2000, 1)
    labels = pickle.loads(pickle.dumps(decoder))(scores).labels
    assert not decoder.check(labels)
    assert not decoder.tuned.report.notes
    assert f1(labels, gold) > max(f1(scores > cut, gold) for cut in np.linspace(-6, 0, 61)) + 0.08


def test_rows_without_gold_change_nothing(decoder):
    scores, gold = rows(300, 0)
    unknown = np.full((500, 3), np.nan)
    tuned = decoder.tune(np.vstack((rows(500, 5)[0], scores)), gold=np.vstack((unknown, gold)))
    assert tuned == decoder.tuned


def test_a_gold_of_ticks_and_blanks_is_refused(decoder):
    scores, gold = rows(300, 0)
    with pytest.raises(regr.TooLittleGoldError, match="Write 0"):
        decoder.tune(scores, gold=np.where(gold, 1, np.nan))


def test_why_names_the_mined_rule(decoder):
    text = str(decoder.why("barks", 0, [[-1.0, 0.5, -3.8]]))
    assert "barks(0) holds" in text
    assert "of the learner's 0.02" in text
    assert "by dog(0) and [mined: dog SubClassOf barks (" in text


def test_infinite_scores_and_no_opinion_stay(decoder):
    assert decoder([[-np.inf, 5, -4], [-9, np.inf, -np.inf]]).labels[:, 1].tolist() == [False, True]
    assert not decoder(np.zeros((1, 3))).labels.any()


def test_probabilities_become_calibrated():
    plain = Decoder(pets(), NAMES)
    scores, gold = rows(500, 0)
    decoder = plain.with_tuning(plain.tune(scores, gold=gold, aim="probabilities"))
    scores, gold = rows(3000, 1)
    found = decoder.nearest(expit(scores)).probabilities

    def calibration_error(probabilities):
        bins = (probabilities.ravel() * 10).astype(int)
        return np.abs(np.bincount(bins, (probabilities - gold).ravel())).sum() / gold.size

    assert calibration_error(found) < 0.02 < 0.2 < calibration_error(expit(scores))
    with pytest.raises(InputError, match="nearest"):
        decoder.marginals(scores)


def test_calibrated_scores_with_nothing_to_learn_lose_nothing():
    random = np.random.default_rng(0)
    scores = random.normal(-1, 2, (6300, 3))
    gold = random.random(scores.shape) < expit(scores)
    plain = Decoder(Graph(*map(Concept, NAMES)), NAMES)
    tuned = plain.tune(scores[:300], gold=gold[:300])
    assert not tuned.rules
    best = max(f1(scores[300:] > cut, gold[300:]) for cut in np.linspace(-2, 1, 31))
    assert f1(plain.with_tuning(tuned)(scores[300:]).labels, gold[300:]) > best - 0.015


def test_a_soft_weight_is_recovered_by_its_likelihood():
    from regr.inference.probability.soft_weights import likeliest_weights
    from regr.inference.reading import as_scores, read_batch

    first, second = Concept("first"), Concept("second")
    graph = Graph(first, second)
    [x] = regr.variables("x")
    graph.require(first(x) >> second(x), weight=0.2)
    random = np.random.default_rng(0)
    scores = random.normal(size=(1500, 2))
    worlds = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    merits = scores @ worlds.T - [0, 0, 1.5, 0]
    gold = worlds[(merits + random.gumbel(size=merits.shape)).argmax(axis=1)]
    planner = Decoder(graph).planner
    free, fixed = (read_batch(planner.columns, each, None, None, None, {}) for each in (scores, as_scores(gold, "")))
    assert likeliest_weights(planner, free, fixed, np.array([0.2])) == pytest.approx([1.5], abs=0.25)
    assert "the soft constraints' weights" in str(Decoder(graph).tune(scores[:200], gold=gold[:200]))


def test_trials_that_run_out_of_time_are_reported(monkeypatch):
    random = np.random.default_rng(0)
    graph = Graph()
    concepts = [Concept(f"c{number}", graph=graph) for number in range(40)]
    for first, second in combinations(concepts, 2):
        if random.random() < 0.2:  # tangled exclusions take a search
            first.not_a(second)
    gold = np.eye(40)
    monkeypatch.setattr("regr.inference.tuning.SECONDS_A_DECODING", 0)
    tuned = Decoder(graph, concepts).tune(random.normal(gold + 2, 0.3), gold=gold)
    assert "trials were stopped" in str(tuned.report)


def test_tables_give_what_arrays_do(decoder, tmp_path):
    scores, gold = rows(300, 0)
    DataFrame(scores, columns=NAMES).rename_axis("id").to_csv(tmp_path / "dev.csv")
    lists = [";".join(np.array(NAMES)[own]) or "[]" for own in gold]
    DataFrame({"labels": lists}).rename_axis("id")[::-1].to_csv(tmp_path / "lists.csv")
    DataFrame(gold.astype(int), columns=NAMES).rename_axis("id")[::-1].to_csv(tmp_path / "gold.csv")
    for name in ("gold.csv", "lists.csv"):
        tuned = tune_table(pets(), tmp_path / "dev.csv", tmp_path / name, log_odds=True)
        decode_table(pets(), tmp_path / "dev.csv", tmp_path / "out.csv", log_odds=True, tuned=tuned)
        assert (read_csv(tmp_path / "out.csv")[NAMES].to_numpy() == decoder(scores).labels).all()


def test_pairs_are_tuned_from_tables(tmp_path):
    graph = Graph(Concept("person"), Concept("weds", relation=True))
    random = np.random.default_rng(0)
    pairs = [(row, row ^ 1, row % 4 < 2) for row in range(400)]
    DataFrame({"id": range(400), "person": 0.9}).to_csv(tmp_path / "rows.csv", index=False)
    DataFrame({"id": range(400), "person": 1}).to_csv(tmp_path / "gold.csv", index=False)
    scored = [(first, second, expit(random.normal(2 * weds - 3))) for first, second, weds in pairs]
    DataFrame(scored, columns=["subject", "object", "weds"]).to_csv(tmp_path / "pairs.csv", index=False)
    true = [(first, second, "weds") for first, second, weds in pairs if weds]
    DataFrame(true, columns=["subject", "object", "relation"]).to_csv(tmp_path / "true.csv", index=False)
    files = (tmp_path / "rows.csv", tmp_path / "gold.csv")
    tuned = tune_table(graph, *files, pairs=tmp_path / "pairs.csv", gold_pairs=tmp_path / "true.csv")
    assert tuned.report.expected > tuned.report.threshold + 0.02
    assert "Symmetric: weds" in [rule.text for rule in tuned.rules or tuned.mined]


def timid_program():
    pet = Concept("pet")
    pet["scores"] = ReaderSensor("scores")
    for column, name in enumerate(NAMES):
        concept = Concept(name)
        concept.is_a(pet)
        picking = nn.Linear(3, 1, bias=False)
        picking.weight.data = torch.eye(3)[column : column + 1]
        concept["label"] = LabelSensor("labels", name)
        concept["label"] = ModuleLearner(picking, pet["scores"])
    return Program(pet, learning_rate=0, weight_decay=0, epochs=1, progress=False)


def samples(count, seed):
    scores, gold = rows(count, seed)
    return [
        {"scores": own, "labels": list(compress(NAMES, true))}
        for own, true in zip(scores.tolist(), gold.tolist(), strict=True)
    ]


def test_fit_does_not_tune_on_a_skewed_dev_set():
    program = timid_program()
    program.fit(samples(100, 0), [sample for sample in samples(200, 1) if "dog" in sample["labels"]])
    assert program.tuned is None


def test_fit_tunes_on_dev_saves_that_and_drops_it_when_training_goes_on(tmp_path):
    program = timid_program()
    program.fit(samples(20, 0), samples(200, 1), out=tmp_path)
    test = samples(300, 2)
    reached = program.evaluate(test).f1
    assert reached > 0.8
    assert timid_program().load(tmp_path).evaluate(test).f1 == reached
    assert "tuning made" in str(program.predict(test[:1])[0].why("barks"))
    program.partial_fit(samples(20, 0))
    assert program.tuned is None
    program.fit(samples(20, 0), samples(200, 1), tune=False)
    assert program.evaluate(test).f1 < 0.6


def test_tuning_is_dropped_if_it_lowers_the_users_measure():
    def precision(dev):
        return dev.decoded.entities.precision

    program = timid_program()
    [epoch] = program.fit(samples(20, 0), samples(200, 1), measure=precision)
    assert program.tuned is None
    program.fit(samples(20, 0), samples(200, 1), measure="macro_f1")
    assert program.tuned is not None
    assert precision(program.evaluate(samples(200, 1))) < epoch.dev_score
