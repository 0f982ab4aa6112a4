"""A model's folder may come from anyone. It runs no code, reaches nothing unasked, and holds no secret."""

import inspect
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import regr
from regr import Concept, ModelError, Program
from regr.data import Format
from regr.experts import METHODS
from regr.program.blueprint.built_ins import CLASSES, FUNCTIONS
from regr.prompting import LanguageModelLearner, LocalModel, RemoteModel
from regr.sensor import ReaderSensor, Sensor
from regr.storage.arguments import Declared
from tests.prompting.test_language_learner import server  # noqa: F401
from tests.support.blueprints import all_said, blueprint_file, forge, forge_manifest, forge_text, holds_text

TEXT = {"property": ["pizza", "name"]}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("menu_v3"), tmp_path / "model")


def with_part(name, /, **arguments):
    return lambda blueprint: blueprint["parts"].update(extra={"class": name, "arguments": arguments})


def believer(model):
    thing, dog = Concept("thing"), Concept("dog")
    dog.is_a(thing)
    thing["name"] = ReaderSensor("name")
    dog["label"] = LanguageModelLearner(model, thing["name"])
    return Program(thing, progress=False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_part("Popen", args=["true"]), "names 'Popen', which is not built into"),
        (with_part("regr.sensor.ModuleLearner"), "not built into"),
        (with_part("FunctionSensor", function={"function": "eval"}), "names 'eval'"),
        (with_part("FunctionSensor", function={"function": "str.format"}), "names 'str.format'"),
        (with_part("ReaderSensor", key="a", default={"pickle": "..."}), "'pickle' is no kind of value"),
        (with_part("ReaderSensor", key="a", dtype={"dtype": "load"}), "lacks 'load'"),
        (with_part("ReaderSensor", key="a", default={"part": "extra"}), "lacks 'extra'"),
        (with_part("ReaderSensor", key="a", colour=1), "unexpected keyword argument 'colour'"),
        (with_part("EmbedderLearner", name="a", size=2, source=TEXT, vectors="v.txt"), "given vectors"),
        (with_part("Expert", function={"function": "len"}, name="a", cache="made.db"), "given cache"),
        (with_part("Rules", sources=["rules.swrl"]), "its rules are not within it"),
        (with_part("Parser", pipeline="this"), "it runs the spaCy pipeline 'this'"),
        (with_part("LocalModel", name="a/b"), "it loads the language model 'a/b'"),
        (with_part("LanguageModelLearner", model="../b", text=TEXT), "it loads the language model '../b'"),
        (lambda blueprint: blueprint.pop("graph"), "damaged.*lacks 'graph'"),
        (lambda blueprint: blueprint["assignments"].pop(), r"cannot be loaded|trained with another"),
        (lambda blueprint: blueprint["settings"].update(batch_size=0), "batch_size must be"),
        (lambda blueprint: blueprint["graph"]["axioms"].append({"SubClassOf": [1, 2]}), "SubClassOf cannot be made"),
    ],
)
def test_a_forged_blueprint_is_refused(folder, tmp_path, monkeypatch, change, message):
    monkeypatch.chdir(tmp_path)
    forge(folder, change)
    with pytest.raises(ModelError, match=message):
        regr.load(folder)
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: blueprint_file(folder).unlink(), r"damaged: blueprint-\w+.json is missing"),
        (lambda folder: blueprint_file(folder).write_text("{}"), "is cut short or changed"),
        (lambda folder: forge_text(folder, b"{"), "is damaged"),
        (lambda folder: forge_text(folder, b"[" * 100_000), "is damaged"),
    ],
)
def test_a_damaged_blueprint_is_named(folder, damage, message):
    damage(folder)
    with pytest.raises(ModelError, match=message):
        regr.load(folder)


def test_no_file_outside_the_folder_is_read(folder):
    outside = Path(shutil.move(blueprint_file(folder), folder.parent))
    forge_manifest(folder, lambda content: content["blueprint"].update(file=f"../{outside.name}"))
    with pytest.raises(ModelError, match="is missing"):
        regr.load(folder)


