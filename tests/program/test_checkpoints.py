"""A model's folder: one writer at a time, failed writes, and resuming."""

import errno
import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from regr.program import ModelError
from regr.program.inputs.fingerprints import key_digests
from regr.program.model.storage import VERSION
from regr.program.training.scoring import DevScorer
from regr.storage.files import OutputError
from tests.support.two_pets import SAMPLES, declare, program


def interrupt_after_two(epoch):
    if epoch.number == 2:
        raise KeyboardInterrupt


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_saves_at_the_same_time_leave_a_whole_model(tmp_path):
    trained = program()
    trained.fit(SAMPLES)
    with ThreadPoolExecutor(3) as pool:
        for _ in range(8):
            list(pool.map(trained.save, [tmp_path] * 3))
            assert program().load(tmp_path).history == trained.history
    assert len(list(tmp_path.glob("*.safetensors"))) == 1


def test_a_training_keeps_other_writers_out_until_it_ends(tmp_path):
    other, refusals = program(), []
    other.fit(SAMPLES)
    writers = [
        lambda: other.save(tmp_path),
        lambda: other.save(tmp_path / "checkpoint"),
        lambda: other.fit(SAMPLES, out=tmp_path, overwrite=True),
    ]

    def intrude(epoch):
        for write in writers:
            with pytest.raises(ModelError, match="is in use") as caught:
                write()
            refusals.append(caught.value)

    program().fit(SAMPLES, out=tmp_path, epochs=1, progress=intrude)
    assert len(refusals) == 3
    for write in writers:
        write()


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("writer", ["write_bytes", "write_text"])
def test_a_failed_save_leaves_the_folder_as_it_was(tmp_path, monkeypatch, writer, failure):
    trained = program()
    trained.fit(SAMPLES)
    trained.save(tmp_path)
    before = contents(tmp_path)

    def fail(*arguments, **keywords):
        raise failure

    monkeypatch.setattr(Path, writer, fail)
    with pytest.raises(OutputError if isinstance(failure, OSError) else KeyboardInterrupt):
        trained.save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train": [sample | {"y": "dog"} for sample in SAMPLES]}, "other training data: the values of 'y',"),
        ({"train": SAMPLES[::-1]}, "other training data: the values of 'x', 'y', or their order"),
        ({"dev": [{"x": [1.0, 0.5], "y": "dog"}]}, "other dev data: the values of 'x',"),
        ({"weight_decay": 0.5}, "had weight_decay = 0.01, but this one has 0.5"),
    ],
)
def test_resuming_on_other_data_or_settings_is_refused(tmp_path, change, message):
    arguments = {"train": SAMPLES, "dev": SAMPLES[:1], "out": tmp_path}
    program().fit(**arguments, epochs=1)
    with pytest.raises(ModelError, match=message):
        program().fit(**arguments | change, resume=True)
    assert len(program().fit(**arguments, resume=True)) == 4


def test_randomly_augmented_data_resumes_but_not_with_other_labels(tmp_path):
    class Augmented:
        def __init__(self, label):
            self.label = label

        def __len__(self):
            return 8

        def __getitem__(self, number):
            return {"x": [noise.random(), 0.0], "y": self.label}

    noise = random.Random(0)
    program().fit(Augmented("dog"), out=tmp_path, epochs=1)
    with pytest.raises(ModelError, match="the values of 'y',"):
        program().fit(Augmented("cat"), out=tmp_path, resume=True)
    assert len(program().fit(Augmented("dog"), out=tmp_path, resume=True)) == 4


def test_a_digest_follows_the_content_and_not_the_objects():
    def digests(number, words):
        arrays = {"tensor": torch.tensor([1.0, number]), "array": np.array([1, number]), "by pair": {(0, 1): number}}
        return key_digests([arrays | {"set": set(words), "function": lambda: None}])

    assert digests(2, [0, 8, 16]) == digests(2, [16, 8, 0])
    first, second = digests(2, [0]), digests(3, [1])
    assert [key for key in first if first[key] == second[key]] == ["function"]


class Convolution(nn.Module):
    def __init__(self):
        super().__init__()
        self.filters = nn.Conv2d(2, 4, 2).to(memory_format=torch.channels_last)
        self.head = nn.Linear(4, 2)

    def forward(self, x):
        return self.head(self.filters(x[:, :, None, None] * x.new_tensor([[1, 2], [3, 4]])).flatten(1))


class SparseEmbedding(nn.Embedding):
    def __init__(self):
        super().__init__(2, 2, sparse=True)

    def forward(self, x):
        return super().forward(x[:, 0].long())


class SparseBuffer(nn.Linear):
    def __init__(self):
        super().__init__(2, 2)
        self.register_buffer("adjacency", torch.rand(2, 2).triu().to_sparse())

    def forward(self, x):
        return super().forward(torch.sparse.mm(self.adjacency, x.T).T)


@pytest.mark.parametrize(
    ("build", "settings"),
    [
        (Convolution, {}),
        (Convolution, {"optimizer": torch.optim.AdamW}),  # which is not fused
        (lambda: Convolution().to(memory_format=torch.contiguous_format), {}),
        (SparseEmbedding, {"optimizer": torch.optim.SparseAdam, "clip": None}),
        (lambda: nn.Linear(2, 2).double(), {}),
        (SparseEmbedding, {"optimizer": torch.optim.SparseAdam, "clip": 0.1}),
        (SparseBuffer, {}),
        (lambda: nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)), {"batch_size": 5}),  # one sample is left over
    ],
)
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, build, settings):
    unbroken, first = declare(build, **settings)
    first.fit(SAMPLES)
    with pytest.raises(KeyboardInterrupt):
        declare(build, **settings)[1].fit(SAMPLES, out=tmp_path, progress=interrupt_after_two)
    resumed, second = declare(build, **settings)
    second.fit(SAMPLES, out=tmp_path, resume=True)
    assert all(map(torch.equal, unbroken.parameters(), resumed.parameters()))
    assert not all(map(torch.equal, unbroken.cpu().parameters(), declare(build)[0].parameters()))


def test_the_checkpoint_is_written_before_the_dev_data_is_decoded(tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DevScorer, "_decoded_in_time", interrupt)
        program().fit(SAMPLES, SAMPLES, out=tmp_path)
    assert len(program().load(tmp_path / "checkpoint").predict(SAMPLES)) == 16
    with pytest.raises(ModelError, match="Go on with --resume"):
        program().fit(SAMPLES, SAMPLES, out=tmp_path)
    resumed, unbroken = program().fit(SAMPLES, SAMPLES, out=tmp_path, resume=True), program().fit(SAMPLES, SAMPLES)
    assert [epoch.dev_loss for epoch in resumed] == [epoch.dev_loss for epoch in unbroken]


def test_a_checkpoint_of_format_1_resumes_and_becomes_the_newest(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("checkpoint_v1"), tmp_path / "run")
    resumed = program().fit(SAMPLES, out=folder, resume=True)
    assert [epoch.loss for epoch in resumed] == pytest.approx([epoch.loss for epoch in program().fit(SAMPLES)])
    assert json.loads((folder / "model.json").read_text())["version"] == VERSION


def test_a_function_as_progress_gets_each_epoch_and_nothing_is_printed(capsys):
    seen = []
    assert program().fit(SAMPLES, progress=seen.append) == seen
    assert len(seen) == 4
    assert capsys.readouterr().err == ""
