"""A served ontology answers as `decode_table` and `decode_facts` do, and refuses what is no sound request."""

import gzip
import json
import socket
from itertools import combinations, product
from math import log
from pathlib import Path

import numpy as np
import pytest
from openapi_spec_validator import validate
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

import regr
from regr.serving import ServingApp, ServingLimits, connections, ontology_app
from regr.serving.answering import Answerer
from regr.serving.messages import RawRequest
from regr.serving.sources import OntologySource
from tests.support.serving import answer, client_of
from tests.support.unforkable import ThreadedSource

ONTOLOGY = """
Ontology: <http://example.org/people>
Class: Person  DisjointWith: City
Class: City
Class: Author  SubClassOf: Person
ObjectProperty: bornIn  Domain: Person  Range: City  Characteristics: Functional
ObjectProperty: before  Characteristics: Transitive, Asymmetric
"""
TITLES = ("subject", "predicate", "object", "confidence")
TRIPLES = [("Ada", "bornIn", "London", 0.9), ("Ada", "bornIn", "Paris", 0.6), ("London", "type", "Person", 0.7)]
FACTS = [dict(zip(TITLES, triple, strict=True)) for triple in TRIPLES]
ROWS = {"rows": [{"id": 7, "Person": 0.4, "Author": 0.9, "City": 0.6}]}
TUNING = Path(__file__).parents[1] / "tuning" / "tuning_v1"
JSON = {"Content-Type": "application/json"}
LIMITS = ServingLimits(max_bytes=200_000, body_seconds=0.5)


