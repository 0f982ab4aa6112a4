import pytest
import torch
from torch import nn

from regr import Concept, Program, load_ontology, write_report
from regr.sensor import LabelSensor, ModuleLearner, ReaderSensor
from tests.report.programs import data_of, plain
from tests.shacl.random_shapes import PREFIXES

SHAPES = """
:PersonShape sh:targetClass :Person ; sh:not [ sh:class :Company ] ;
  sh:property [ sh:path :worksFor ; sh:class :Company ; sh:minCount 1 ; sh:maxCount 1 ] .
"""
GOLD = {"words": ["Ada", "Acme", "Bolt"], "tags": ["P", "C", "C"], "links": [(0, 1, "W")]}
SCORES = {"Person": [3, -5, 1], "Company": [1, 2, 2], "worksFor": {(0, 1): -1, (0, 2): -2}}


def declared(folder, **settings):
    """A program whose scores the samples give."""
    (folder / "shapes.ttl").write_text(PREFIXES + SHAPES)
    graph = load_ontology(folder / "shapes.ttl")
    sentence, word, pair = map(Concept, ("sentence", "word", "pair"))
    sentence.contains(word)
    pair.has_a(word, word)
    word["text"] = ReaderSensor("words")
    for name, kind, key in (("Person", word, "tags"), ("Company", word, "tags"), ("worksFor", pair, "links")):
        graph[name].is_a(kind)
        kind[name] = ReaderSensor(name, default=-9.0)
        graph[name]["label"] = ModuleLearner(nn.PReLU(init=1.0), kind[name])
        graph[name]["label"] = LabelSensor(key, name[0].upper())
    return Program(graph, learning_rate=0, weight_decay=0, epochs=1, progress=False, **settings)


@pytest.mark.parametrize("objective", ["independent", "constraints", "likelihood"])
def test_a_program_trains_and_predicts_under_shapes(tmp_path, objective):
    program = declared(tmp_path, objective=objective)
    program.fit([GOLD | SCORES])
    assert all(torch.as_tensor(loss).isfinite() for loss in program.loss([GOLD | SCORES]).values())
    [prediction] = program.predict([GOLD | SCORES])
    assert [str(fact).split()[0] for fact in prediction.entities] == ["Person(Ada)", "Company(Acme)", "Company(Bolt)"]
    [link] = prediction.relations
    assert link.texts == ("Ada", "Acme")
    assert "PersonShape: worksFor minCount 1" in str(prediction.why(link))


def test_gold_labels_are_checked_against_shapes(tmp_path):
    [violation] = declared(tmp_path).check([GOLD, GOLD | {"links": []}])
    assert (violation.sample, violation.axiom) == (1, "PersonShape: worksFor minCount 1")


def test_a_saved_model_and_the_report_keep_the_shapes(tmp_path):
    program = declared(tmp_path)
    program.fit([GOLD | SCORES])
    program.save(tmp_path / "model")
    again = declared(tmp_path)
    again.load(tmp_path / "model")
    assert len(again.predict([SCORES | GOLD])[0].relations) == 1
    write_report(program, [GOLD | SCORES], output=tmp_path / "report.html")
    record = data_of((tmp_path / "report.html").read_text())["graph"]
    assert "PersonShape: worksFor minCount 1" in [plain(record, source) for source in record["sources"]]
