"""Whatever regr writes, it reads back equal.

Random axioms, also as Python, are in tests/owl/test_writing.py; rule bases in tests/rules/test_text.py; and the values
that services exchange in tests/experts/services/test_patterns.py. Reports and SOSA files have no reader.
"""

from datetime import UTC

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.special import expit

import regr
from benchmarks.experts_corpora import simulate
from regr.data import Conll, EntityRelationCorpus, JsonLines, Tabular
from regr.data.matching import folded
from regr.data.opening import open_table
from regr.data.writing import write_table
from regr.errors import InputError
from regr.experts import METHODS, ExpertProcess, LabelCombiner, LabelStep, Match, SpanCombiner
from regr.experts.routing import Decaying, Informed, Router, Task, Watchful
from regr.experts.services.sparql.graphs import read_triples, to_ntriples
from regr.experts.services.sparql.terms import to_term
from regr.facts import fact_probabilities, read_facts
from regr.rdf.xsd import from_lexical, to_lexical
from regr.sensor import LabelSensor, LogisticRegressionLearner, ReaderSensor
from regr.storage.state import SavedState, read_state, write_state
from regr.tables import check_table, decode_table

MARKS = "aB1O#=-+'\",;:\\<>&%@[]{}/_.é猫"
WORDS = st.text(MARKS, min_size=1, max_size=5)
TEXTS = st.text(MARKS + " \t\n\xa0\u2028", max_size=6).map(str.strip)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
JSON = st.recursive(st.none() | st.booleans() | st.integers() | NUMBERS | st.text(), st.lists, max_leaves=4)
MOMENTS = st.dates() | st.times() | st.datetimes(timezones=st.sampled_from([None, UTC]))
CHANCES = st.sampled_from([0.05, 0.3, 0.6, 0.9])  # no two sum to 1, which would be a tie
TABLES = [".csv", ".tsv", ".json", ".jsonl", ".parquet"]
quick = settings(max_examples=40)
few = settings(max_examples=10)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@st.composite
def sentences(draw, words=WORDS):
    tokens = draw(st.lists(words, min_size=1, max_size=5))
    cuts = sorted(draw(st.sets(st.integers(0, len(tokens)))))
    spans = [(cuts[k], cuts[k + 1], draw(WORDS)) for k in range(len(cuts) - 1) if draw(st.booleans())]
    return {"tokens": tokens, "pos": [draw(words) for _ in tokens], "spans": spans}


@pytest.mark.parametrize("suffix", TABLES)
@quick
@given(rows=st.lists(st.tuples(WORDS, TEXTS, NUMBERS), min_size=1, max_size=4))
def test_tables(folder, suffix, rows):
    write_table(folder / f"a{suffix}", ["id", "=a b", "x"], rows)
    table = open_table(folder / f"a{suffix}")
    assert table.names == ["id", "=a b", "x"]
    assert [(name, text, float(number)) for _, (name, text, number) in table.rows()] == rows


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@quick
@given(rows=st.lists(st.tuples(st.integers(), st.booleans(), st.lists(WORDS), st.none() | NUMBERS), min_size=1))
@example(rows=[(2**128 + 1, False, [], None)])
def test_the_types_of_columns(folder, suffix, rows):
    write_table(folder / f"a{suffix}", "abcd", rows)
    assert [tuple(sample.values()) for sample in Tabular().read(folder / f"a{suffix}")] == rows


@quick
@given(st.lists(st.dictionaries(st.text(), JSON, max_size=3), max_size=3))
def test_json_lines(folder, samples):
    JsonLines().write(folder / "a.jsonl", samples)
    assert JsonLines().read(folder / "a.jsonl") == samples


@pytest.mark.parametrize("columns", [None, ["id", "tags", "tokens", "_", "pos"]])
@pytest.mark.parametrize("keys", [("tokens", "spans"), ("tokens", "pos", "spans")])
@quick
@given(samples=st.lists(sentences(WORDS | st.sampled_from(["1", "2", "\xa0", "# a = b", "B-x", "#"])), max_size=3))
def test_conll(folder, columns, keys, samples):
    samples = [{key: sample[key] for key in keys} for sample in samples]
    Conll(columns).write(folder / "a.conll", samples)
    assert [{key: sample[key] for key in keys} for sample in Conll(columns).read(folder / "a.conll")] == samples


def test_conll_has_one_layout_for_all_sentences(folder):
    plain = {"tokens": ["a"], "spans": []}
    with_pos = plain | {"pos": ["B-x"]}
    Conll().write(folder / "a.conll", [{"tokens": []}, with_pos, plain])
    assert [sample["pos"] for sample in Conll().read(folder / "a.conll")] == [["B-x"], ["_"]]
    with pytest.raises(InputError, match=r'Sample 1 .* has "pos"'):
        Conll().write(folder / "a.conll", [plain, with_pos])


