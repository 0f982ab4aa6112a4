import os
import shutil
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest
import torch

from regr import Program
from regr.data import JsonLines
from regr.errors import DeclarationError, InputError
from regr.program import ModelError, TrainingError
from regr.sensor import LabelSensor


def confidences(program, samples):
    return [prediction.confidence("people") for prediction in program.predict(samples)]


def test_training_learns(tagger, sentences):
    program = tagger()
    history = program.fit(sentences, epochs=40, batch_size=4)
    evaluation = program.evaluate(sentences)
    assert history[-1].loss < history[0].loss / 10
    assert (evaluation.f1, evaluation.measures) == (1, {"sentence['tense'] accuracy": 1})


def test_a_seed_fixes_the_result_and_leaves_the_callers_generator_alone(tagger, sentences):
    results = []
    for seed in (1, 1, 2):
        torch.rand(len(results) + 1)
        before, program = torch.get_rng_state(), tagger()
        program.fit(sentences, seed=seed, epochs=1)
        assert torch.equal(before, torch.get_rng_state())
        results.append(confidences(program, sentences))
    assert results[0] == results[1] != results[2]


def test_predictions_are_the_same_with_the_gold_removed_or_wrong(tagger, sentences):
    program = tagger()
    program.fit(sentences)
    bare = [{"words": sample["words"], "heads": sample["heads"]} for sample in sentences]
    wrong = [sample | {"tags": ["?"], "links": [(7, 7)], "tense": 0} for sample in sentences]
    results = [
        [(str(p), p.confidence("works"), p.labelled()) for p in program.predict(s)] for s in (sentences, bare, wrong)
    ]
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("saving", [False, True])
def test_early_stopping_ends_with_the_best_epoch(pets, echo, tmp_path, saving):
    thing, _, dog, _ = pets
    echo(dog["label"], thing, "score")
    dog["label"] = LabelSensor("gold")
    program, dev = Program(thing, progress=False, epochs=50, patience=2), [{"gold": []}]
    history = program.fit([{"gold": "dog"}], dev, out=tmp_path if saving else None)
    assert [epoch.best for epoch in history] == [True, False, False]
    assert program.evaluate(dev).loss == history[0].dev_loss < history[-1].dev_loss
    if not saving:
        program.save(tmp_path)
    assert Program(thing).load(tmp_path).history == history


def test_a_run_killed_at_any_write_loads_and_resumes_to_the_same_end(tagger, sentences, tmp_path, monkeypatch):
    """The folder is copied at each change to it, which is what a kill at that moment would leave."""
    folder, moments, numbers = tmp_path / "run", [], count()

    def watched(function):
        def call(*arguments, **keywords):
            moments.append(shutil.copytree(folder, tmp_path / f"moment{next(numbers)}"))
            return function(*arguments, **keywords)

        return call

    program = tagger()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched(Path.replace))
        patch.setattr(Path, "unlink", watched(Path.unlink))
        program.fit(sentences, sentences, epochs=2, out=folder)
    written = [(moment / "model.json").exists() for moment in moments]
    assert len(moments) > 10 and written == sorted(written) and written[-1]
    for moment in moments:
        resumed = tagger()
        if (moment / "model.json").exists():
            resumed.load(moment)
            resumed = tagger()
        resumed.fit(sentences, sentences, epochs=2, out=moment, resume=True)
        assert confidences(resumed, sentences) == confidences(program, sentences)


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0.0, 0.013, 0.029, 0.047, 0.071, 0.11])
def test_a_killed_process_leaves_a_model(tagger, sentences, tmp_path, delay):
    JsonLines().write(tmp_path / "data.jsonl", sentences)
    script, out = Path(__file__).with_name("tagger.py"), tmp_path / "run"
    arguments = ["train", script, "--train", tmp_path / "data.jsonl", "--out", out, "--epochs", "100000"]
    command = [sys.executable, "-c", "from regr.cli import main; main()", *arguments]
    with subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1"}) as process:
        while not (out / "checkpoint" / "model.json").exists() and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.2 + delay)
        process.kill()
    for folder in (out, out / "checkpoint"):
        assert len(tagger().load(folder).predict(sentences)) == 4


def test_a_model_is_replaced_only_on_request(tagger, sentences, tmp_path):
    out = tmp_path / "run"
    tagger().fit(sentences, out=out, epochs=1)
    with pytest.raises(ModelError, match="already holds a model"):
        tagger().fit(sentences, out=out)
    with pytest.raises(ModelError, match="had samples = 4, but this one has 3"):
        tagger().fit(sentences[:3], out=out, resume=True)
    with pytest.raises(InputError, match="unknown label"):
        tagger().fit([sentences[0] | {"tags": ["X", "", ""]}], out=out, overwrite=True)
    assert len(tagger().fit(sentences, out=out, epochs=2, resume=True)) == 2
    assert len(tagger().fit(sentences, out=out, epochs=1, overwrite=True)) == 1


def test_partial_fit_goes_on_learning(tagger, sentences):
    program = tagger()
    losses = [program.partial_fit(sentences) for _ in range(8)]
    assert losses[-1] < losses[0] / 2


def test_a_gradient_that_is_not_finite_never_reaches_the_weights(pets, echo):
    thing, _, dog, _ = pets
    echo(dog["label"], thing, "score")
    dog["label"] = LabelSensor("gold")
    program = Program(thing, losses={dog: lambda score, gold: score.sqrt()}, progress=False)
    with pytest.raises(TrainingError, match="gradient is not finite"):
        program.fit([{"gold": "dog"}])
    assert program.query(dog["label"], [{}]) == [0]


def test_another_optimizer(pets, echo):
    thing, _, dog, _ = pets
    echo(dog["label"], thing, "score")
    dog["label"] = LabelSensor("gold")
    program = Program(thing, optimizer=torch.optim.SGD, learning_rate=2)
    program.partial_fit([{"gold": "dog"}])
    assert program.query(dog["label"], [{}]) == [1]  # the gradient at 0 is -1/2


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"epoch": 3}, "no setting 'epoch'. Did you mean 'epochs'"), ({"batch_size": 0}, "batch_size must be a whole")],
)
def test_bad_settings_are_named(tagger, sentences, settings, message):
    with pytest.raises(DeclarationError, match=message):
        tagger().fit(sentences, **settings)


def test_data_without_any_pair_is_named(tagger):
    with pytest.raises(InputError, match=r"pair\['code'\] has nothing to learn from.*no rows of pair"):
        tagger().fit([{"words": ["Ada"], "heads": [0], "tags": ["P"], "links": [], "tense": "past"}])
