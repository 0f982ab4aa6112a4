"""`regr new` with data. The labels are made by a known rule, which the script that it writes must learn."""

import ast
import csv
import gzip
import json
import random
import runpy
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import regr
from regr.data.writing import write_table
from regr.errors import InputError
from regr.program import load_script
from tests.support.commands import run_command

pytestmark = pytest.mark.filterwarnings("ignore::regr.InputWarning")

ONTOLOGIES = Path(__file__).parents[2] / "ontologies"
ZOO = """Ontology: <urn:zoo>
Class: animal
Class: tame
Class: mammal SubClassOf: animal
Class: bird SubClassOf: animal DisjointWith: mammal
Class: dog SubClassOf: mammal
Class: house_cat SubClassOf: mammal DisjointWith: dog
Class: hen SubClassOf: bird
Class: griffin SubClassOf: bird, mammal
Class: forest
Class: town
"""
KINDS = {"dog": "mammal", "house_cat": "mammal", "hen": "bird"}


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_ontology(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("zoo.omn").write_text(ZOO)


def animals(count=60, **columns):
    """Hens are light, and a dog differs from a cat only in its sound. Each keyword makes a column from the species."""
    draw = random.Random(0)
    rows = []
    for number in range(count):
        species = list(KINDS)[number % 3]
        weight = round(draw.gauss(2 if species == "hen" else 10, 1), 2)
        sound = "loud" if species == "dog" else draw.choice(["soft", "low"])
        row = {"name": f"a{number}", "weight": weight, "sound": sound}
        rows.append(row | {title: make(species) for title, make in columns.items()})
    return rows


def saved(rows, name="a.csv"):
    write_table(Path(name), list(rows[0]), [list(row.values()) for row in rows])
    return name


def new(data, *options, ontology="zoo.omn"):
    source = [ontology, "start", "--data", data] if ontology else [data, "start"]
    return run_command("new", *source, *options).out


def constants():
    """The script's literal constants, read without running it."""
    tree = ast.parse(Path("start/program.py").read_text("utf-8"))
    assignments = [node for node in tree.body if isinstance(node, ast.Assign)]
    literals = [node for node in assignments if isinstance(node.value, ast.List | ast.Dict)]
    return {node.targets[0].id: ast.literal_eval(node.value) for node in literals}


def trained(data, epochs=12):
    program = load_script("start/program.py")
    program.fit(data, epochs=epochs, learning_rate=0.03, progress=False)
    return program


def predicted_classes(program, data):
    return [{fact.concept.name for fact in prediction.entities} for prediction in program.predict(data)]


@pytest.mark.parametrize(
    "columns",
    [
        {"Species": lambda species: species.replace("_", " ").title()},
        {"labels": lambda species: f"{KINDS[species]}|{species}"},
        {"tags": lambda species: [species]},
        {"family": KINDS.get, "species": str},
        {"first": lambda species: "dog" if species == "dog" else KINDS[species], "second": str},
        {name: lambda species, name=name: int(species == name) for name in KINDS},
    ],
    ids=["names", "lists", "brackets", "levels", "ragged levels", "indicators"],
)
def test_each_form_of_labels_is_learned_and_predicted_without_them(columns):
    new(saved(animals(**columns)))
    program = trained("a.csv")
    found = predicted_classes(program, saved(animals(), "new.csv"))
    assert [classes & set(KINDS) for classes in found] == [{name} for name in KINDS] * 20


def test_a_superclass_with_a_column_that_says_more_than_the_names_is_learned_from_that():
    Path("zoo.omn").write_text(ZOO + "Class: dog SubClassOf: tame\n")
    rows = animals(species=str, tame=lambda species: "no" if species == "house_cat" else "yes")
    new(saved(rows))
    found = predicted_classes(trained("a.csv"), saved(animals(), "new.csv"))
    assert ["tame" in classes for classes in found] == [row["tame"] == "yes" for row in rows]


def test_a_superclass_is_not_learned_from_a_column_that_has_only_some_of_its_members():
    names = {"dog": "town", "house_cat": "house_cat", "hen": "hen"}
    new(saved(animals(kind=names.get, dog=lambda species: int(species == "dog"))))
    assert set(constants()["LABELS"]["kind"]) == {"town", "house_cat", "hen", "bird"}
    assert load_script("start/program.py").check("a.csv") == []


def test_grades_and_codes_are_read_and_written_as_they_stand():
    draw = random.Random(0)
    grades = {"dog": ["5more"], "house_cat": ["2", "3"], "hen": ["2", "4"]}
    rows = animals(
        species=str,
        doors=lambda species: draw.choice(grades[species]),
        postcode=lambda _: draw.choice(["01067", "20095"]),
        age=lambda _: draw.randrange(9),
    )
    rows[7]["age"] = "l2"
    said = new(saved(rows), "--ignore", "sound")
    assert constants()["CODES"] == ["doors", "postcode"]
    assert "Left out: 'age' (numbers mixed with text, such as 'l2' on line 9)" in said
    trained("a.csv").save("model")
    run_command("predict", "--model", "model", "a.csv", "--output", "b.csv")
    written = pd.read_csv("b.csv", dtype=str)
    for title in ("doors", "postcode"):
        assert written[title].tolist() == [row[title] for row in rows]
    assert ["dog" in cell for cell in written["species"]] == [row["doors"] == "5more" for row in rows]


@pytest.mark.parametrize("name", ["a.tsv", "a.jsonl", "a.parquet", "a.xlsx", "a.csv.gz", "excel.csv"])
def test_each_file_gives_the_script_of_the_plain_one(name):
    rows = animals(species=str)
    new(saved(rows))
    plain = constants()
    Path("start").rename("plain")
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    if name == "a.xlsx":
        book = openpyxl.Workbook()
        for row in cells:
            book.active.append(row)
        book.save(name)
    elif name == "a.csv.gz":
        Path(name).write_bytes(gzip.compress(Path("a.csv").read_bytes()))
    elif name == "excel.csv":
        lines = [";".join(map(str, row)).replace(".", ",") for row in cells]
        Path(name).write_text("\r\n".join(["Our animals;;;", ";;;", *lines, ";;;"]), "utf-8-sig")
    else:
        saved(rows, name)
    new(name)
    assert constants() == plain
    assert (plain["NUMBERS"], plain["CATEGORIES"]) == (["weight"], ["sound"])
    assert len(list(load_script("start/program.py").read(name))) == 60


def test_ids_and_labels_in_other_forms_are_no_inputs():
    counter = iter(range(100, 999))
    draw = random.Random(1)
    rows = animals(
        species=str,
        code=list(KINDS).index,
        latin={"dog": "canis", "house_cat": "felis", "hen": "gallus"}.get,
        guess=lambda _: draw.choice(list(KINDS)),
        family=KINDS.get,
        is_dog=lambda species: int(species == "dog"),
        number=lambda _: next(counter),
        ownerID=lambda _: draw.randrange(5),
        seen=lambda _: f"2020-01-0{draw.randrange(1, 9)}",
        notes=lambda _: f"it came on day {draw.randrange(9)}",
        home=lambda _: draw.choice(["forest", "town"]),
    )
    said = new(saved(rows), "--labels", "SPECIES")
    chosen = constants()
    assert (chosen["NUMBERS"], chosen["CATEGORIES"], chosen["TEXTS"]) == (["weight"], ["sound", "home"], ["notes"])
    assert "Left out: 'code', 'latin', 'is_dog' (the labels in another form" in said
    Path("start").rename("first")
    new("a.csv", "--labels", "species", "--input", "code", "--ignore", "notes")
    assert constants()["NUMBERS"] == ["weight", "code"]
    assert "TEXTS" not in constants()


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"species": str, "guess": str}, [], "Which has the labels.*--labels species --labels guess"),
        ({"species": str, "home": lambda _: "town"}, [], "Which has the labels"),
        ({"code": list(KINDS).index}, [], "No column names classes.*--labels"),
        ({"code": list(KINDS).index}, ["--labels", "code"], "No label of the column 'code' is a class.*--map"),
        ({"species": lambda name: name.replace("house_cat", "house")}, [], "Did you mean --map house=house_cat"),
        ({"species": lambda name: name.replace("hen", "griffin")}, [], "'griffin'.*lets nothing be"),
        ({"species": str}, ["--labels", "specie"], "no column 'specie'.*'species'"),
        ({"species": str}, ["--ignore", "wieght"], "'wieght', which a.csv has as no column or label"),
        ({"species": str}, ["--ignore", "weight", "--ignore", "sound"], "No column is left"),
        ({"species": str}, ["--concept", "dog"], "Leave out --concept"),
    ],
)
def test_it_asks_where_it_cannot_know(columns, options, message):
    with pytest.raises(InputError, match=message):
        new(saved(animals(**columns)), *options)
    assert not Path("start").exists()


