"""`Program.write` replaces no file that the program reads."""

import pytest

from regr import InputError
from regr.data import JsonLines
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
