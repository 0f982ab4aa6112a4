"""The Python calls of overview.py. Each function sets its case up, and returns what is to be timed.

What runs on compiled loops is called once beforehand, since loading those is a cost of starting.
"""

import atexit
import json
import sys
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from time import process_time

import numpy as np
from overview_inputs import NAMES, PROGRAMS, ROWS, emr, examples, ontology, probabilities_of, scored, small_ontology

import regr

CLOCKS = [process_time]  # a case that starts a server adds the server's


def compile_ontology(_):
    # Naming them now keeps their imports out of the time.
    load = regr.load_ontology
    decoder = regr.Decoder
    return lambda: decoder(load("large.omn"))


def draw_graph(_):
    load = regr.load_ontology
    write = regr.write_report
    return lambda: write(load("large.omn"), output="graph.html")


def decode(scale):
    decoder, _, scores = scored(ROWS * scale)
    return lambda: decoder(scores)


def marginals(scale):
    decoder, _, scores = scored(ROWS * scale)
    decoder.marginals(scores[:1])
    return lambda: decoder.marginals(scores)


def log_partition(scale):
    decoder, _, scores = scored(ROWS * scale)
    decoder.log_partition(scores[:1])
    return lambda: decoder.log_partition(scores)


def sample(scale):
    decoder, _, scores = scored(ROWS * scale)
    decoder.sample(10, scores[:1], seed=0)
    return lambda: decoder.sample(10, scores, seed=0)


def nearest(scale):
    decoder, _, scores = scored(ROWS * scale)
    probabilities = probabilities_of(scores)
    decoder.nearest(probabilities[:10])
    return lambda: decoder.nearest(probabilities)


def explain(scale):
    decoder, _, scores = scored(50 * scale)
    return lambda: [decoder.why(NAMES[row % len(NAMES)], 0, scores[row : row + 1]) for row in range(len(scores))]


def layer(scale):
    import torch

    tags = ["O", *(f"{place}-{kind}" for kind in ("PER", "LOC", "ORG", "MISC") for place in "BI")]
    head = regr.ConstraintLayer.for_tags(tags)
    torch.manual_seed(0)
    logits = torch.randn(32, 50, len(tags), requires_grad=True)
    mask = torch.arange(50) < torch.randint(5, 51, (32, 1))
    labels = head.decode(torch.randn_like(logits), mask)

    def steps(count):
        for _ in range(count):
            head(logits, labels).mean().backward()
            head.decode(logits, mask)

    steps(1)
    return lambda: steps(50 * scale)


def classify(scale):
    from sklearn.neural_network import MLPClassifier

    _, gold, scores = scored(ROWS * scale)
    model = regr.ConsistentClassifier(MLPClassifier(max_iter=50, random_state=0), "small.omn", concepts=NAMES)
    model.fit(scores[:2000], gold[:2000])
    return lambda: model.predict(scores)


def decode_facts(_):
    decoded = regr.decode_facts
    return lambda: decoded("world.omn", "facts.csv").triples


def check_shapes(_):
    check = regr.check_facts
    return lambda: check("shapes.ttl", "staff.ttl")


def requests(arguments, path, bodies):
    """Start `regr serve`, and return a function that sends it the bodies, one after another."""
    from serving import cpu_seconds, serving, total

    running = ExitStack()
    atexit.register(running.close)
    server, port = running.enter_context(serving(arguments))
    CLOCKS.append(lambda: total(server, cpu_seconds))
    connection = HTTPConnection("127.0.0.1", port)

    def send(chosen):
        for body in chosen:
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            reply = connection.getresponse()
            content = reply.read()
            assert reply.status == 200, content

    send(bodies[:1])
    return lambda: send(bodies)