@pytest.fixture(scope="module")
def ontology(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "people.omn"
    path.write_text(ONTOLOGY)
    return path


@pytest.fixture(scope="module")
def client(ontology):
    with client_of(ontology_app(ontology, limits=LIMITS, hosts=["Proxy.test"])) as client:
        yield client


def answerer_of(ontology, **options):
    """Return a function that answers a request in this process."""
    defaults = dict.fromkeys(OntologySource._fields[1:]) | {"softmax": (), "keep": (), "imports": ()}
    answerer = Answerer(OntologySource(ontology, **defaults | options).open(LIMITS))

    answerer.warm_up()

    def ask(body):
        [reply] = answerer.replies([RawRequest("decode", json.dumps(body).encode())])
        return json.loads(reply.body)

    return ask


def test_rows_get_the_best_labels_of_all_that_are_consistent(client):
    names = ("Person", "Author", "City")
    consistent = [(p, a, c) for p, a, c in product([False, True], repeat=3) if a <= p and not (p and c)]
    for seed in range(3):  # the later ones use the decoder that the first left
        rows = np.random.default_rng(seed).uniform(0.01, 0.99, (20, 3)).tolist()
        decoded = answer(client, "decode", {"rows": [dict(zip(names, row, strict=True)) for row in rows]})
        for row, labels in zip(rows, decoded["rows"], strict=True):
            scores = [log(p / (1 - p)) for p in row]
            assert tuple(labels.values()) == max(consistent, key=lambda values: np.dot(values, scores))


def test_pairs_and_their_reasons(client):
    rows = [{"id": "a", "Person": 0.9, "City": 0.1}, {"id": "b", "Person": 0.1, "City": 0.4}]
    table = {"rows": rows, "pairs": [{"subject": "a", "object": "b", "bornIn": 0.9}]}
    decoded = answer(client, "decode", table)
    assert decoded["rows"][1] == {"id": "b", "Person": False, "City": True}
    assert decoded["pairs"] == [{"subject": "a", "object": "b", "bornIn": True}]
    [explanation] = answer(client, "why", table | {"atom": "City(b)"})["explanations"]
    assert explanation["reason"]["axioms"] == ["bornIn Range City"]
    assert [given["atom"] for given in explanation["reason"]["given"]] == ["bornIn(a, b)"]
    assert explanation["loss"] == pytest.approx(log(9) + log(4 / 6), abs=1e-4)


def test_facts_and_their_reasons(client, ontology):
    decoded = answer(client, "decode", {"facts": FACTS})
    assert [fact["text"] for fact in decoded["facts"]] == list(map(str, regr.decode_facts(ontology, TRIPLES)))
    [fact] = answer(client, "why", {"facts": FACTS, "fact": ["Ada", "bornIn", "Paris"]})["facts"]
    assert (fact["outcome"], fact["axioms"], fact["given"]) == (
        "dropped",
        ["Functional: bornIn"],
        ["Ada bornIn London"],
    )

    known = [{"subject": "Ada", "predicate": "bornIn", "object": "Paris"}]
    assert answer(client, "decode", {"facts": FACTS, "known": known})["facts"][0]["outcome"] == "dropped"
    assert answer(client, "decode", {"facts": FACTS}) == decoded  # nothing is remembered


def test_an_answer_that_is_not_proven_best_says_so(client):
    rng = np.random.default_rng(0)
    pairs = [pair for first, second in combinations(range(12), 2) for pair in ((first, second), (second, first))]
    facts = [{"subject": a, "predicate": "before", "object": b, "confidence": rng.uniform(0.5, 1)} for a, b in pairs]
    decoded = answer(client, "decode", {"facts": facts, "time_limit": 0})
    assert decoded["status"] == "feasible"
    assert decoded["gap"] > 0
    held = {(fact["subject"], fact["object"]) for fact in decoded["facts"] if fact["holds"]}
    assert held
    assert all((a, d) in held and a != d for a, b in held for c, d in held if b == c)


def test_a_large_request_is_answered_aside(client):
    assert len(answer(client, "decode", {"rows": [{"Author": 0.9, "Person": 0.4}] * 3000})["rows"]) == 3000


def test_the_servers_known_facts_count_but_are_not_shown(ontology, tmp_path):
    known = tmp_path / "known.csv"
    known.write_text("subject,predicate,object\nAda,bornIn,Paris\nBob,bornIn,Rome\n")
    ask = answerer_of(ontology, known=known)
    decoded = ask({"facts": FACTS[:1]})
    assert [(fact["outcome"], fact["given"]) for fact in decoded["facts"]] == [("dropped", ["Ada bornIn Paris"])]
    assert "only on facts" in ask(ROWS)["warnings"][0]
    assert "known is no field" in ask({"facts": FACTS, "known": FACTS})["message"]


def test_facts_are_decoded_as_if_there_had_been_no_earlier_ones(ontology):
    ask = answerer_of(ontology)
    graph = regr.load_ontology(ontology)
    rng = np.random.default_rng(0)
    claims = [(a, name, b) for a, b in ("ab", "bc", "ca") for name in ("bornIn", "before", "sameAs")]
    claims += [(a, "type", name) for a in "ab" for name in ("City", "Author")]
    for _ in range(30):
        triples = [(*claims[number], rng.uniform(0.4, 1)) for number in rng.choice(len(claims), 4, replace=False)]
        decoded = ask({"facts": [dict(zip(TITLES, each, strict=True)) for each in triples]})
        assert [fact["text"] for fact in decoded["facts"]] == list(map(str, regr.decode_facts(graph, triples)))


def test_a_tuning_is_applied():
    iris = regr.Tuned.load(TUNING).predicates
    graph = regr.Graph(*(regr.Concept(f"r{number}", iri=iri, relation=True) for number, iri in enumerate(iris)))
    triples = [("a", "r0", "b", 0.3), ("b", "r1", "c", 0.3), ("a", "r0", "d", 0.6)]
    decoded = answerer_of(graph, tuned=TUNING)({"facts": [dict(zip(TITLES, each, strict=True)) for each in triples]})
    texts = [fact["text"] for fact in decoded["facts"]]
    assert texts == list(map(str, regr.decode_facts(graph, triples, tuned=TUNING)))
    assert texts != list(map(str, regr.decode_facts(graph, triples)))


def test_a_softmax_binds_only_tables_and_is_noted_each_time(ontology):
    ask = answerer_of(ontology, softmax=[["Person", "City", "O"]], log_odds=True)
    table = {"rows": [{"Person": -3, "City": -1, "O": -2}]}
    assert ask(table)["rows"] == [{"Person": False, "City": True, "O": False}]
    assert "'O' stands for none" in ask(table)["warnings"][0]


def test_the_description_is_of_this_ontology(client):
    validate(client.description)
    fields = client.description["components"]["schemas"]["DecodeRequest"]["properties"]
    assert set(fields["rows"]["items"]["properties"]) == {"id", "sample", "Person", "City", "Author"}
    assert set(fields["pairs"]["items"]["properties"]) == {"subject", "object", "bornIn", "before"}
    for name in ("decode", "why"):
        examples = client.description["paths"][f"/{name}"]["post"]["requestBody"]["content"]["application/json"]
        assert len(examples["examples"]) == 2
        for example in examples["examples"].values():
            answer(client, name, example["value"])


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("decode", {}, "nothing to decode"),
        ("decode", ROWS | {"facts": FACTS}, "Send one kind"),
        ("decode", {"rows": []}, "rows is empty"),
        ("decode", {"rows": "/etc/passwd"}, "rows: Input should be a valid array"),
        ("decode", {"rows": [{"Person": 0.5}, {"Person": 3}]}, "rows, record 2, under 'Person': '3' is no probability"),
        ("decode", {"rows": [{"Person": 0.5, "Autor": 0.5}]}, "no class 'Autor'"),
        ("decode", ROWS | {"pairs": [{"subject": 7, "object": 8, "bornIn": 0.5}]}, "has the id '8'"),
        ("decode", {"facts": [{"subject": "a", "predicate": "bornIn"}]}, "facts[0].object is missing"),
        ("decode", {"facts": [FACTS[0] | {"confidence": 2}]}, "facts, row 1: 2 is no probability"),
        ("decode", {"facts": [FACTS[0] | {"predicate": "diedIn"}]}, "diedIn"),
        ("why", ROWS, "Say what to explain"),
        ("why", ROWS | {"atom": "City(8)"}, "fits no row"),
        ("why", {"facts": FACTS, "fact": ["Ada", "bornIn", "Rome"]}, "no fact of the request"),
    ],
)
def test_bad_input_is_named(client, ontology, path, body, cause):
    message = answer(client, path, body, 422)["message"]
    assert cause in message
    assert str(ontology.parent) not in message


