"""A served model answers as `Program.predict` does, whatever else arrives."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep

import psutil
import pytest
from openapi_spec_validator import validate

import regr
from regr.data import Tabular
from regr.experts import EPLearner
from regr.program import load_script
from regr.sensor import DenseLearner, LabelSensor, ReaderSensor
from regr.serving import ServingLimits, model_app
from regr.serving.answering import Answerer
from regr.serving.messages import RawRequest
from regr.serving.model import ServedModel
from regr.serving.sources import ModelSource
from tests.support.serving import answer, client_of, validator

SCRIPT = '''
import os
from pathlib import Path

from regr import Concept, Program
from regr.sensor import *


def obey(order):
    """Go wrong as a sample says."""
    if order == "spin":
        Path(__file__).with_name("spinning").touch()
        sum(range(10**12))  # native code that holds the interpreter's lock
    if order == "grow":
        held = b"x" * 150_000_000
        sum(range(10**12))
    if order == "leak":
        os.leaked = b"x" * 60_000_000
    if order == "tell" and hasattr(os, "leaked"):
        raise ValueError
    if order == "crash":
        os._exit(1)
    if order == "read":
        open("/no/such/secret")
    if order == "raise":
        raise ValueError("see /no/such/secret")
    return 0.0


sentence, word, people, firm, pair, works = map(Concept, ("sentence", "word", "people", "firm", "pair", "works"))
sentence.contains(word)
pair.has_a(word, word)
works.is_a(pair)
works.has_a(people, firm)
people.not_a(firm)
sentence["order"] = ReaderSensor("order", default="")
sentence["obeyed"] = FunctionSensor(obey, sentence["order"])
word["text"] = ReaderSensor("words")
word["vector"] = EmbedderLearner("words", 4, word["text"])
for concept in (people, firm):
    concept.is_a(word)
    concept["label"] = LabelSensor("tags", concept.name)
    concept["label"] = LogisticRegressionLearner(word["vector"], sentence["obeyed"])
works["label"] = LabelSensor("links", "works")
works["label"] = LogisticRegressionLearner(word["vector"])
program = Program(word.graph, epochs=5, batch_size=4, learning_rate=0.2, progress=False)
'''
GOLD = {"words": ["Ada", "at", "Acme"], "tags": ["people", [], "firm"], "links": [(0, 2, "works")]}
SENTENCES = [["Ada", "at", "Acme"], ["Acme"], [], ["at", "Acme", "Ada", "Ada"], ["new", "words"]]
ADA = {"samples": [{"words": SENTENCES[0]}]}
LIMITS = ServingLimits(time_limit=0.5, max_length=50, max_memory=100, workers=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "script.py").write_text(SCRIPT)
    return folder


@pytest.fixture(scope="module")
def program(folder):
    program = load_script(folder / "script.py")
    program.fit([GOLD] * 64)
    program.save(folder / "model")
    return program


@pytest.fixture(scope="module")
def client(folder, program):
    with client_of(model_app(folder / "model", folder / "script.py", limits=LIMITS)) as client:
        yield client


def labels_of(program, words):
    [prediction] = program.predict([{"words": words}])
    labelled = json.loads(json.dumps(prediction.labelled()))
    return {"tags": labelled["tags"], "links": labelled["links"]}


def test_it_predicts_as_the_program_does(client, program):
    samples = [{"id": number, "words": words} for number, words in enumerate(SENTENCES)]
    answered = answer(client, "predict", {"samples": samples})
    assert (answered["status"], answered["gap"], answered["warnings"]) == ("optimal", 0, [])
    assert [each["id"] for each in answered["predictions"]] == list(range(len(SENTENCES)))
    assert [each["labels"] for each in answered["predictions"]] == [labels_of(program, words) for words in SENTENCES]
    facts = answered["predictions"][0]["facts"]
    assert [(fact["concept"], fact["texts"]) for fact in facts] == [
        ("people", ["Ada"]),
        ("firm", ["Acme"]),
        ("works", ["Ada", "Acme"]),
    ]
    assert answer(client, "predict", {"samples": []})["predictions"] == []


def test_it_explains_as_the_program_does(client, program):
    [prediction] = program.predict(ADA["samples"])
    question = {"sample": ADA["samples"][0], "concept": "works", "rows": ["Acme", 0]}
    [explanation] = answer(client, "why", question)["explanations"]
    assert explanation["text"] == str(prediction.why("works", "Acme", 0))
    assert (explanation["atom"], explanation["holds"]) == ("works(Acme, Ada)", False)
    assert "Did you mean 'works'" in answer(client, "why", question | {"concept": "work"}, 422)["message"]


def test_the_description_is_of_this_model(client):
    description = client.description
    validate(description)
    schemas = description["components"]["schemas"]
    assert set(schemas["Sample"]["properties"]) == {"id", "words", "order"}
    assert schemas["Sample"]["required"] == ["words"]
    assert set(schemas["Fact"]["properties"]["concept"]["enum"]) == {"people", "firm", "works"}
    for name in ("predict", "why"):
        [example] = description["paths"][f"/{name}"]["post"]["requestBody"]["content"]["application/json"][
            "examples"
        ].values()
        answer(client, name, example["value"])


def test_gold_is_not_read_and_a_misspelt_field_is_named(client):
    answered = answer(client, "predict", {"samples": [{"words": SENTENCES[0], "tags": 7, "ordre": "x"}]})
    assert answered["predictions"] == answer(client, "predict", ADA)["predictions"]
    assert answered["warnings"] == ["The model does not read 'ordre'. Did you mean 'order'?"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ([], 422, "The body: Input should be an object"),
        ({"sample": []}, 422, "sample is no field"),
        ({"samples": [{}]}, 422, "samples[0].words is missing"),
        ({"samples": [{"words": "Ada"}]}, 422, "samples[0].words: Input should be a valid array, not 'Ada'"),
        ({"samples": [{"words": ["a", {}]}]}, 422, "samples[0].words[1]: Input should be a text"),
        ({"samples": [{"words": ["a"] * 51}]}, 413, "at most 50 items"),
        (ADA | {"time_limit": 1}, 422, "time_limit: Input should be less than or equal to 0.5"),
    ],
)
def test_what_the_description_forbids_is_refused(client, body, status, cause):
    request = client.description["paths"]["/predict"]["post"]["requestBody"]
    assert not validator(client.description, request).is_valid(body)
    assert cause in answer(client, "predict", body, status)["message"]


@pytest.mark.parametrize(
    ("order", "status", "cause"),
    [("raise", 422, "samples[0]: ValueError"), ("read", 500, "log"), ("crash", 500, "log"), ("grow", 413, "100 MB")],
)
def test_a_failure_tells_nothing_of_the_server_and_is_survived(client, order, status, cause):
    message = answer(client, "predict", {"samples": [{"words": ["Ada"], "order": order}]}, status)["message"]
    assert cause in message
    assert "/" not in message
    answer(client, "predict", ADA)


def test_requests_in_one_job_are_answered_as_if_alone(program):
    answerer = Answerer(ServedModel(program, LIMITS).served())
    bodies = [{"samples": [{"words": words}] * count} for words in SENTENCES for count in (1, 2)]
    bodies[3:3] = [{"samples": [{"words": ["Ada"]}, {"words": ["Ada"], "order": "raise"}]}, {"samples": 7}]
    bodies[7:7] = [{"samples": [{"words": ["Ada"], "private": 1}]}, {"samples": []}]
    job = [RawRequest("predict", json.dumps(body).encode()) for body in bodies]

    def read(reply):
        return reply.status, json.loads(reply.body, parse_float=lambda text: pytest.approx(float(text), abs=1e-5))

    together = answerer.replies(job)
    assert [reply.status for reply in together].count(200) == len(job) - 2
    for request, reply in zip(job, together, strict=True):
        [alone] = answerer.replies([request])
        assert (reply.status, json.loads(reply.body)) == read(alone)


def test_an_expert_that_fails_on_one_request_is_still_asked_for_the_others():
    def by_name(name):
        if name.startswith("?"):
            raise ValueError("see /no/such/secret")
        return "dog"

    def in_doubt(name):
        return "dog" if name.startswith("?") else None

    thing, dog = regr.Concept("thing"), regr.Concept("dog")
    dog.is_a(thing)
    thing["name"] = ReaderSensor("name")
    dog["label"] = LabelSensor("kind")
    dog["label"] = EPLearner(thing["name"], experts=[by_name, in_doubt], method="vote")
    program = regr.Program(thing, progress=False)
    program.fit([{"name": f"Rex {number}", "kind": "dog"} for number in range(20)])
    answerer = Answerer(ServedModel(program, LIMITS).served())

    def replies(*requests):
        bodies = [{"samples": [{"name": name} for name in names]} for names in requests]
        job = [RawRequest("predict", json.dumps(body).encode()) for body in bodies]
        return [json.loads(reply.body) for reply in answerer.replies(job)]

    unreadable = [f"?{number}" for number in range(40)]
    [expected] = replies(["Fido"])
    assert expected["predictions"][0]["labels"] == {"kind": ["dog"]}
    failed, beside = replies(unreadable, ["Lassie"])
    replies(unreadable)
    [after] = replies(["Laika"])
    for reply in (beside, after):
        assert (reply["warnings"], reply["predictions"][0]["labels"]) == ([], {"kind": ["dog"]})
    assert failed["warnings"] == ["One of the model's experts failed, so this answer was made without it."]


def answered_from(folder, body):
    """Return the answer of a model that is served from its folder alone, and its sample's description."""
    answerer = Answerer(ModelSource(folder, None, ()).open(LIMITS))
    [reply] = answerer.replies([RawRequest("predict", json.dumps(body).encode())])
    return json.loads(reply.body), answerer.description()["components"]["schemas"]["Sample"]


