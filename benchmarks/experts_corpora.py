"""Corpora of systems' answers, and ways to score on them, for benchmarks/experts.py and the tests."""

from collections import Counter
from pathlib import Path
from random import Random

import regr

TYPES = ("person", "location", "corporation", "group", "product", "creative-work")
ACCURACIES = {"best": 0.9, "good": 0.75, "fair": 0.65, "weak": 0.55, "worst": 0.4}


def simulate(count, accuracies=ACCURACIES, seed=0):
    """Return documents of eight random names, five of them entities, marked by systems that err at random."""
    random, documents = Random(seed), []
    for _ in range(count):
        text = " ".join("".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=4)).title() for _ in range(8))
        truth = random.sample([*random.choices(TYPES, k=5), None, None, None], 8)
        experts = {
            name: _spans([label if random.random() < accuracy else _mistake(label, random) for label in truth])
            for name, accuracy in accuracies.items()
        }
        documents.append({"text": text, "gold": _spans(truth), "experts": experts})
    return documents


def _mistake(label, random):
    return random.choice([other for other in (*TYPES, None, None) if other != label])


def _spans(labels):
    return [[5 * place, 5 * place + 4, label] for place, label in enumerate(labels) if label]


def f1(documents, predicted):
    """Return the micro-F1 on exact span and label."""
    gold, found = (
        {(place, *span) for place, spans in enumerate(side) for span in spans}
        for side in ([document["gold"] for document in documents], predicted)
    )
    return 2 * len(gold & found) / (len(gold) + len(found))


def without_gold(documents):
    return [{key: value for key, value in document.items() if key != "gold"} for document in documents]


def cross_validate(documents, fit_and_predict, folds=10):
    """Return the F1 over all folds. A document's fold is its place modulo their number."""
    predicted = [None] * len(documents)
    for fold in range(folds):
        train = [document for place, document in enumerate(documents) if place % folds != fold]
        predicted[fold::folds] = fit_and_predict(train, without_gold(documents[fold::folds]))
    return f1(documents, predicted)


def expert_scores(documents):
    return {name: f1(documents, [d["experts"][name] for d in documents]) for name in documents[0]["experts"]}


def vote_score(documents, least=None):
    """Return the F1 of the spans that so many systems mark; by default, more than half."""
    least = least or len(documents[0]["experts"]) // 2 + 1
    votes = (Counter(span for spans in d["experts"].values() for span in map(tuple, spans)) for d in documents)
    return f1(documents, [disjoint(span for span, count in counts.most_common() if count >= least) for counts in votes])


def disjoint(ranked):
    """Return the spans that overlap none that was kept before them."""
    kept = []
    for span in ranked:
        if all(span[1] <= other[0] or other[1] <= span[0] for other in kept):
            kept.append(span)
    return kept


def with_copies(documents, name, count=5):
    return [d | {"experts": d["experts"] | {f"copy {k}": d["experts"][name] for k in range(count)}} for d in documents]


def typing_program(kind, experts, **options):
    """Return a program over ontologies/wnut17.owl, and the learner of this kind that scores its types."""
    from regr.experts import recorded_spans
    from regr.sensor import LabelSensor, ReaderSensor

    graph = regr.load_ontology(Path(__file__).parents[1] / "ontologies" / "wnut17.owl")
    document, span = graph["document"], graph["span"]
    document.contains(span)
    document["text"], document["experts"] = ReaderSensor("text"), ReaderSensor("experts")
    recorded_spans(span, document["text"], document["experts"])
    regr.forbid_overlaps(graph["entity"])
    context = {"recorded": span["answers"], "text": document["text"], "bounds": span["bounds"]}
    learner = kind(span["phrase"], experts=list(experts), **context, **options)
    for name in TYPES:
        graph[name]["label"] = LabelSensor("gold", by=span["bounds"])
        graph[name]["label"] = learner
    return regr.Program(graph, progress=False), learner
