"""The manual's examples for TensorBoard, MLflow and Optuna, where those are installed."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/watching.md").read_text(encoding="utf-8")


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    """Run the page's first example, and then the one under a library's name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")

    def run_example(library):
        pytest.importorskip(library.lower())
        names = {}
        for opening in ("```python\n", f"### {library}\n\n```py\n"):
            exec(re.search(f"{opening}(.*?)```", PAGE, re.DOTALL)[1], names)
        return names

    return run_example


def assert_curves(names, curve):
    """Compare what a tracker stored with the records of the same training. `curve` gives (number, value) pairs."""
    steps = []
    epochs = names["make_program"]().fit(names["train"], names["dev"], on_step=steps.append)
    assert dict(curve("step/loss")) == pytest.approx({step.number: step.loss for step in steps})
    assert dict(curve("dev/loss")) == pytest.approx({epoch.number: epoch.dev_loss for epoch in epochs})


def test_tensorboard_holds_the_curves(run_example):
    names = run_example("TensorBoard")
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator("runs/curves").Reload()
    assert_curves(names, lambda name: [(event.step, event.value) for event in events.Scalars(name)])


def test_mlflow_holds_the_curves(run_example):
    names = run_example("MLflow")
    client, run = names["mlflow"].MlflowClient(), names["mlflow"].last_active_run().info.run_id
    assert_curves(names, lambda name: [(point.step, point.value) for point in client.get_metric_history(run, name)])


def test_optuna_prunes_some_trials_early(run_example):
    trials = run_example("Optuna")["study"].trials
    assert {trial.state.name for trial in trials} == {"COMPLETE", "PRUNED"}
    assert min(len(trial.intermediate_values) for trial in trials) < 4