def test_a_model_needs_no_script():
    folder = Path(__file__).parents[1] / "program" / "menu_v3"
    samples = [{"name": "Margherita", "toppings": ["tomato", "ham"]}]
    [prediction] = regr.load(folder).predict(samples)
    [answered] = answered_from(folder, {"samples": samples})[0]["predictions"]
    assert samples[0] | answered["labels"] == prediction.labelled()


def test_a_table_is_sent_by_its_columns_and_any_property_is_answered(tmp_path):
    item = regr.Concept("item")
    item["size"] = ReaderSensor("size")
    item["price"] = ReaderSensor("price")
    item["price"] = DenseLearner(item["size"], size=1)
    table = tmp_path / "items.csv"
    table.write_text("height,width,price\n1,2,3.5\n2,5,7.5\n")
    program = regr.Program(item.graph, Tabular(size=["height", "width"]), epochs=1, progress=False)
    program.fit(table, out=tmp_path / "model")
    samples = [{"height": 1, "width": 2}, {"height": 2, "width": 5.0}]
    answered, described = answered_from(tmp_path / "model", {"samples": samples})
    expected = [{"price": pytest.approx(each[item["price"]])} for each in program.predict(table)]
    assert [each["labels"] for each in answered["predictions"]] == expected
    assert described["required"] == ["height", "width"]
    assert expected[0] != answered["predictions"][1]["labels"]


