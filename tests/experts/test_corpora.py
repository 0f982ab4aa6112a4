"""Real systems' answers."""

from collections import Counter

import pytest

from benchmarks.experts_corpora import cross_validate, expert_scores, f1, typing_program, vote_score, without_gold
from regr.data import JsonLines
from regr.experts import EPLearner, MEPLearner, SpanCombiner


@pytest.fixture
def corpus(shared_data):
    return lambda name: JsonLines().read(shared_data / "experts" / f"{name}.jsonl")


def default(train, test):
    return SpanCombiner().fit(train).predict(test)


def under_a_budget_of_three(documents, folds, method="stack"):
    """Return the F1 with the linkers as functions, and the most calls that one document took."""
    recorded, most = {d["text"]: d["experts"] for d in documents}, []

    def fit_and_predict(train, test):
        calls = Counter()
        linkers = {
            name: lambda text, name=name: calls.update([text]) or recorded[text][name] for name in train[0]["experts"]
        }
        train, test = ([d | {"experts": {}} for d in part] for part in (train, test))
        predicted = SpanCombiner(method, experts=linkers, budget=3).fit(train).predict(test)
        most.append(max(calls.values()))
        return predicted

    return cross_validate(documents, fit_and_predict, folds), max(most)


def distinct(documents):
    return list({document["text"]: document for document in documents}.values())


def test_three_of_nine_linkers_are_called_for_a_document(corpus):
    documents = distinct(corpus("aida-conll-dev"))
    score, calls = under_a_budget_of_three(documents, 2, "global")
    assert calls == 3 and score > vote_score(documents)


@pytest.mark.slow
def test_three_linkers_keep_98_percent(corpus):
    documents = distinct(corpus("aida-conll-dev"))
    score, calls = under_a_budget_of_three(documents, 10)
    assert calls == 3 and score >= 0.98 * cross_validate(documents, default)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["wnut17", "aida-conll-dev", "spotlight", "derczynski"])
def test_the_default_beats_every_expert_and_every_vote(corpus, name):
    documents = corpus(name)
    votes = [vote_score(documents, least + 1) for least in range(len(documents[0]["experts"]))]
    assert cross_validate(documents, default) > max(*votes, *expert_scores(documents).values())


@pytest.mark.slow
@pytest.mark.parametrize("kind", [EPLearner, MEPLearner])
def test_the_learners_beat_the_best_tagger_and_the_majority(corpus, kind):
    train, test = corpus("wnut17")[::2], corpus("wnut17")[1::2]
    program, _ = typing_program(kind, train[0]["experts"])
    program.fit(train)
    predicted = [prediction.labelled()["gold"] for prediction in program.predict(without_gold(test))]
    assert f1(test, predicted) > max(vote_score(test), *expert_scores(test).values())
    assert program.evaluate(test).decoded.violations == 0
