"""The generated inputs of overview.py. A function that is named after a subject writes its files, at some scale."""

import sys
from pathlib import Path
from random import Random

import numpy as np

import regr

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"
NAMES = [f"c{number}" for number in range(60)]
ROWS = 10_000
PLACES = "ObjectProperty: bornIn\nObjectProperty: locatedIn\nObjectProperty: citizenOf\n"


def ontology(size):
    """A ragged tree in which some siblings are disjoint, and some classes have a restriction."""
    random = Random(0)
    lines = ["Ontology: <http://example.org/overview>", "ObjectProperty: has", "Class: c0"]
    latest = {}  # each parent's youngest child
    for number in range(1, size):
        parent = random.randrange(number // 8, number // 3 + 1)
        lines.append(f"Class: c{number} SubClassOf: c{parent}")
        if parent in latest and random.random() < 0.6:
            lines.append(f"  DisjointWith: c{latest[parent]}")
        if random.random() < 0.1:
            lines.append(f"  SubClassOf: has some c{random.randrange(number)}")
        latest[parent] = number
    return "\n".join(lines)


def small_ontology():
    Path("small.omn").write_text(ontology(len(NAMES)))
    return regr.load_ontology("small.omn")


def scored(rows):
    """Return a decoder, consistent labels, and noisy log-odds around them."""
    decoder = regr.Decoder(small_ontology(), NAMES, [])
    random = np.random.default_rng(0)
    # Each row wants one concept, and decoding adds what that implies.
    wishes = np.where(np.eye(len(NAMES)), 100.0, -1.0)
    gold = decoder(wishes).labels[random.integers(len(NAMES), size=rows)]
    noise = 1.5 * random.standard_normal(gold.shape, np.float32)
    log_odds = np.where(gold, 2, -4) + noise
    return decoder, gold, log_odds.astype(np.float32)


def probabilities_of(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def examples(scale, noise=0.0):
    """Return states, and actions that follow a rule with an exception. A share of the actions is drawn at random."""
    random = np.random.default_rng(0)
    states = random.integers(4, size=(ROWS * scale, 8))
    usual_actions = np.where((states[:, 2] > 1) & (states[:, 5] == 0), 1, 0)
    is_exception = states[:, 0] == states[:, 1]
    actions = np.where(is_exception, 2, usual_actions)
    is_noise = random.random(len(actions)) < noise
    return states, np.where(is_noise, random.integers(3, size=len(actions)), actions)


def emr():
    from regr.program import load_script

    return load_script(PROGRAMS / "emr.py")


def write_csv(name, table, titles, form):
    np.savetxt(name, table, form, ",", header=",".join(titles), comments="")


def ontologies(scale):
    Path("large.omn").write_text(ontology(1000 * scale))


def scores(scale):
    import pyarrow as pa
    from pyarrow.parquet import write_table

    _, gold, log_odds = scored(ROWS * scale)
    probabilities = probabilities_of(log_odds)
    write_csv("scores.csv", probabilities, NAMES, "%.5f")
    write_csv("gold.csv", gold, NAMES, "%d")
    write_table(pa.table(list(probabilities.T), NAMES), "scores.parquet")


def facts(scale):
    import facts as graphs
    import shacl

    Path("world.omn").write_text(graphs.ontology(transitive=False))
    graphs.write_input(Path(), ROWS * scale, "csv")
    Path("shapes.ttl").write_text(shacl.PREFIXES + shacl.SHAPES)
    Path("staff.ttl").write_text(shacl.PREFIXES + "\n".join(shacl.statements(ROWS * scale, 0.01, Random(0))))


def tuning(scale):
    from pandas import DataFrame
    from tuning import simulate

    Path("places.omn").write_text(f"Ontology: <http://example.org/places>\n{PLACES}")
    answers, gold = simulate(300 * scale, 0)
    DataFrame(answers).to_csv("answers.csv", index=False)
    DataFrame(gold).to_csv("truth.csv", index=False)
    regr.tune_facts("places.omn", *map(DataFrame, simulate(100, 1))).save("tuned")


def programs(scale):
    program = emr()
    sentences = program.read(PROGRAMS / "data" / "emr.corp")
    program.fit(sentences, epochs=6, out="model")
    program.format.write("text.json", Random(0).choices(sentences, k=300 * scale))


def starter(scale):
    small_ontology()
    random = Random(0)
    words = [f"w{number}" for number in range(2000)]
    rows = ["id,message,plan,amount,kind"]
    tokens = []
    for number in range(2000 * scale):
        message = random.choices(words, k=12)
        plan = random.choice(["free", "pro"])
        rows.append(f"{number},{' '.join(message)},{plan},{random.random():.4f},{random.choice(NAMES[:10])}")
        tokens += [f"{word} {random.choice(['O', 'O', 'O', 'B-PER', 'B-LOC'])}" for word in message]
        tokens.append("")
    Path("tickets.csv").write_text("\n".join(rows))
    Path("tagged.conll").write_text("\n".join(tokens))


def experts(scale):
    from labels import simulate

    from regr.experts import LabelCombiner

    answers, _ = simulate(items=5000 * scale, workers=50, per_item=5)
    answers.to_csv("votes.csv", index=False)
    LabelCombiner().fit(answers[:5000]).save("panel")


def rules(scale):
    from regr.rules import extract

    states, actions = examples(scale)
    sensors = [f"s{number}" for number in range(states.shape[1])]
    extract(states[:2000], actions[:2000], sensors=sensors).save("given.rules")
    write_csv("noisy.csv", np.column_stack(examples(scale, noise=0.2)), [*sensors, "action"], "%d")


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))