def test_others_are_answered_while_one_request_cannot_be_interrupted(client, program, folder):
    with ThreadPoolExecutor(8) as threads:
        endless = {"samples": [{"words": ["Ada"], "order": "spin"}]}
        stuck = threads.submit(answer, client, "predict", endless, 422)
        while not (folder / "spinning").exists():
            sleep(0.01)
        others = list(threads.map(lambda words: answer(client, "predict", {"samples": [{"words": words}]}), SENTENCES))
        assert not stuck.done()
        assert stuck.result()["error"] == "TimeLimitError"
    assert [each["predictions"][0]["labels"] for each in others] == [labels_of(program, words) for words in SENTENCES]


def test_a_worker_that_has_grown_is_replaced(client):
    for order in ("leak", "tell"):
        answer(client, "predict", {"samples": [{"words": ["Ada"], "order": order}]})


def test_workers_that_are_killed_from_outside_are_replaced(client):
    answer(client, "predict", ADA)
    template = psutil.Process(client.app._dispatcher._pool._template.pid)
    workers = template.children()
    assert workers
    for worker in workers:
        worker.kill()
    psutil.wait_procs(workers)
    answer(client, "predict", ADA)


def test_a_model_of_numbered_tokens_takes_numbers(folder, tmp_path):
    program = load_script(folder / "script.py")
    program.fit([GOLD | {"words": [7, 8, 9]}] * 64, out=tmp_path)
    with client_of(model_app(tmp_path, folder / "script.py", limits=LIMITS)) as client:
        [prediction] = answer(client, "predict", {"samples": [{"words": [7.0, 8, 9]}]})["predictions"]
    assert prediction["labels"] == labels_of(program, [7, 8, 9])
