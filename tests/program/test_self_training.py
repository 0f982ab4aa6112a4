"""Unlabelled samples teach through their decoded labels."""

import numpy as np
import pytest
import torch
from scipy.special import expit, logit

from regr import Concept, Program, RegrError
from regr.program.training.mixture import Mixture
from regr.program.training.processes import ProcessGroup
from regr.program.training.self_training import HeldShares, SelfTraining
from regr.sensor import EmbedderLearner, LabelSensor, LogisticRegressionLearner, ModuleLearner, ReaderSensor
from regr.sensor.batch import Batch


def pets(**settings):
    thing, dog, cat = map(Concept, ["thing", "dog", "cat"])
    thing["x"] = ReaderSensor("x")
    for concept in (dog, cat):
        concept.is_a(thing)
        concept["label"] = LabelSensor("kind")
        concept["label"] = LogisticRegressionLearner(thing["x"])
    dog.not_a(cat)
    return Program(thing, learning_rate=0.1, batch_size=8, progress=False, **settings)


# The labelled samples have only the first feature. The others show that the second goes with it.
LABELLED = [{"x": [1.0, 0], "kind": "dog"}, {"x": [-1.0, 0], "kind": "cat"}] * 4
UNLABELLED = [{"x": [1.0, -1]}, {"x": [-1.0, 1]}] * 24
UNSEEN = [{"x": [0.0, -3], "kind": "dog"}, {"x": [0.0, 3], "kind": "cat"}]


@pytest.mark.parametrize("objective", ["independent", "likelihood", "constraints"])
def test_a_feature_that_only_unlabelled_samples_have_is_learned(objective):
    alone, taught = pets(objective=objective, epochs=20), pets(objective=objective, epochs=20)
    alone.fit(LABELLED)
    taught.fit(LABELLED, unlabelled=UNLABELLED)
    assert alone.predict(UNSEEN)[0].confidence("dog") < 0.6
    assert taught.predict(UNSEEN)[0].confidence("dog") > 0.8
    assert taught.evaluate(UNSEEN).f1 == 1


def overlapping_pets(seed, dogs, cats):
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(["dog"] * dogs + ["cat"] * cats).tolist()
    return [{"x": [rng.normal(1 if kind == "dog" else -1)], "kind": kind} for kind in kinds]


def only_dogs(**settings):
    thing, dog = map(Concept, ["thing", "dog"])
    thing["x"] = ReaderSensor("x")
    dog.is_a(thing)
    dog["label"] = ReaderSensor("is dog")
    dog["label"] = LogisticRegressionLearner(thing["x"])
    return Program(thing, learning_rate=0.1, batch_size=8, progress=False, **settings)


@pytest.mark.parametrize(("make", "dogs"), [(pets, 360), (pets, 300), (only_dogs, 40)])
def test_the_shares_of_balanced_labels_are_not_forced_on_a_skewed_pool(make, dogs):
    labelled = [sample | {"is dog": sample["kind"] == "dog"} for sample in overlapping_pets(0, 20, 20)]
    unseen = overlapping_pets(2, dogs, 400 - dogs)
    is_dog = np.array([sample["kind"] == "dog" for sample in unseen])
    alone, taught = make(epochs=20), make(epochs=8)
    alone.fit(labelled)
    taught.fit(labelled, unlabelled=overlapping_pets(1, dogs, 400 - dogs))
    before, after = (
        np.mean([each["dog"] for each in program.predict(unseen)] == is_dog) for program in (alone, taught)
    )
    assert after > before - 0.015


def pets_by_softmax(**settings):
    thing = Concept("thing")
    thing["x"] = ReaderSensor("x")
    thing.one_of("kind", ["dog", "cat"])
    thing["kind"] = LabelSensor("kind")
    thing["kind"] = LogisticRegressionLearner(thing["x"])
    return Program(thing, learning_rate=0.1, batch_size=8, progress=False, **settings)


@pytest.mark.parametrize(("make", "target"), [(pets, "dog"), (pets_by_softmax, "kind")])
def test_a_doubtful_answer_stays_doubtful(make, target):
    """With means of 1 and -1 and a variance of 1, the log-odds of a dog are 2x."""
    program = make(epochs=8)
    program.fit(overlapping_pets(0, 20, 20), unlabelled=overlapping_pets(1, 200, 200))
    asked = program.graph["thing"]["kind"] if target == "kind" else target
    assert program.predict([{"x": [0.5]}])[0].confidence(asked) == pytest.approx(expit(1), abs=0.12)