def test_it_names_what_it_cannot_match_and_takes_several_names_for_a_class():
    names = {"dog": ["hound", "puppy"], "house_cat": ["house_cat"], "hen": ["xyz"]}
    draw = random.Random(0)
    said = new(saved(animals(kind=lambda own: draw.choice(names[own]))), "--map", "hound=dog", "--map", "puppy=dog")
    assert "Not matched: 'xyz' in the column 'kind', 33.3% of its labels" in said
    found = predicted_classes(trained("a.csv"), "a.csv")
    assert [classes & set(KINDS) for classes in found] == [{"dog"}, {"house_cat"}, set()] * 20


def test_it_says_how_it_reads_cells_without_a_name():
    rows = animals(label={"dog": "NA", "house_cat": "EU", "hen": "AS"}.get)
    rows[1]["label"] = ""
    said = new(saved(rows), ontology=None)
    assert "Unknown labels: 20 row(s) have 'NA' under 'label'" in said
    assert "No label: 1 row(s) are empty under 'label'" in said
    Path("start").rename("first")
    Path("regions.omn").write_text("Ontology: <urn:regions>\nClass: NA\nClass: EU\nClass: AS\n")
    assert "Unknown labels" not in new("a.csv", ontology="regions.omn")
    assert set(constants()["LABELS"]["label"]) == {"NA", "EU", "AS"}


