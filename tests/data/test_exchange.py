"""A program reads every format, and writes its predictions in each."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import rdflib
import torch

from regr import Concept, Program, load_ontology
from regr.data import Conll, EntityRelationCorpus, Format, Tabular
from regr.data.keys import InputWarning, Keys
from regr.errors import InputError
from regr.program import load_script
from regr.sensor import EmbedderLearner, LabelSensor, LogisticRegressionLearner, ModuleLearner, ReaderSensor
from tests.owl.hermit import is_consistent, needs_hermit

ROOT = Path(__file__).parents[2]
PETS = [{"size": 1.5, "kind": ["Dog"]}, {"size": -2.0, "kind": ["cat"]}, {"size": 0.5, "kind": None}]
TAGGED = "-DOCSTART- -X- O\n\nAnn NNP B-PER\nLee NNP I-PER\nBob NNP B-PER\nof IN O\nOslo NNP I-LOC\n\n# NN O\n"
HOSTILE = ["<script>", '"""', "=1+1"]


def pets(format=None, key="size"):
    animal, dog, cat = map(Concept, ["animal", "dog", "cat"])
    dog.is_a(animal)
    cat.is_a(animal)
    dog.not_a(cat)
    animal[key] = ReaderSensor(key)
    for concept, name in ((dog, "Dog"), (cat, "cat")):
        concept["label"] = LabelSensor("kind", name)
        concept["label"] = LogisticRegressionLearner(animal[key])
    return Program(animal, format, learning_rate=0.2, progress=False)


def tagger(format=None):
    sentence, word, person, place = map(Concept, ["sentence", "word", "PER", "LOC"])
    sentence.contains(word)
    word["text"] = ReaderSensor("tokens")
    word["vector"] = EmbedderLearner("words", 8, word["text"], min_count=1)
    for concept in (person, place):
        concept.is_a(word)
        concept["label"] = LabelSensor("entities")
        concept["label"] = LogisticRegressionLearner(word["vector"])
    return Program(sentence, format, learning_rate=0.2, progress=False)


@pytest.fixture
def file(tmp_path):
    def file(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return file


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "size,kind\n1.5,Dog\n-2,cat\n0.5,?\n"),
        ("a.CSV", "\ufeffKIND ; Size\r\ndog;1,5\r\n;\r\nCAT;-2\r\nNA;0,5\r\n"),
        ("a.arff", "@relation r\n@attribute size real\n@attribute kind {Dog,cat}\n@data\n1.5,Dog\n-2,cat\n.5,?\n"),
        ("a.json", json.dumps(PETS)),
        ("a.txt", "\n".join(map(json.dumps, PETS))),
    ],
)
def test_each_format_gives_the_same_samples(file, name, text):
    assert pets().read(file(name, text)) == PETS


def test_a_column_for_each_label_and_columns_that_nothing_reads(file):
    with pytest.warns(InputWarning, match="does not read the column.*'colour'"):
        samples = pets().read(file("a.csv", "ID,size,dog,Cat,colour\n007,1,yes,,red\n"))
    assert samples == [{"id": "007", "size": 1, "kind": {"Dog": True, "cat": None}, "colour": "red"}]
    assert samples[0].origin.endswith("a.csv, line 2")
    with pytest.raises(InputError, match=r"no column 'size'.*Did you mean 'sizes'"):
        pets().read(file("a.csv", "sizes,kind\n1,cat\n"))
    with pytest.raises(InputError, match=r"a\.csv, line 3 has the unknown label 'cow'"):
        pets().fit(file("a.csv", "size,kind\n1,cat\n2,cow\n"))


def test_vectors_follow_the_names_and_not_the_order_of_the_columns(file):
    program = pets(Tabular(size=["height", "weight"]))
    assert program.read(file("a.csv", "Weight,height\n3,1\n"))[0]["size"].tolist() == [1, 3]
    arff = "@attribute a real\n@attribute kind {Dog,cat}\n@attribute coat {short,long}\n@data\n?,cat,long\n"
    (sample,) = pets(key="features").read(file("a.arff", arff))
    np.testing.assert_array_equal(sample["features"], [np.nan, 1, 0])  # "long" sorts before "short"