@quick
@given(st.lists(sentences(TEXTS), max_size=3))
def test_sperts_json(folder, drawn):
    samples = []
    for sentence in drawn:
        spans = sentence["spans"]
        relations = [(*head[:2], *tail[:2], tail[2]) for head in spans for tail in spans if head < tail]
        samples.append({"tokens": sentence["tokens"], "entities": spans, "relations": relations})
    corpus = EntityRelationCorpus(spans=True)
    corpus.write(folder / "a.json", samples)
    assert [{key: sample[key] for key in samples[0]} for sample in corpus.read(folder / "a.json")] == samples


@pytest.mark.parametrize("suffix", [".owl", ".ttl", ".nt", ".jsonld", ".ofn"])
@quick
@given(names=st.lists(WORDS, min_size=2, max_size=2, unique=True), definition=st.text(MARKS + " \t\r\n", max_size=6))
def test_the_names_and_texts_of_an_ontology(folder, suffix, names, definition):
    narrow = regr.Concept(names[0], definition=f"A{definition}z")
    narrow.is_a(regr.Concept(names[1]))
    regr.save_ontology(narrow.graph, folder / f"a{suffix}")
    graph = regr.load_ontology(folder / f"a{suffix}")
    assert graph == narrow.graph
    assert (graph[narrow.iri].name, graph[narrow.iri].definition) == (narrow.name, narrow.definition)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".jsonl", ".parquet", ".ttl", ".nt", ".jsonld", ".rdf"])
@few
@given(scores=st.dictionaries(st.text("ab1-_.é", max_size=4), st.integers(51, 99), min_size=1, max_size=3))
def test_facts(folder, suffix, scores):
    dog = regr.Concept("dog")
    dog.is_a(regr.Concept("animal"))
    facts = [(f"http://example.org/x{name}", "type", "dog", score / 100) for name, score in scores.items()]
    regr.decode_facts(dog.graph, facts).write(folder / f"a{suffix}")
    again = regr.decode_facts(dog.graph, read_facts(folder / f"a{suffix}"))
    scored = {fact.subject: fact.confidence for fact in again if str(fact.object).endswith("dog")}
    assert scored == pytest.approx({subject: score for subject, _, _, score in facts})
    assert all(fact.holds for fact in again)


@pytest.mark.parametrize("suffix", TABLES)
@few
@given(
    scores=st.dictionaries(st.tuples(WORDS, st.sampled_from(["dog", "cat"])), st.floats(0, 1), min_size=1, max_size=4)
)
def test_the_probabilities_of_facts(folder, suffix, scores):
    dog = regr.Concept("dog")
    dog.is_a(regr.Concept("animal"))
    dog.not_a(regr.Concept("cat"))
    found = fact_probabilities(dog.graph, [(name, "type", kind, score) for (name, kind), score in scores.items()])
    found.write(folder / f"a{suffix}")
    again = read_facts(folder / f"a{suffix}")
    for part in ("subject", "predicate", "object"):
        assert list(getattr(again, part).cells()) == list(found.columns()[part].cells())
    assert expit(again.scores) == pytest.approx(found.probabilities, abs=1e-5)


@quick
@given(JSON, arrays.arrays(st.sampled_from([bool, np.int64, np.float32]), arrays.array_shapes(min_dims=0, min_side=0)))
def test_saved_state(folder, value, array):
    write_state(folder / "state", SavedState({"value": value}, {"array": array}), InputError)
    state = read_state(folder / "state", InputError)
    assert state.values == {"value": value}
    np.testing.assert_array_equal(state.arrays["array"], array, strict=True)


@quick
@given(st.text() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.binary() | MOMENTS)
def test_literals(value):
    found = from_lexical(*to_lexical(value))
    assert (found, type(found)) == (value, type(value))


@quick
@given(st.lists(st.text() | st.integers() | st.binary(), max_size=3))
def test_the_graphs_that_services_exchange(values):
    triples = {("<urn:x#a>", "<urn:x#p>", to_term(value)) for value in values}
    assert set(read_triples(to_ntriples(triples), "application/n-triples", "the reply", "urn:x")) == triples


@pytest.mark.parametrize("suffix", TABLES)
@few
@given(rows=st.lists(st.tuples(WORDS, CHANCES, CHANCES), min_size=1, max_size=4, unique_by=lambda row: row[0]))
def test_decoded_tables(folder, suffix, rows):
    dog = regr.Concept("dog")
    dog.is_a(regr.Concept("animal"))
    write_table(folder / "scores.csv", ["id", "dog", "animal"], rows)
    decode_table(dog.graph, folder / "scores.csv", folder / f"b{suffix}")
    table = open_table(folder / f"b{suffix}")
    # The scores are estimates, so dog alone is given up unless it is likelier than that there is no animal.
    both = [dog > 0.5 and (animal > 0.5 or dog + animal > 1) for _, dog, animal in rows]
    expected = [[is_both, is_both or row[2] > 0.5] for is_both, row in zip(both, rows, strict=True)]
    assert table.first.texts(0) == [row[0] for row in rows]
    assert table.truths(table.first, [1, 2]).tolist() == expected
    assert not check_table(dog.graph, folder / f"b{suffix}").findings