def test_a_model_predicts_from_its_folder_alone():
    new(saved(animals(species=str, notes=lambda _: f"it came on day {random.randrange(9)}")))
    program = trained("a.csv", epochs=3)
    program.save("model")
    shutil.rmtree("start")
    assert predicted_classes(regr.load("model"), "a.csv") == predicted_classes(program, "a.csv")


def test_users_text_stays_text(capsys):
    code = "\"\"\"'''\n1/0 # \\ $x {y}"
    rows = [
        {code: row["weight"], f"{code}2": row["sound"], f"{code}3": f"{row['kind']} {code}"}
        for row in animals(12, kind=str)
    ]
    name = 'a "b" $c {d}.csv'
    with Path(name).open("w", newline="") as stream:
        csv.writer(stream).writerows([list(rows[0]), *(row.values() for row in rows)])
    new(name, "--labels", f"{code}3", ontology=None)
    script = runpy.run_path("start/program.py", run_name="__main__")
    assert script["NUMBERS"] == [code]
    assert set(script["LABELS"][f"{code}3"]) == {f"{species} {code}" for species in KINDS}
    assert "micro" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("declaration", "cells"),
    [("{dog,house_cat,hen}", list(KINDS)), ("hierarchical m,m/d,m/c,b", ["m/d", "m/c", "b"])],
)
def test_arff_needs_no_ontology(declaration, cells):
    header = f"@attribute weight real\n@attribute sound {{1,2,more}}\n@attribute is {declaration}\n@data\n"
    sounds = {"loud": "more", "soft": "1", "low": "2"}
    lines = [f"{row['weight']},{sounds[row['sound']]},{cell}" for row, cell in zip(animals(), cells * 20, strict=True)]
    Path("a.arff").write_text(header + "\n".join(lines))
    new("a.arff", ontology=None)
    found = predicted_classes(trained("a.arff"), "a.arff")
    assert [classes - {"m"} for classes in found] == [{cell} for cell in cells] * 20


@pytest.mark.parametrize("count", [2, -2])
def test_the_labels_that_meka_declares_are_no_inputs(count):
    draw = random.Random(0)
    inputs = ["@attribute tempo real", "@attribute mode {major,minor}"]
    labels = ["@attribute calm {0,1}", "@attribute sad {0,1}"]
    lines = [f"@relation 'music: -C {count} -split-number 30'", *(labels + inputs if count > 0 else inputs + labels)]
    lines.append("@data")
    for _ in range(40):
        cells = [f"{draw.choice('01')},{draw.choice('01')}", f"{draw.random()},{draw.choice(['major', 'minor'])}"]
        lines.append(",".join(cells if count > 0 else reversed(cells)))
    Path("a.arff").write_text("\n".join(lines))
    assert "Labels: 'calm', 'sad', as" in new("a.arff", ontology=None)
    assert constants()["NUMBERS"] == ["tempo", "mode"]


def test_a_treebank_without_entities_is_refused():
    Path("a.conllu").write_text("1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_\n\n" * 3)
    with pytest.raises(InputError, match="no entities"):
        new("a.conllu")


def test_columns_of_labels_are_joined_in_a_data_frame_too():
    rows = animals(first=lambda species: "dog" if species == "dog" else KINDS[species], second=str)
    new(saved(rows))
    samples = load_script("start/program.py").read(pd.DataFrame(rows))
    assert [sample["labels"] for sample in samples] == [[row["first"], row["second"]] for row in rows]


