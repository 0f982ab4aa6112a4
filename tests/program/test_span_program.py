"""programs/emr_spans.py, with another ontology and a tiny encoder."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch

from regr.program import load_script
from regr.program.decoding import beliefs
from tests.support.device import fake_device

SCRIPT = Path(__file__).parents[2] / "programs" / "emr_spans.py"
ONTOLOGY = """Ontology: <http://example.org/drugs>
Class: Drug
Class: Effect  DisjointWith: Drug
ObjectProperty: Causes  Domain: Drug  Range: Effect
ObjectProperty: Near
"""


def record(text, drug, effect):
    entities = [{"type": name, "start": a, "end": b} for name, (a, b) in (("Drug", drug), ("Effect", effect))]
    entities.sort(key=lambda entity: entity["start"])
    head = int(drug > effect)
    return {
        "tokens": text.split(),
        "entities": entities,
        "relations": [{"type": "Causes", "head": head, "tail": 1 - head}],
    }


RECORDS = [record("a b h c", (0, 2), (3, 4)), record("c g a b h", (2, 4), (0, 1)), record("h d e f", (1, 2), (2, 4))]


@pytest.fixture
def program(bert, tmp_path, monkeypatch):
    (tmp_path / "drugs.omn").write_text(ONTOLOGY)
    (tmp_path / "data.json").write_text(json.dumps(RECORDS))
    monkeypatch.setenv("EMR_ONTOLOGY", str(tmp_path / "drugs.omn"))
    monkeypatch.setenv("EMR_ENCODER", str(bert))
    return load_script(SCRIPT)


def test_it_learns_spans_and_writes_them_back(program, tmp_path):
    program.fit(tmp_path / "data.json", epochs=80, learning_rate=0.005, progress=False)
    (tmp_path / "plain.json").write_text(json.dumps([{"tokens": own["tokens"]} for own in RECORDS]))
    predictions = program.predict(tmp_path / "plain.json")
    program.write(tmp_path / "out.json", predictions)
    assert json.loads((tmp_path / "out.json").read_text()) == RECORDS
    assert str(predictions[0]).startswith("a b h c\n") and "Causes(a b, c)" in str(predictions[0])
    assert set(program.evaluate(tmp_path / "data.json").measures.values()) == {1}


def test_eager_heads_give_no_overlap_and_no_loose_relation(program, tmp_path):
    program.fit(tmp_path / "data.json", epochs=1, progress=False)
    for name in ("Drug", "Causes"):
        torch.nn.init.constant_(
            program.model.plan.values[program.graph[name]["label"]][0].node.sensor.module[1].bias, 1
        )
    evaluation = program.evaluate(tmp_path / "data.json")
    assert evaluation.raw.violations > 0 == evaluation.decoded.violations
    for sample in (prediction.labelled() for prediction in program.predict(tmp_path / "data.json")):
        spans = [entity[:2] for entity in sample["entities"]]
        assert all(one[1] <= other[0] for one, other in combinations(spans, 2))
        assert sample["relations"] and all({link[:2], link[2:4]} <= set(spans) for link in sample["relations"])


def test_negligible_estimates_hardly_move_the_probabilities(program, tmp_path, monkeypatch):
    program.fit(tmp_path / "data.json", epochs=1, progress=False)
    head = program.model.plan.values[program.graph["Drug"]["label"]][0].node.sensor.module[1]
    head.weight.data.copy_(torch.randn(head.weight.shape, generator=torch.Generator().manual_seed(0)))
    head.bias.data.copy_(torch.tensor([0.0, -13.0]))
    found = []
    for negligible in (beliefs.NEGLIGIBLE, 0):
        monkeypatch.setattr(beliefs, "NEGLIGIBLE", negligible)
        (prediction,) = program.predict([{"tokens": list("abcdefgha")}])
        probabilities = prediction.probabilities()
        found.append(np.array([probabilities[program.graph[name]] for name in ("Drug", "Effect")]))
    assert np.count_nonzero(found[0]) < np.count_nonzero(found[1])
    assert found[0] == pytest.approx(found[1], abs=1e-4)


def test_spans_and_the_encoder_run_on_another_device(program, tmp_path):
    program.fit(tmp_path / "data.json", epochs=1, progress=False)
    expected = program.loss(tmp_path / "data.json")
    with fake_device() as device:
        program.model.plan.device = device
        assert program.loss(tmp_path / "data.json") == pytest.approx(expected, rel=1e-4)
