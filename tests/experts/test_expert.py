"""Asking, failing and caching."""

import asyncio
from threading import Event

import numpy as np
import pytest

from regr.errors import DeclarationError, InputError
from regr.experts import Expert, ExpertError, ExpertProcess, LabelStep, Match, Recorded, Status


def answers(expert, questions):
    return [reply.answer for reply in expert.ask(questions)]


def test_each_question_is_paid_for_once():
    asked = []
    expert = Expert(lambda word: asked.append(word) or (None if word == "?" else word.upper()))
    assert answers(expert, ["a", "?", "a"]) + answers(expert, ["?", "b"]) == ["A", None, "A", None, "B"]
    assert asked == ["a", "?", "b"]
    assert expert.counts == {Status.ANSWERED: 3, Status.ABSTAINED: 2}
    assert expert.knows("a") and not expert.knows("c")


def test_batches_hold_only_what_is_new():
    batches = []
    expert = Expert(lambda words: batches.append(words) or np.arange(len(words)), batched=True, batch_size=2)
    expert.ask(["a"])
    assert answers(expert, list("abcd")) == [0, 0, 1, 0]
    assert batches == [["a"], ["b", "c"], ["d"]]


def test_a_batch_of_the_wrong_length_is_a_failure():
    (reply, _) = Expert(lambda words: [1], batched=True).ask(["a", "b"])
    assert reply.status == Status.FAILED and "1 answers to 2" in reply.cause


def test_a_batch_that_is_a_dict_is_not_taken_for_its_keys():
    replies = Expert(lambda words: {word: len(word) for word in words}, batched=True).ask(["a", "b"])
    assert all(reply.answer is None and "gave a dict" in reply.cause for reply in replies)


def test_one_malformed_answer_does_not_lose_its_batch():
    expert = Expert(lambda words: [1, object()], batched=True)
    assert [reply.status for reply in expert.ask(["a", "b"])] == [Status.ANSWERED, Status.FAILED]
    assert expert.knows("a") and not expert.knows("b")


def test_the_cache_file_outlives_the_run_and_keeps_experts_apart(tmp_path):
    Expert(str.upper, "one", cache=tmp_path / "cache").ask(["a"])
    assert answers(Expert(str.lower, "one", cache=tmp_path / "cache"), ["a"]) == ["A"]
    assert answers(Expert(str.lower, "two", cache=tmp_path / "cache"), ["a"]) == ["a"]


def test_another_file_is_not_taken_for_a_cache(tmp_path):
    (tmp_path / "notes").write_text("my notes " * 50)
    with pytest.raises(ExpertError, match="notes"):
        Expert(str.upper, "one", cache=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "my notes " * 50


def test_a_failure_is_recorded_and_tried_again():
    divisors = iter([0, 2])
    expert = Expert(lambda number: number / next(divisors))
    assert expert.ask([4])[0].status == Status.FAILED
    assert "ZeroDivisionError" in expert.failures[0]
    assert answers(expert, [4]) == [2]


def test_an_answer_after_the_time_out_is_kept():
    release = Event()
    expert = Expert(lambda word: release.wait(30) and word, timeout=0.01)
    assert [expert.ask(["a"])[0].status for _ in range(2)] == [Status.TIMED_OUT] * 2
    release.set()
    while expert.ask(["a"])[0].status == Status.TIMED_OUT:
        pass
    assert (answers(expert, ["a"]), expert.calls) == (["a"], 1)


def test_questions_that_are_no_json_need_a_key():
    with pytest.raises(InputError, match="key="):
        Expert(str).ask([object()])
    assert answers(Expert(lambda kind: kind.__name__, key=repr), [int]) == ["int"]


def test_a_later_step_does_not_take_inputs_that_print_alike_for_the_same():
    class Picture:
        def __init__(self, number):
            self.number = number

        def __repr__(self):
            return "a picture"

    def predict(key):
        first = Expert(lambda picture: "digit", key=lambda picture: picture.number)
        second = Expert(lambda candidate: candidate.value.number, key=key)
        return ExpertProcess(LabelStep([first], "vote"), LabelStep([second], "vote")).predict([Picture(7), Picture(8)])

    with pytest.raises(InputError, match="key="):
        predict(None)
    assert predict(lambda candidate: candidate.value.number) == [[("digit", 7)], [("digit", 8)]]


def test_recorded_answers():
    assert answers(Recorded("table", {"a": 1}), ["a", "b"]) == [1, None]


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda: Expert({"a": 1}), "Recorded"),
        (lambda: Expert(str, cost=-1), "cost"),
        (lambda: Expert(str, cost="1"), "cost"),
        (lambda: Expert(str, timeout=float("inf")), "timeout"),
        (lambda: Expert(str, batch_size=4), "batched=True"),
        (lambda: Expert(asyncio.sleep), "async"),
        (lambda: Recorded("table", ["a"]), "dict by question"),
        (lambda: LabelStep([str], budget="3"), "budget"),
        (lambda: LabelStep([str], seed=-1), "seed"),
        (lambda: LabelStep([str], kernels=Match("size", len)), "as a list"),
        (lambda: ExpertProcess(LabelStep([str]), overlap=True), "for spans"),
        (lambda: LabelStep([]), "no experts"),
        (lambda: LabelStep([lambda x: 1, lambda x: 2]), "2 experts are called"),
        (lambda: LabelStep([Expert(str, cost=3)], budget=2), "never pays"),
        (lambda: LabelStep([str], "ewg"), "Did you mean 'ewh'"),
    ],
)
def test_bad_declarations(declare, cause):
    with pytest.raises(DeclarationError, match=cause):
        declare()