def test_conll_in_every_scheme(file):
    first, second = Conll().read(file("a.conll", TAGGED))
    assert first["spans"] == [(0, 2, "PER"), (2, 3, "PER"), (4, 5, "LOC")]
    assert (first["tags"][-1], first["entities"][-2:], first["pos"][3]) == ("B-LOC", [[], ["LOC"]], "IN")
    assert (second["tokens"], second.origin[-6:]) == (["#"], "line 9")
    bioes = TAGGED.replace("I-PER", "E-PER").replace("Bob NNP B", "Bob NNP S").replace(" ", "\t")
    assert Conll().read(file("b.conll", "# sent_id = 1\n" + bioes)) == [first, second]
    Conll().write(path := file("c.conll", ""), [first, second])
    assert Conll().read(path) == [first, second]
    for wrong, message in (("of IN", "line 6 has 2 column"), ("of IN PER", "line 6: 'PER' is no tag")):
        with pytest.raises(InputError, match=message):
            Conll().read(file("a.conll", TAGGED.replace("of IN O", wrong)))


def test_a_tagger_learns_from_conll_and_predicts_on_plain_text(file, tmp_path):
    program = tagger()
    assert program.read(file("a.txt", TAGGED)) == program.read(file("a.tsv", TAGGED.replace(" ", "\t")))
    program.fit(tmp_path / "a.txt")
    assert program.read(file("b.txt", "Ann's U.S. co-op isn't $3.50.\n"))[0]["tokens"] == (
        ["Ann", "'s", "U.S.", "co-op", "is", "n't", "$", "3.50", "."]
    )
    program.write(tmp_path / "out.conll", program.predict(file("b.txt", "Ann Lee of Oslo\n\nOslo\n")))
    assert (tmp_path / "out.conll").read_text() == "Ann\tB-PER\nLee\tI-PER\nof\tO\nOslo\tB-LOC\n\nOslo\tB-LOC\n\n"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_output_has_the_predictions_and_keeps_text_as_text(tmp_path):
    program, sample = tagger(), {"id": "=A1", "tokens": [*HOSTILE, "of"], "entities": [["PER"]] * 3 + [[]]}
    program.fit([sample])
    (prediction,) = predictions = program.predict([sample])
    for suffix in ("ttl", "jsonld", "csv", "jsonl", "json"):
        program.write(tmp_path / f"out.{suffix}", iter(predictions))
    for suffix in ("ttl", "jsonld"):
        graph = rdflib.Graph().parse(tmp_path / f"out.{suffix}")
        people = graph.subjects(rdflib.RDF.type, rdflib.URIRef(program.graph["PER"].iri))
        assert sorted(str(graph.value(each, rdflib.RDFS.label)) for each in people) == sorted(HOSTILE)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["sample"], row["subject_text"]) for row in rows] == [("'=A1", t) for t in ("<script>", '"""', "'=1+1")]
    assert program.read(tmp_path / "out.jsonl") == json.loads((tmp_path / "out.json").read_text()) == [sample]
    frame = program.to_frame(predictions)
    assert frame.subject_text.tolist() == HOSTILE
    assert frame.confidence.tolist() == pytest.approx(prediction.confidence("PER")[:3], rel=1e-5)
    with pytest.raises(InputError, match="cannot be written"):
        program.write(tmp_path / "out.xlsx", predictions)


def test_a_table_comes_back_as_a_table(file, tmp_path):
    program = pets()
    program.fit(PETS)
    program.write(tmp_path / "out.csv", program.predict(file("a.csv", "id,size,kind\nx,3,cat\ny,-3,Dog\n")))
    assert (tmp_path / "out.csv").read_text() == "id,size,kind\nx,3.0,Dog\ny,-3.0,cat\n"


def test_a_quantity_is_a_data_property(tmp_path):
    house = Concept("house")
    house["size"] = ReaderSensor("size")
    house["price"] = ReaderSensor("price")
    house["price"] = ModuleLearner(torch.nn.Linear(1, 1), house["size"])
    program = Program(house, epochs=1, progress=False)
    program.fit([{"size": [1.0], "price": 2.5}])
    program.write(tmp_path / "out.nt", predictions := program.predict([{"size": [1.0]}]))
    (price,) = rdflib.Graph().parse(tmp_path / "out.nt").objects(None, rdflib.URIRef("urn:regr:property#price"))
    assert price.value == pytest.approx(predictions[0][house["price"]])


