"""Several processes do what one does."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
import torch
from typer.testing import CliRunner

from regr.cli import app
from regr.errors import InputError
from regr.program import load_script
from regr.program.model.storage import read_model
from regr.program.training.processes import ProcessGroup

SCRIPT = Path(__file__).with_name("two_heads.py")
STACKED = Path(__file__).with_name("stacked.py")
IN_EACH_PROCESS = """
import pytest, sys, torch
from regr.cli import app
from regr.program import load_script
from regr.program.errors import TeamError
from regr.program.training.processes import ProcessGroup

script, stacked, data, folder = sys.argv[1:]
rank = ProcessGroup.launched().rank
program = load_script(script, seed=rank)  # other first weights in each process
program.fit(data, dev=data, objective="constraints", out=f"{folder}/constraints")
with pytest.raises(TeamError, match="Process 0 has samples = 13, but process 1 has 12"):
    program.fit(list(program.read(data))[rank:])
torch.save(program.model.state().states["basket[price]"].arrays, f"{folder}/{rank}.pt")
load_script(stacked).fit(data, out=f"{folder}/stacked")
app(["train", script, "--train", data, "--out", f"{folder}/independent"], standalone_mode=False)

from regr import StopTraining
steps = []
def stop(step):
    steps.append(step)
    if step.number == 6:
        raise StopTraining
assert len(load_script(script).fit(data, on_step=stop, progress=False)) == 2
assert len(steps) == (0 if rank else 6)
if rank == 0:
    torch.save([[step.loss, step.gradient_norm] for step in steps], f"{folder}/steps.pt")

def fail(step):
    if step.number == 6:
        raise LookupError("pruned")
def fail_unpicklably(epoch):
    raise LookupError(lambda: None)
pruned = load_script(script)
with pytest.raises(LookupError, match="pruned"):
    pruned.fit(data, data, on_step=None if rank else fail, progress=False)
torch.save(dict(pruned.state_dict()), f"{folder}/pruned{rank}.pt")
with pytest.raises(TeamError if rank else LookupError):
    pruned.fit(data, on_epoch=fail_unpicklably, progress=False)