def test_an_address_and_a_variable_are_each_allowed_by_name(server, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("REGR_TEST_KEY", "a key for tests")
    model = RemoteModel(server.url, "m", headers={"Authorization": "Bearer ${REGR_TEST_KEY}"}, cache=tmp_path / "db")
    program = believer(model)
    program.save(tmp_path / "model")
    assert not holds_text(tmp_path / "model", "a key for tests")
    assert not holds_text(tmp_path / "model", str(tmp_path))

    for allow, refused in [
        ([], "sends data to .*\n.*sends the environment variable 'REGR_TEST_KEY'"),
        ([server.url], "sends the environment variable 'REGR_TEST_KEY'"),
        (["REGR_TEST_KEY", server.url[:-1]], f"sends data to '{server.url}'"),
    ]:
        with pytest.raises(ModelError, match=refused):
            regr.load(tmp_path / "model", allow=allow)
    assert not server.requests

    loaded = regr.load(tmp_path / "model", allow=[server.url, "REGR_TEST_KEY"])
    assert all_said(loaded, [{"name": "Rex"}]) == all_said(program, [{"name": "Rex"}])
    assert {key for _, key, _ in server.requests} == {"Bearer a key for tests"}


def test_where_a_redirect_may_lead_must_be_allowed_too(server, folder):  # noqa: F811
    forge(folder, with_part("HttpExpert", url=server.url, allow=f"{server.url}2"))
    with pytest.raises(ModelError, match=f"sends data to '{server.url}2'"):
        regr.load(folder, allow=server.url)


def test_a_part_cannot_hide_a_variable(server, folder, monkeypatch):  # noqa: F811
    monkeypatch.setenv("REGR_TEST_KEY", "a key for tests")
    hiding = {"class": "Passive", "arguments": {"agents": [["${REGR_TEST_KEY}"]]}}
    forge(folder, lambda blueprint: blueprint["parts"].update(hiding=hiding))
    forge(folder, with_part("HttpExpert", url=server.url, headers={"dict": [["X-Note", {"part": "hiding"}]]}))
    with pytest.raises(ModelError, match="sends the environment variable 'REGR_TEST_KEY'"):
        regr.load(folder, allow=server.url)


@pytest.mark.parametrize("given_as", [str, Path, LocalModel])
def test_a_language_models_folder_is_saved_without_its_path_and_may_move(tmp_path, given_as):
    here, there, other = (tmp_path / place / "tiny" for place in ("here", "there", "other"))
    for place in (here, there, other):
        place.mkdir(parents=True)
    believer(given_as(here)).save(tmp_path / "model")
    assert not holds_text(tmp_path / "model", str(tmp_path))
    with pytest.raises(ModelError, match=r"loads the language model '\.\.\./tiny'"):
        regr.load(tmp_path / "model", allow="tiny")
    with pytest.raises(ModelError, match="Allow one of them"):
        regr.load(tmp_path / "model", allow=[there, other])
    [learner] = regr.load(tmp_path / "model", allow=there).graph["dog"]["label"].assignments
    assert learner.model.expert.name == str(there)


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("", {"headers": {"X-Auth": "hunter22"}}),
        ("", {"headers": {"Authorization": "hunter22 ${REGR_TEST_KEY}"}}),
        ("", {"params": {"code": "hunter22"}}),
        ("", {"body": {"extra": {"api_key": "hunter22"}}}),
        ("", {"body": {"sources": [{"authentication": {"key": "hunter22"}}]}}),
        ("?code=hunter22", {}),
        ("/hunter22hunter22/v1", {}),
    ],
)
def test_what_may_be_a_secret_stays_in_the_script(server, tmp_path, monkeypatch, query, options):  # noqa: F811
    monkeypatch.setenv("REGR_TEST_KEY", "a key for tests")
    believer(RemoteModel(server.url + query, "m", **options)).save(tmp_path)
    assert not holds_text(tmp_path, "hunter22")
    with pytest.raises(ModelError, match=r"needs its script(.|\n)*may be a secret"):
        regr.load(tmp_path)


def descendants(base):
    return {kind for child in base.__subclasses__() for kind in (child, *descendants(child))}


def test_every_sensor_format_and_method_of_regr_is_listed():
    listed = set(map(CLASSES.named, CLASSES.homes))
    for package in ("regr.sensor", "regr.data", "regr.experts", "regr.rules", "regr.rules.swrl", "regr.prompting"):
        module = import_module(package)
        for name in module.__all__:
            getattr(module, name)  # some are imported on first use
    ours = {kind for kind in descendants(Sensor) | descendants(Format) if kind.__module__.startswith("regr.")}
    unlisted = {kind for kind in ours | set(METHODS.values()) if kind not in listed}
    bases = {kind for kind in unlisted if kind.__subclasses__() and descendants(kind) & ours}
    assert {kind.__name__ for kind in unlisted - bases} == {"ModuleLearner"}
    assert all(callable(FUNCTIONS.named(name)) for name in FUNCTIONS.homes)


def test_each_listed_class_that_takes_a_path_says_what_becomes_of_it():
    for name in CLASSES.homes:
        built_in = CLASSES.named(name)
        parameters = inspect.signature(built_in).parameters
        paths = {name for name, parameter in parameters.items() if "PathLike" in str(parameter.annotation)}
        if paths - set(getattr(built_in, "local_arguments", ())):
            guards = {"accesses", "from_arguments", "saved_arguments"} & vars(built_in).keys()
            assert issubclass(built_in, Declared), name
            assert guards, name