def test_a_wide_table_leaves_the_script_short():
    new(saved(animals(species=str, **{f"gene {number}": lambda _: random.random() for number in range(200)})))
    assert len(Path("start/program.py").read_text().splitlines()) < 70
    [sample, *_] = load_script("start/program.py").read("a.csv")
    assert len(sample["numbers"]) == 201


TOKENS = ["Ann", "Lee", "joined", "Acme"]
TAGS = ["B-Peop", "I-Peop", "O", "B-Org"]
SPERT = {
    "tokens": TOKENS,
    "entities": [{"type": "Peop", "start": 0, "end": 2}, {"type": "Org", "start": 3, "end": 4}],
    "relations": [{"type": "Work_For", "head": 0, "tail": 1}],
}
ENTITIES = {("people", "Ann Lee"), ("organization", "Acme")}
EMPLOYMENT = {*ENTITIES, ("work_for", "Ann Lee", "Acme")}
CORPORA = {
    "a.conll": ("".join(f"{token} {tag}\n" for token, tag in zip(TOKENS, TAGS, strict=True)), ENTITIES),
    "a.corp": ("1\tPeop\t0\tO\tN/N\tAnn/Lee\tO\tO\tO\n1\tOrg\t1\tO\tN\tAcme\tO\tO\tO\n\n0\t1\tWork_For\n", EMPLOYMENT),
    "spert.jsonl": (json.dumps(SPERT), EMPLOYMENT),
    "offsets.jsonl": (
        json.dumps({"text": "Ann Lee joined Acme", "label": [[0, 7, "Peop"], [15, 19, "Org"]]}),
        ENTITIES,
    ),
    "tags.jsonl": (
        json.dumps({"tokens": TOKENS, "pos": list("NNVN"), "ner": TAGS}),
        {("tag=B-Peop", "Ann"), ("tag=I-Peop", "Lee"), ("tag=O", "joined"), ("tag=B-Org", "Acme")},
    ),
}


@pytest.mark.parametrize("name", CORPORA)
def test_a_corpus_is_learned(name):
    text, facts = CORPORA[name]
    Path(name).write_text(f"{text}\n" * 24)
    new(name, "--map", "Peop=people", "--map", "Org=organization", ontology=ONTOLOGIES / "emr.owl")
    trained(name, epochs=8).save("model")
    prediction = regr.load("model").predict(name)[0]
    assert {(fact.concept.name, *fact.texts) for fact in prediction.entities + prediction.relations} == facts


@pytest.mark.parametrize("others", [{"Comments": []}, {"topics": ["work"]}, {"tokens": TOKENS}])
def test_a_list_of_texts_beside_offsets_in_characters_is_not_taken_for_the_words(others):
    record = json.loads(CORPORA["offsets.jsonl"][0])
    Path("plain.jsonl").write_text(f"{json.dumps(record)}\n" * 4)
    new("plain.jsonl", ontology=None)
    plain = Path("start").rename("plain") / "program.py"
    Path("a.jsonl").write_text(f"{json.dumps(record | others)}\n" * 3 + json.dumps(record | others | {"late": 1}))
    assert f"Not read: {next(iter(others))!r}, 'late'." in new("a.jsonl", ontology=None)
    assert Path("start/program.py").read_text() == plain.read_text().replace("plain.jsonl", "a.jsonl")


@pytest.mark.parametrize(
    ("labels", "way_out"),
    [
        (["B-P", "E-P", "O", "S-O"], "L- for E- and U- for S-"),
        ([1, 2, 0, 3], "Write the names instead"),
        ([{"start": 0, "end": 2, "label": "P"}], "Write each span as"),
    ],
)
def test_labels_of_words_that_no_script_could_read_are_refused(labels, way_out):
    Path("a.jsonl").write_text(f"{json.dumps({'tokens': TOKENS, 'ner': labels})}\n" * 4)
    with pytest.raises(InputError, match=way_out):
        new("a.jsonl", "--labels", "ner", ontology=None)


def test_it_asks_about_a_corpus_with_abbreviations():
    Path("a.conll").write_text(f"{CORPORA['a.conll'][0]}\n" * 2)
    with pytest.raises(InputError, match="Did you mean --map Peop=people --map Org=organization"):
        new("a.conll", ontology=ONTOLOGIES / "emr.owl")


def test_without_data_it_says_what_it_picked():
    said = run_command("new", ONTOLOGIES / "emr.owl", "start", "--concept", "kill", "--concept", "people").out
    assert "add --data FILE" in said
    assert "1 of 7 classes: 'people'.\n" in said
    Path("many.omn").write_text("Ontology:\n" + "".join(f"Class: c{number}\n" for number in range(30)))
    assert "It picked those with the most subclasses" in run_command("new", "many.omn", "other").out