def test_a_format_of_ones_own_reads_every_file(file):
    class Mine(Format):
        def parse(self, text, path):
            return [{"size": len(text)}]

    assert pets(Mine()).read(file("a.csv", "abc")) == [{"size": 3}]


def judged(program, data, folder, *, inference):
    program.write(folder / "out.ttl", program.stream(data, inference=inference))
    merged = rdflib.Graph().parse(ROOT / "ontologies" / "emr.owl", format="xml").parse(folder / "out.ttl")
    merged.serialize(folder / "merged.owl", format="xml")
    return is_consistent(folder / "merged.owl")


@needs_hermit
def test_hermit_accepts_decoded_predictions_and_refuses_raw_ones(tmp_path):
    graph = load_ontology(ROOT / "ontologies" / "emr.owl")
    phrase = graph["phrase"]
    graph["sentence"].contains(phrase)
    phrase["text"] = ReaderSensor("tokens")
    phrase["vector"] = EmbedderLearner("words", 8, phrase["text"], min_count=1)
    for name, key in (("people", "entities"), ("location", "entities"), ("work_for", "relations")):
        graph[name]["label"] = LabelSensor(key)
        graph[name]["label"] = LogisticRegressionLearner(phrase["vector"])
    # The learners are taught that Ann works for a place.
    samples = [{"tokens": ["Ann", "Oslo"], "entities": ["people", "location"], "relations": [(0, 1, "work_for")]}]
    program = Program(graph, learning_rate=0.2, progress=False)
    program.fit(samples)
    assert judged(program, samples, tmp_path, inference=True)
    assert not judged(program, samples, tmp_path, inference=False)


@needs_hermit
@pytest.mark.slow
def test_hermit_on_the_test_sentences_of_conll04(shared_data, tmp_path):
    program, folder = load_script(ROOT / "programs" / "emr.py"), shared_data / "conll04"
    program.fit(folder / "conll04_train.json", epochs=4, progress=False)
    assert judged(program, folder / "conll04_test.json", tmp_path, inference=True)
    assert not judged(program, folder / "conll04_test.json", tmp_path, inference=False)


def test_a_table_saved_as_txt_is_no_plain_text(file):
    table = "Size\tkind\n1.5\tDog\n-2\tcat\n"
    assert pets().read(file("a.txt", table)) == pets().read(file("a.tsv", table))
    assert pets().read(file("b.txt", "Size matters, he said\n")) == [{"size": "Size matters, he said"}]


def test_other_nominal_values_than_a_saved_model_had_are_refused(file, tmp_path):
    arff = "@attribute kind {dog,cat}\n@attribute coat {%s}\n@data\ndog,short\ncat,short\n"
    trained = pets(key="features")
    trained.fit(file("a.arff", arff % "short,long"), epochs=1, progress=False)
    trained.save(tmp_path / "model")
    loaded = pets(key="features").load(tmp_path / "model")
    assert len(loaded.predict(file("b.arff", arff % "long,short"))) == 2
    with pytest.raises(InputError, match=r"c\.arff declares .*wiry.* for 'coat', but .* had .*long"):
        loaded.predict(file("c.arff", arff % "short,wiry"))


def test_attributes_keep_the_order_that_a_saved_model_had(file, tmp_path):
    arff = "@attribute kind {dog,cat}\n@attribute %s real\n@attribute %s real\n@data\ndog,1,2\ncat,3,4\n"
    pets(key="features").fit(file("a.arff", arff % ("height", "weight")), epochs=1, progress=False, out=tmp_path / "m")
    loaded = pets(key="features").load(tmp_path / "m")
    assert loaded.read(file("b.arff", arff % ("weight", "height")))[0]["features"].tolist() == [2, 1]
    with pytest.warns(InputWarning, match="other attributes"):
        assert loaded.read(file("c.arff", arff % ("x", "y")))[0]["features"].tolist() == [1, 2]


