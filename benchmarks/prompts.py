"""What definitions do to a language model's answers, and what a causal model saves by sharing prefixes.

python benchmarks/prompts.py definitions MODEL
python benchmarks/prompts.py prefixes MODEL

The classes, their definitions and their members are model-written.
"""

import sys
from time import process_time

import numpy as np
from sklearn.metrics import roc_auc_score

from regr import Concept
from regr.prompting import LocalModel
from regr.prompting.prompts import Prompt, question_about, row_prefix

# An everyday name, a technical one, the definition, and two members.
CLASSES = [
    ("bird", "avialan", "An animal with feathers and a beak.", ["a sparrow", "an eagle"]),
    ("fish", "teleost", "An animal with gills and fins.", ["a trout", "a salmon"]),
    ("insect", "hexapod", "A small animal with six legs.", ["a beetle", "a wasp"]),
    ("tree", "phanerophyte", "A tall plant with a trunk of wood.", ["an oak", "a pine"]),
    ("vehicle", "conveyance", "A machine that carries people or goods.", ["a truck", "a bus"]),
    ("garment", "habiliment", "Something that people wear.", ["a shirt", "a coat"]),
    ("drink", "potation", "A liquid that people swallow.", ["coffee", "lemonade"]),
]
SUBJECTS = [member for *_, members in CLASSES for member in members]


def answers(model, names, *, defined):
    """Return the log-odds, [subjects * classes]."""
    questions = [
        question_about(Concept(name), None, definition if defined else "")
        for name, (_, _, definition, _) in zip(names, CLASSES, strict=True)
    ]
    prefixes = [row_prefix([subject], is_pair=False) for subject in SUBJECTS]
    return model.log_odds([Prompt(prefix, question) for prefix in prefixes for question in questions])


def definitions(model):
    truth = [subject in members for subject in SUBJECTS for *_, members in CLASSES]
    print("| Names | Without definitions | With them | The mean of both |")
    for place, title in enumerate(["Everyday", "Technical"]):
        names = [entry[place] for entry in CLASSES]
        plain = answers(model, names, defined=False)
        defined = answers(model, names, defined=True)
        areas = [f"{roc_auc_score(truth, scores):.2f}" for scores in (plain, defined, plain + defined)]
        print(f"| {title} | {' | '.join(areas)} |", flush=True)


def prefixes(model):
    text = " ".join(f"The shop on the corner had a picture of {subject} in its window." for subject in SUBJECTS)
    prefix = row_prefix([text], is_pair=False)
    questions = [question_about(Concept(name), None, "") for entry in CLASSES for name in entry[:2]]
    model.log_odds([Prompt("", "Is it loaded?")])

    started = process_time()
    shared = model.log_odds([Prompt(prefix, question) for question in questions])
    shared_seconds = process_time() - started
    started = process_time()
    apart = model.log_odds([Prompt("", prefix + question) for question in questions])
    apart_seconds = process_time() - started
    print(f"{len(questions)} questions on {len(text.split())} words: {shared_seconds:.1f} s with the text read once,")
    print(f"{apart_seconds:.1f} s with it read for each. The log-odds differ by {np.abs(shared - apart).max():.4f}.")


if __name__ == "__main__":
    {"definitions": definitions, "prefixes": prefixes}[sys.argv[1]](LocalModel(sys.argv[2]))
