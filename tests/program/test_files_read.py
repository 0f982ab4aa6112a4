"""`Program.write` replaces no file that the program reads."""

import pytest

from regr import Concept, InputError, Program, load_ontology
from regr.data import JsonLines
from regr.sensor import EmbedderLearner, LabelSensor, LogisticRegressionLearner, ReaderSensor
from tests.support.two_pets import SAMPLES, program


@pytest.fixture
def trained():
    trained = program(epochs=1)
    trained.fit(SAMPLES)
    return trained


@pytest.fixture
def data(tmp_path):
    JsonLines().write(tmp_path / "data.jsonl", SAMPLES)
    return tmp_path / "data.jsonl"


def assert_refused(trained, path, predictions):
    before = path.read_bytes()
    with pytest.raises(InputError, match="which this program reads"):
        trained.write(path, predictions)
    assert path.read_bytes() == before


@pytest.mark.parametrize("verb", ["predict", "stream"])
def test_the_input_is_kept_under_any_name(trained, data, verb):
    link = data.with_name("link.jsonl")
    link.symlink_to(data)
    assert_refused(trained, link, getattr(trained, verb)(data))
    trained.write(data, trained.predict(data)[:1], overwrite=True)
    assert len(data.read_text().splitlines()) == 1


def test_samples_that_were_read_elsewhere_keep_their_file(trained, data):
    assert_refused(trained, data, trained.stream([*SAMPLES * 3, *JsonLines().read(data)]))


def test_a_format_that_empties_the_file_first_is_stopped_before_that(trained, data):
    class Blunt(JsonLines):
        def write(self, path, samples):
            with path.open("w") as stream:
                stream.writelines(map(str, samples))

    trained.format = Blunt()
    assert_refused(trained, data, trained.stream(data))


def test_the_training_data_and_the_model_are_kept(data, tmp_path):
    trained = program(epochs=1)
    trained.fit(data, out=tmp_path)
    predictions = trained.predict(SAMPLES)
    for path in (data, tmp_path / "model.json", tmp_path / "checkpoint/model.json"):
        assert_refused(trained, path, predictions)
    assert_refused(program().load(tmp_path), tmp_path / "model.json", predictions)


def test_the_ontology_its_imports_and_the_word_vectors_are_kept(tmp_path):
    prefix = "@prefix owl: <http://www.w3.org/2002/07/owl#> . "
    (tmp_path / "base.ttl").write_text(prefix + "<http://e.org/base> a owl:Ontology . <http://e.org/dog> a owl:Class .")
    (tmp_path / "main.ttl").write_text(prefix + "<http://e.org/main> a owl:Ontology; owl:imports <http://e.org/base> .")
    (tmp_path / "vectors.txt").write_text("woof 1 0\n")
    dog, thing = load_ontology(tmp_path / "main.ttl")["dog"], Concept("thing")
    thing.graph.join(dog.graph)
    dog.is_a(thing)
    thing["text"] = ReaderSensor("text")
    thing["vector"] = EmbedderLearner("words", 2, thing["text"], vectors=tmp_path / "vectors.txt")
    dog["label"] = LabelSensor("kind")
    dog["label"] = LogisticRegressionLearner(thing["vector"])
    for name in ("main.ttl", "base.ttl", "vectors.txt"):
        assert_refused(Program(thing), tmp_path / name, [])


def test_the_script_is_kept(tagger, tmp_path):
    assert_refused(tagger(), tmp_path / "script.py", [])


def test_its_own_output_may_be_read_and_replaced_until_somebody_edits_it(trained, tmp_path):
    output = tmp_path / "out.jsonl"
    output.write_text("an earlier run's")
    trained.write(output, trained.predict(SAMPLES))
    trained.write(output, trained.predict(output)[:2])
    assert len(output.read_text().splitlines()) == 2
    output.write_text(output.read_text() + '{"x": [1, 1], "y": "dog"}\n')
    assert_refused(trained, output, trained.predict(output))
