"""Experts as learners within a Program."""

from pathlib import Path

import pytest

from benchmarks.experts_corpora import ACCURACIES, expert_scores, f1, simulate, typing_program, vote_score, without_gold
from regr import Concept, Program
from regr.data import JsonLines
from regr.errors import DeclarationError, InputError
from regr.experts import EPLearner, ExpertProcess, MEPLearner, ProcessLearner, SpanStep, Stack
from regr.program import load_script
from regr.sensor import EmbedderLearner, LabelSensor, LogisticRegressionLearner, ReaderSensor

PROGRAMS = Path(__file__).parents[2] / "programs"
PEERS = dict.fromkeys(ACCURACIES, 0.7) | {"worst": 0.3}
TRAIN, TEST = simulate(100, PEERS), simulate(40, PEERS, seed=1)
BAR = max(vote_score(TEST), *expert_scores(TEST).values())


def score(program):
    return f1(TEST, [prediction.labelled()["gold"] for prediction in program.predict(without_gold(TEST))])


@pytest.mark.parametrize("kind", [EPLearner, MEPLearner])
def test_fit_save_load_and_predict(kind, tmp_path):
    (trained, _), (loaded, learner) = typing_program(kind, PEERS), typing_program(kind, PEERS)
    trained.fit(TRAIN)
    trained.save(tmp_path)
    assert score(loaded.load(tmp_path)) == score(trained) > BAR
    assert loaded.evaluate(TEST).decoded.violations == 0
    decision = max(learner.explain(loaded, TEST[0]), key=lambda decision: decision.probability)
    assert [decision.candidate.start, decision.candidate.end, decision.label] in TEST[0]["experts"][decision.trusted]
    assert max(fact.confidence for fact in loaded.predict(TEST[:1])[0].entities) == pytest.approx(decision.probability)


@pytest.mark.parametrize(("kind", "method"), [(EPLearner, "ewh"), (EPLearner, Stack(trees=5)), (MEPLearner, "passive")])
def test_partial_fit(kind, method):
    program, _ = typing_program(kind, PEERS, method=method)
    for start in range(0, 100, 50):
        program.partial_fit(TRAIN[start : start + 50])
    assert score(program) > BAR


def animals(experts, kind=EPLearner, **options):
    sound, animal, dog, cat = map(Concept, ("sound", "animal", "dog", "cat"))
    animal.is_a(sound)
    dog.is_a(animal)
    cat.is_a(animal)
    dog.not_a(cat)
    sound["text"] = ReaderSensor("text")
    learner = kind(sound["text"], experts=experts, **options)
    for concept in (animal, dog, cat):
        concept["label"] = LabelSensor("kind")
        concept["label"] = learner
    return sound


KINDS = {"woof": "dog", "meow": "cat", "moo": "animal", "tick": []}
SOUNDS = [{"text": f"{text} {n}", "kind": kind} for n in range(15) for text, kind in KINDS.items()]
EXPERTS = {"knows": lambda text: KINDS[text.split()[0]], "cats": lambda text: "cat", "broken": lambda text: 1 / 0}


def concepts(program, text):
    return {fact.concept.name for fact in program.predict([{"text": text}])[0].entities}


@pytest.mark.parametrize("kind", [EPLearner, MEPLearner])
def test_functions_as_experts_over_a_hierarchy(kind):
    program = Program(animals(EXPERTS, kind), progress=False)
    program.fit(SOUNDS)
    assert [concepts(program, text) for text in KINDS] == [{"animal", "dog"}, {"animal", "cat"}, {"animal"}, set()]


def test_a_program_of_format_1_still_loads():
    program = Program(animals(EXPERTS, method="global")).load(Path(__file__).parent / "saved_v1" / "program")
    assert concepts(program, "woof") == {"animal", "dog"}  # untrained, it would be a tie with "cat"
    assert program.predict([{"text": "woof"}])[0].confidence("dog") > 0.9


def test_beside_a_gradient_learner():
    sound = animals(EXPERTS, method="global")
    loud = Concept("loud")
    loud.is_a(sound)
    sound["vector"] = EmbedderLearner("words", 4, sound["text"])
    loud["label"] = ReaderSensor("loud")
    loud["label"] = LogisticRegressionLearner(sound["vector"])
    program = Program(sound, progress=False, epochs=15, learning_rate=0.1)
    program.fit([sample | {"loud": sample["kind"] == "dog"} for sample in SOUNDS])
    assert (concepts(program, "woof"), concepts(program, "meow")) == ({"animal", "dog", "loud"}, {"animal", "cat"})


def test_experts_keep_their_own_names_for_concepts():
    experts = {"latin": lambda text: {"woof": "Canis", "meow": "Felis"}.get(text.split()[0], "O")}
    program = Program(animals(experts, method="global", names={"Canis": "dog", "Felis": "cat", "O": False}))
    program.partial_fit(SOUNDS)
    assert (concepts(program, "woof"), concepts(program, "tick")) == ({"animal", "dog"}, set())


def test_a_label_that_is_no_concept_is_named():
    program, _ = typing_program(EPLearner, PEERS)
    with pytest.raises(InputError, match=r"'persn' names no concept\. Did you mean 'person'"):
        program.fit([TRAIN[0] | {"experts": {"best": [[0, 4, "persn"]]}}])


def test_mep_takes_only_coordination():
    with pytest.raises(DeclarationError, match="Use EPLearner"):
        animals(EXPERTS, MEPLearner, method="ewh")


def test_a_process_learner_has_no_recorded_answers_to_read():
    text = animals(EXPERTS)["text"]
    with pytest.raises(DeclarationError, match="never answer"):
        ProcessLearner(ExpertProcess(SpanStep(["tagger"])), text, text)


def test_the_nerd_program(tmp_path):
    samples, program = JsonLines().read(PROGRAMS / "data" / "nerd.jsonl"), load_script(PROGRAMS / "nerd.py")
    program.fit(samples[:40], out=tmp_path, progress=False)
    evaluation = load_script(PROGRAMS / "nerd.py").load(tmp_path).evaluate(samples[120:])
    assert evaluation.f1 > 0.75 and evaluation.decoded.violations == 0