@pytest.mark.parametrize(
    ("content", "headers", "status", "cause"),
    [
        (b'{"rows": [', JSON, 400, "EOF while parsing"),
        (b"\xff\xfe", JSON, 400, "Invalid JSON"),
        (b'{"rows": [{"a":' + b"[" * 100_000, JSON, 400, "recursion limit"),
        (b" " * 200_001, JSON, 413, "200,000 bytes"),
        ([b" " * 50_000] * 5, JSON, 413, "200,000 bytes"),  # chunked
        (gzip.compress(b"{}", mtime=0), JSON | {"Content-Encoding": "gzip"}, 415, "Content-Encoding"),
        (json.dumps(ROWS), {"Content-Type": "text/plain"}, 415, "application/json"),  # as any web page may send it
        (json.dumps(ROWS), {}, 415, "application/json"),
        (json.dumps(ROWS), JSON | {"Host": "other.test"}, 421, "localhost"),
        (json.dumps(ROWS), JSON | {"Host": "localhost.other.test:80"}, 421, "localhost"),
    ],
    ids=lambda value: str(value) if isinstance(value, int) else "",
)
def test_what_is_no_sound_request_is_refused(client, content, headers, status, cause):
    response = client.post("decode", content=iter(content) if isinstance(content, list) else content, headers=headers)
    assert response.status_code == status
    assert cause in response.json()["message"]