torch.distributed.barrier()
options = ["--model", f"{folder}/independent", "--output", f"{folder}/out.jsonl"]
app(["predict", script, data, *options], standalone_mode=False)
torch.distributed.destroy_process_group()
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Thirteen samples, so that one batch has a single one and a process is left without."""
    random, path = Random(0), tmp_path_factory.mktemp("data") / "baskets.jsonl"
    samples = []
    for number in range(13):
        sizes = [random.gauss(0, 1) for _ in range(number % 3)]
        kinds = [["fruit", "tool"] if size > -0.5 else "fruit" for size in sizes]  # which the constraint loss resists
        kind = {"class": "heavy" if number > 6 else []}
        samples.append(
            kind | {"sizes": sizes, "kinds": kinds, "weight": [number / 5], "price": None if number % 6 else 0.5}
        )
    path.write_text("\n".join(map(json.dumps, samples)))
    return path


@pytest.fixture(scope="module")
def by_two(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    (folder / "each.py").write_text(IN_EACH_PROCESS)
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    done = subprocess.run(
        [*launcher, folder / "each.py", SCRIPT, STACKED, data, folder], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    assert done.stderr.count("epoch 1 ") == 2  # once for each training
    return folder


def regr(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("objective", ["independent", "constraints"])
def test_two_processes_learn_what_one_does(by_two, data, objective, tmp_path):
    dev = data if objective == "constraints" else None
    history = load_script(SCRIPT).fit(data, dev, objective=objective, out=tmp_path)
    alone, together = (read_model(folder / "checkpoint") for folder in (tmp_path, by_two / objective))
    for name, state in alone.states.items():
        torch.testing.assert_close(together.states[name].arrays, state.arrays)
    losses = [epoch.loss for epoch in load_script(SCRIPT).load(by_two / objective).history]
    assert losses == pytest.approx([epoch.loss for epoch in history], rel=1e-5)
    if objective == "constraints":
        multipliers = alone.optimizer.values["multipliers"]
        assert max(multipliers.values()) > 0.1
        assert together.optimizer.values["multipliers"] == pytest.approx(multipliers, rel=1e-5)


def test_each_process_refits_a_learner_without_gradients(by_two, data):
    alone, together = load_script(STACKED).fit(data), load_script(STACKED).load(by_two / "stacked").history
    assert [epoch.loss for epoch in together] == pytest.approx([epoch.loss for epoch in alone], rel=1e-5)


def test_a_callback_sees_the_steps_of_one_process_and_what_it_raises_reaches_both(by_two, data):
    steps = []
    load_script(SCRIPT).fit(data, on_step=steps.append)
    for together, alone in zip(torch.load(by_two / "steps.pt"), steps[:6], strict=True):
        assert together == pytest.approx([alone.loss, alone.gradient_norm], rel=1e-4)
    torch.testing.assert_close(torch.load(by_two / "pruned0.pt"), torch.load(by_two / "pruned1.pt"), rtol=0, atol=0)


def test_each_process_ends_with_the_saved_model(by_two):
    saved = read_model(by_two / "constraints").states["basket[price]"].arrays
    for rank in range(2):
        torch.testing.assert_close(torch.load(by_two / f"{rank}.pt"), saved, rtol=0, atol=0)


def test_the_launchers_shards_make_up_the_output(by_two, data, tmp_path):
    regr("predict", SCRIPT, data, "--model", by_two / "independent", "--output", tmp_path / "all.jsonl")
    shards = [(by_two / f"out.{part}-of-2.jsonl").read_text() for part in (1, 2)]
    assert all(shards) and "".join(shards) == (tmp_path / "all.jsonl").read_text()


def test_shards_number_their_samples_as_the_whole_does(by_two, data, tmp_path):
    command = ["predict", SCRIPT, data, "--model", by_two / "independent", "--output", tmp_path / "out.csv"]
    for shard in ([], *(["--shard", f"{part}/3"] for part in (1, 2, 3))):
        regr(*command, *shard)
    rows = [row for shard in sorted(tmp_path.glob("out.*-of-3.csv")) for row in shard.read_text().splitlines()[1:]]
    assert rows and rows == (tmp_path / "out.csv").read_text().splitlines()[1:]
    with pytest.raises(InputError, match="not '0/3'"):
        regr(*command, "--shard", "0/3")
    with pytest.raises(InputError, match="is a folder"):
        regr(*command[:-1], ".", "--shard", "1/3")


def test_when_one_process_fails_the_other_says_so(by_two, data):
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "PMI_SIZE": "2"}
    command = [sys.executable, "-c", "from regr.cli import main; main()", "train", SCRIPT, "--train", data]
    command += ["--out", by_two / "independent"]
    processes = [
        subprocess.Popen(command, env=os.environ | place | {"PMI_RANK": rank}, stderr=subprocess.PIPE, text=True)
        for rank in "01"
    ]
    try:
        first, second = (process.communicate(timeout=120)[1] for process in processes)
    finally:
        for process in processes:
            process.kill()
    assert "already holds a model" in first and "TeamError: The processes lost touch" in second
    assert "Traceback" not in first + second and [process.returncode for process in processes] == [1, 1]


@pytest.mark.parametrize(
    ("given", "team"),
    [
        ({"LOCAL_RANK": "-1"}, ProcessGroup()),
        ({"MASTER_ADDR": "127.0.0.1"}, ProcessGroup()),
        ({"MASTER_ADDR": "127.0.0.1", "RANK": "1", "WORLD_SIZE": "3"}, ProcessGroup(1, 3)),
        ({"MASTER_ADDR": "127.0.0.1", "OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2"}, ProcessGroup(1, 2)),
    ],
)
def test_a_process_finds_its_place(given, team, monkeypatch):
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    assert ProcessGroup.launched() == team


@pytest.mark.parametrize(("count", "size", "unit"), [(0, 2, 4), (3, 5, 4), (13, 2, 4), (100, 7, 1)])
def test_every_sample_is_in_one_shard(count, size, unit):
    assert [number for rank in range(size) for number in ProcessGroup(rank, size).shard(count, unit)] == list(
        range(count)
    )