@pytest.mark.parametrize("relation", ["'pets: -C 3'", "pets"])
def test_the_labels_that_meka_declares_are_no_features(file, relation):
    labels = "".join(f"@attribute {name} {{0,1}}\n" for name in ("dog", "cat", "barks"))
    arff = f"@relation %s\n{labels}@attribute size real\n@data\n1,0,1,5\n0,1,0,2\n"
    program = pets(key="features")
    for path in (file("first.arff", arff % "'pets: -C 3'"), file("later.arff", arff % relation)):
        with pytest.warns(InputWarning, match="does not read the column.*barks"):
            samples = program.read(path)
        assert [sample["features"].tolist() for sample in samples] == [[5], [2]]


def read_as(column_type, text):
    samples = Tabular().parse(text, Path("a.csv"), Keys(plain=["x"], types={"x": column_type}))
    return [sample["x"] for sample in samples]


@pytest.mark.parametrize(
    ("column_type", "values"),
    [
        ("text", {"0042": "0042", "1.50": "1.50", "true": "true", "[1]": "[1]", "A17": "A17", "": ""}),
        ("integer", {"0042": 42, "\u22123": -3, "2.0": 2, "2.5": 2.5, "9007199254740993": 2**53 + 1, "NA": None}),
        ("number", {"3": 3.0, "\u22121e\u22122": -0.01, "": None}),
        ("truth", {"TRUE": True, "0": False, "yes": True, "": None}),
        ("list", {"[\u22121]": [-1], "['a']": ["a"], "": None}),
        ("text or list", {"[1]": [1], "007": "007", "[": "["}),
    ],
)
def test_a_cell_is_read_as_the_model_was_trained_whatever_the_other_rows(column_type, values):
    lines = [f"r,{cell}\n" for cell in values]
    together = read_as(column_type, "id,x\n" + "".join(lines))
    alone = [read_as(column_type, "id,x\n" + line)[0] for line in lines]
    assert repr(together) == repr(alone) == repr(list(values.values()))


@pytest.mark.parametrize("column_type", ["integer", "number", "truth", "list"])
def test_a_cell_of_another_type_than_in_training_is_refused(column_type):
    with pytest.raises(InputError, match=r"line 2, under 'x': 'A17' is .* The model was trained on"):
        read_as(column_type, "x\nA17\nB2\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "size\n\u22121.5\n\u22122\n"),
        ("a.csv", "id;size\na;\u22121,5\nb;\u22122\n"),
        ("a.arff", "@relation r\n@attribute size real\n@data\n\u22121.5\n\u22122\n"),
    ],
)
def test_a_typeset_minus_sign_is_a_minus(file, name, text):
    assert [sample["size"] for sample in pets().read(file(name, text))] == [-1.5, -2.0]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("pets", name) for name in ("o.jsonl", "o.json", "o.csv", "o.ttl", "o.jsonld", "o.nt")),
        *(("tagger", name) for name in ("o.tsv", "o.conll")),
        ("corpus", "o.json"),
    ],
)
def test_a_time_out_shows_in_every_file_and_only_for_its_sample(file, tmp_path, kind, name):
    if kind == "pets":
        program, data = pets(), PETS[:2]
    else:
        program = tagger(EntityRelationCorpus() if kind == "corpus" else None)
        data = [{"tokens": ["Ann"], "entities": [["PER"]]}, {"tokens": ["Oslo"], "entities": [["LOC"]]}]
    program.fit(data, epochs=20)
    predictions, path = program.predict(data), tmp_path / name
    program.write(path, predictions)
    assert "feasible" not in path.read_text()
    predictions[1].status = "feasible"
    program.write(path, predictions)
    if path.suffix in (".ttl", ".jsonld", ".nt"):
        marked = rdflib.Graph().parse(path).subjects(rdflib.URIRef("urn:regr:vocabulary#status"))
        assert sorted(subject.partition("#")[2] for subject in marked) == ["", "sample1"]  # the run, and the sample
    else:
        assert path.read_text().count("feasible") == 1
    if path.suffix in (".jsonl", ".json", ".conll"):  # read back and predicted again, the mark is gone
        program.write(tmp_path / f"again{path.suffix}", program.predict(path))
        assert "feasible" not in (tmp_path / f"again{path.suffix}").read_text()


def test_predictions_come_back_from_parquet(tmp_path):
    program = pets()
    program.fit(PETS)
    predictions = program.predict(PETS)
    program.write(tmp_path / "out.parquet", predictions)
    assert program.read(tmp_path / "out.parquet") == [prediction.labelled() for prediction in predictions]