@pytest.mark.filterwarnings("ignore::regr.InputWarning")
@pytest.mark.parametrize("suffix", TABLES)
@few
@given(names=st.lists(WORDS, min_size=2, max_size=2, unique_by=folded), sizes=st.lists(st.floats(-9, 9), min_size=1))
@example(names=["1", ";"], sizes=[1.0, -4.0])
def test_a_programs_predictions(folder, suffix, names, sizes):
    row = regr.Concept("row")
    row["size"] = ReaderSensor("size")
    for number, name in enumerate(names):
        concept = regr.Concept(f"class {number}", graph=row.graph)
        concept["label"] = LabelSensor("labels", name)
        concept["label"] = LogisticRegressionLearner(row["size"])
    program = regr.Program(row, epochs=2, learning_rate=1, progress=False)
    program.fit([{"size": 1.0, "labels": names}, {"size": -1.0, "labels": []}, {"size": 0.0, "labels": names[0]}])
    predictions = program.predict([{"size": size} for size in sizes])
    program.write(folder / f"c{suffix}", predictions)
    assert list(program.read(folder / f"c{suffix}")) == [prediction.labelled() for prediction in predictions]


@few
@given(st.lists(st.tuples(WORDS, WORDS, WORDS | st.integers(0, 3)), min_size=1, unique_by=lambda row: row[:2]))
def test_a_combiner_of_labels(folder, drawn):
    answers = [*drawn, ("first item", "expert", "yes"), ("second item", "expert", "no")]
    combiner = LabelCombiner().fit(answers)
    combiner.save(folder / "combiner")
    loaded = LabelCombiner.load(folder / "combiner")
    assert (loaded.classes, loaded.combine(answers)) == (combiner.classes, combiner.combine(answers))


@few
@given(method=st.sampled_from(sorted(METHODS)), seed=st.integers(0, 999))
def test_a_combiner_of_spans(folder, method, seed):
    documents = simulate(8, seed=seed)
    combiner = SpanCombiner(method).fit(documents[:6])
    combiner.save(folder / "spans")
    assert SpanCombiner.load(folder / "spans").predict(documents[6:]) == combiner.predict(documents[6:])


@quick
@given(st.sampled_from([Decaying, Informed, Watchful]), st.lists(st.tuples(WORDS, WORDS, st.floats(0, 1)), max_size=9))
def test_a_router(folder, policy, calls):
    def replayed(router):
        chosen = []
        for node, agent, utility in calls:
            task = Task()
            chosen.append(router.pass_on(task, node, [f"agent {agent}", "spare"]))
            router.feedback(task, utility)
        return chosen

    router = Router(policy())
    replayed(router)
    router.save(folder / "router")
    loaded = Router.load(folder / "router")
    assert replayed(loaded) == replayed(router)
    assert loaded.state().values == router.state().values


@few
@given(st.sampled_from(["global", "local", "ewh", "learned"]), st.sampled_from([None, 1]), st.integers(0, 999))
def test_a_process(folder, method, budget, seed):
    votes = np.random.default_rng(seed).integers(3, size=(3, 60)).tolist()

    def untrained():
        experts = {f"expert {number}": own.__getitem__ for number, own in enumerate(votes)}
        kernels = {} if method == "global" else {"kernels": [Match("odd", lambda candidate: candidate.value % 2)]}
        return ExpertProcess(LabelStep(experts, method, budget=budget, **kernels))

    process = untrained().fit(range(40), [votes[number % 2][number] for number in range(40)])
    process.save(folder / "process")
    assert untrained().load(folder / "process").predict(range(40, 60)) == process.predict(range(40, 60))


@few
@given(st.integers(0, 999))
def test_a_programs_state_dict(folder, seed):
    def untrained():
        thing, dog = map(regr.Concept, ["thing", "dog"])
        dog.is_a(thing)
        thing["x"] = ReaderSensor("x")
        dog["label"] = LabelSensor("dog")
        dog["label"] = LogisticRegressionLearner(thing["x"])
        return regr.Program(thing, epochs=1, progress=False)

    samples = [
        {"x": x, "dog": ["dog"] * (x[0] > 0)}
        for x in np.random.default_rng(seed).normal(size=(8, 1 + seed % 4)).tolist()
    ]
    program = untrained()
    program.fit(samples, seed=seed)
    torch.save(program.state_dict(), folder / "weights.pt")
    loaded = untrained()
    loaded.load_state_dict(torch.load(folder / "weights.pt", weights_only=True))
    torch.testing.assert_close(dict(loaded.state_dict()), dict(program.state_dict()), rtol=0, atol=0)
    assert [each.labelled() for each in loaded.predict(samples)] == [
        each.labelled() for each in program.predict(samples)
    ]