def test_paths_and_hosts(client):
    for host in ("localhost:1", "[::1]:1", "proxy.test"):
        assert client.get("health", headers={"Host": host}).json() == {"status": "ok"}
    assert "/decode and /why" in client.post("predict").json()["message"]
    assert client.get("decode").headers["Allow"] == "POST"
    assert (
        "access-control-allow-origin" not in client.options("decode", headers={"Origin": "http://other.test"}).headers
    )
    assert client.post("decode?time_limit=1", json=ROWS).status_code == 422


def test_slow_and_endless_senders_are_cut_off(client, monkeypatch):
    def connection(sent):
        opened = socket.create_connection((client.base_url.host, client.base_url.port), timeout=30)
        opened.sendall(sent)
        return opened

    head = b"POST /decode HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with connection(head + b"Content-Length: 10\r\n\r\n{") as slow_body:
        answer(client, "decode", ROWS)
        assert slow_body.recv(12) == b"HTTP/1.1 408"
    with connection(head + b"X: " + b"x" * connections.MOST_HEAD_BYTES) as endless_header:
        assert endless_header.recv(12) == b"HTTP/1.1 400"
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.1)
    with connection(head) as slow_head:
        assert slow_head.recv(1) == b""


def test_it_can_be_mounted(client):
    mounted = TestClient(Starlette(routes=[Mount("/regr", client.app)]))
    assert mounted.post("/regr/decode", json=ROWS).json() == answer(client, "decode", ROWS)


def test_what_a_fork_would_break_is_loaded_anew_in_each_worker():
    with ServingApp(ThreadedSource(), ServingLimits(workers=1)) as app:
        assert TestClient(app).post("/ask", json={}).json()["has_helper"]


def test_a_server_that_could_answer_nothing_does_not_start(ontology, tmp_path):
    with pytest.raises(regr.InputError, match="tuning is for other classes"):
        answerer_of(ontology, tuned=TUNING)
    path = tmp_path / "inconsistent.omn"
    path.write_text(ONTOLOGY + "Individual: Ada  Types: Person, City")
    with pytest.raises(regr.InconsistentOntologyError):
        answerer_of(path)


def test_errors_of_loading_and_of_limits_are_raised_at_once(tmp_path):
    with pytest.raises(regr.OntologyError, match=r"none\.owl"):
        ontology_app(tmp_path / "none.owl")
    with pytest.raises(regr.InputError, match="workers is a whole number above 0"):
        ServingLimits(workers=0)


def test_what_is_no_score_comes_back_as_it_was_sent(ontology):
    rows = [{"ID": 7, "person": 0.9, "age": 30, "tame": True}, {"ID": "b", "person": 0.1, "age": None, "tame": "1"}]
    decoded = answerer_of(ontology)({"rows": rows, "pairs": [{"subject": 7, "object": "b", "bornIn": 0.1}]})
    assert decoded["rows"] == [
        {"id": 7, "Person": True, "age": 30, "tame": True},
        {"id": "b", "Person": False, "age": None, "tame": "1"},
    ]
    assert decoded["pairs"] == [{"subject": 7, "object": "b", "bornIn": False}]


def test_a_number_too_large_for_a_float_is_a_name(client):
    decoded = answer(client, "decode", {"facts": [{"subject": 10**400, "predicate": "type", "object": "City"}]})
    assert decoded["facts"][0]["subject"] == str(10**400)


def test_a_misspelt_softmax_is_refused_at_the_start_and_facts_are_told_that_it_is_not_theirs(ontology):
    with pytest.raises(regr.InputError, match="Did you mean 'Person'"):
        answerer_of(ontology, softmax=[["Persn", "City"]])
    ask = answerer_of(ontology, softmax=[["Person", "City", "O"]])
    assert "only on a table" in ask({"facts": FACTS})["warnings"][0]


@pytest.mark.parametrize(
    ("path", "body"),
    [("why", ROWS | {"atom": "City"}), ("why", ROWS | {"atom": "City(8)"}), ("decode", {"rows": FACTS})],
)
def test_a_message_names_no_option_that_a_request_lacks(client, path, body):
    message = answer(client, path, body, 422)["message"]
    assert "--why" not in message
    assert "--facts" not in message