def in_groups(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def serve_ontology(scale):
    from facts import generated

    triples, _ = generated(ROWS)
    facts = [dict(zip(("subject", "predicate", "object"), triple, strict=True)) for triple in triples[: 450 * scale]]
    return requests(["world.omn"], "/decode", [{"facts": group} for group in in_groups(facts, 9)])


def tune_facts(_):
    tune = regr.tune_facts
    return lambda: tune("places.omn", "answers.csv", "truth.csv")


def decode_tuned(_):
    decoded = regr.decode_facts
    return lambda: decoded("places.omn", "answers.csv", tuned="tuned").triples


def tune_scores(scale):
    decoder, gold, scores = scored(200 * scale)
    return lambda: decoder.tune(scores - 2, gold=gold)


def decode_tuned_scores(scale):
    decoder, gold, scores = scored(ROWS * scale)
    timid = scores - 2
    tuned = regr.Decoder(small_ontology(), NAMES, [], tuned=decoder.tune(timid[:100], gold=gold[:100]))
    return lambda: tuned(timid)


def fit(_):
    import torch._dynamo  # noqa: F401 (torch's optimizers import it when the first is made)

    program = emr()
    return lambda: program.fit("text.json", epochs=1)


def self_train(_):
    program = emr()
    labelled = program.read(PROGRAMS / "data" / "emr.corp")
    program.fit(labelled, epochs=3)
    return lambda: program.fit(labelled, unlabelled="text.json", epochs=1)


def predict(_):
    program = regr.load("model")
    return lambda: program.predict("text.json")


def serve_model(_):
    samples = [{"tokens": record["tokens"]} for record in json.loads(Path("text.json").read_text())]
    return requests(["--model", "model"], "/predict", [{"samples": group} for group in in_groups(samples, 6)])


def load(scale):
    from regr.sensor import LabelSensor, LogisticRegressionLearner, ReaderSensor

    Path("wide.omn").write_text(ontology(100 * scale))
    graph = regr.load_ontology("wide.omn")
    root, *classes = graph.concepts
    root["features"] = ReaderSensor("features")
    for concept in classes:
        concept["label"] = LabelSensor("labels")
        concept["label"] = LogisticRegressionLearner(root["features"])
    regr.Program(graph).fit([{"features": np.ones(50), "labels": []}], epochs=1, out="wide")
    return lambda: regr.load("wide")


def combine_labels(_):
    from regr.experts import LabelCombiner

    return lambda: LabelCombiner().fit("votes.csv").predict("votes.csv")


def documents(scale):
    from experts_corpora import simulate

    from regr.experts import SpanCombiner

    return SpanCombiner(), simulate(100 * scale, {f"system {k}": 0.5 + 0.05 * k for k in range(7)}, seed=1)


def learn_spans(scale):
    combiner, given = documents(scale)
    return lambda: combiner.fit(given)


def combine_spans(scale):
    combiner, given = documents(scale)
    combiner.fit(given[:100])
    return lambda: combiner.predict(given)


def plan(scale):
    from services import PREFIXES, conditions, start

    from regr.experts.services import Agent, Service

    texts = {f"S{k}": conditions(f"S{k}", [f"T{k // 4}"], f"T{k // 4 + 1}") for k in range(200 * scale)}
    services = [Service(name, f"https://example.org/{name}", *text, PREFIXES) for name, text in texts.items()]
    return lambda: Agent(services).plan(start(2), f"?x a :T{50 * scale}")


def route(scale):
    from regr.experts.routing import Router, layered_network, simulate

    return lambda: list(simulate(layered_network(6), Router(), 2000 * scale))


def extract_rules(scale):
    from regr.rules import extract

    states, actions = examples(scale)
    return lambda: extract(states, actions).predict(states)


def prune_rules(scale):
    from regr.rules import extract

    states, actions = examples(scale, noise=0.2)
    return lambda: extract(states, actions, prune=True)


def chain(scale):
    from swrl import BILLING, Rules, lines

    rules = Rules(*BILLING)
    facts = lines(10_000 * scale)
    return lambda: rules.run(facts).derived


def cpu_time():
    return sum(clock() for clock in CLOCKS)


if __name__ == "__main__":
    work = globals()[sys.argv[1]](int(sys.argv[2]))
    started = cpu_time()
    work()
    Path("seconds").write_text(str(cpu_time() - started))