def test_a_doubtful_label_is_taught_only_some_of_the_time():
    program = only_dogs(epochs=10)
    labelled = [sample | {"is dog": sample["kind"] == "dog"} for sample in overlapping_pets(0, 20, 20)]
    program.fit(labelled)
    doubtful = {"x": [0.5]}
    log_odds = logit(program.predict([doubtful])[0].confidence("dog"))
    teacher = SelfTraining(program.model, program.settings, [labelled], [doubtful], ProcessGroup())
    teacher.saved_shares = [[[0.0], [1.0], [0.0]]]  # any share, and no offset
    batch = Batch(program.model.plan, [doubtful] * 4000, training=True)
    torch.manual_seed(0)
    teacher.label(batch)
    [labels] = batch.pseudo_labels.values()
    assert 0.1 < labels.mean() < 0.9
    assert labels.mean().item() == pytest.approx(expit(log_odds / 0.6), abs=0.03)


def test_words_are_dropped_only_in_self_training():
    seen = []

    class Watcher(torch.nn.Linear):
        def forward(self, vectors):
            if self.training:
                seen.extend((vectors == 0).all(dim=1).tolist())
            return super().forward(vectors)

    thing, dog = map(Concept, ["thing", "dog"])
    thing["name"] = ReaderSensor("name")
    thing["vector"] = EmbedderLearner("names", 4, thing["name"])
    dog.is_a(thing)
    dog["label"] = ReaderSensor("is dog")
    dog["label"] = ModuleLearner(Watcher(4, 1), thing["vector"])
    program = Program(thing, epochs=2, progress=False)
    labelled = [{"name": "Rex", "is dog": True}, {"name": "Tom", "is dog": False}] * 100
    program.fit(labelled)
    assert seen and not any(seen)
    seen.clear()
    program.fit(labelled, unlabelled=labelled)
    assert np.mean(seen) == pytest.approx(0.25, abs=0.07)


def test_a_later_partial_fit_names_a_misspelt_label():
    program = pets()
    program.partial_fit(LABELLED)
    with pytest.raises(RegrError, match="'kind'"):
        program.partial_fit([{"x": [1.0, 0], "knid": "dog"}])


def test_their_own_labels_are_not_read():
    wrong = [sample | {"kind": "cat"} for sample in UNLABELLED]
    first, second = (pets(epochs=3).fit(LABELLED, unlabelled=more) for more in (UNLABELLED, wrong))
    assert [epoch.loss for epoch in first] == [epoch.loss for epoch in second]


def test_a_resumed_run_is_the_whole_run(tmp_path):
    noisy = [{"x": x} for x in np.random.default_rng(0).normal(0.5, 1, (64, 2)).tolist()]
    whole = pets(epochs=5).fit(LABELLED, unlabelled=noisy)

    def stop(epoch):
        if epoch.number == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pets(epochs=5).fit(LABELLED, unlabelled=noisy, out=tmp_path, progress=stop)
    resumed = pets(epochs=5).fit(LABELLED, unlabelled=noisy, out=tmp_path, resume=True)
    assert [epoch.loss for epoch in resumed] == [epoch.loss for epoch in whole]


def test_offsets_bring_each_share_within_its_bounds():
    scores = np.random.default_rng(0).normal([-2, 2, 0], 1, (2000, 3))
    shares = HeldShares(least=np.array([0.3, 0.1, 0.2]), most=np.array([0.3, 0.4, 0.9]), offsets=np.zeros(3))
    for _ in range(300):
        shares.adjust((scores + shares.offsets > 0).sum(axis=0), len(scores))
    quantiles = [np.quantile(scores[:, 0], 0.7), np.quantile(scores[:, 1], 0.6), 0]
    assert -shares.offsets == pytest.approx(quantiles, abs=0.02)


@pytest.mark.parametrize(("labelled", "unlabelled"), [(1, 1), (10, 1000), (1000, 10), (330, 2980), (33, 65)])
def test_an_epoch_has_room_for_every_sample(labelled, unlabelled):
    mixture = Mixture(labelled, unlabelled, batch_size=16, epochs=5)
    assert mixture.steps * 16 >= labelled
    assert mixture.steps * mixture.unlabelled_size >= unlabelled
    assert mixture.unlabelled_size <= 32


def test_bad_input_is_refused():
    with pytest.raises(RegrError, match="unlabelled data has no samples"):
        pets().fit(LABELLED, unlabelled=[])
    with pytest.raises(RegrError, match="True or False"):
        pets(self_training=0.5)
