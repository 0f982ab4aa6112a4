"""Rule bases beside scikit-learn's decision tree, in one run. Neither is pruned: rules_pruning.py measures that.

    python benchmarks/rules.py speed       # 100,000 examples of 10 sensors
    python benchmarks/rules.py accuracy    # iris, wine and breast cancer

Times are CPU seconds. The tree gets the same arrays of whole numbers, and text after an OrdinalEncoder.
"""

import argparse
from time import process_time

import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

from regr.rules import RuleClassifier, extract

EXAMPLES, SENSORS, SYMBOLS = 100_000, 10, 5
RANDOM = np.random.default_rng(0)


def planted(states):
    first = states[:, 0] == 1
    return np.select([(states[:, 2:5] == 3).all(axis=1), first & (states[:, 1] == 2), first], [3, 2, 1], 0)


def sums(states):
    return states[:, :3].sum(axis=1) % 3


def noise(states):
    return RANDOM.integers(4, size=len(states))


def timed(function, *arguments, **keywords):
    """Return the result and the least time of up to three runs."""
    times = []
    while len(times) < 3 and sum(times) < 1:
        started = process_time()
        result = function(*arguments, **keywords)
        times.append(process_time() - started)
    return result, min(times)


def speed() -> None:
    print("| Actions | States | Model | Training | States a second | Rules or leaves | Right on new states |")
    words = np.array(["lowest", "low", "middle", "high", "highest"], object)
    for task, as_text in [(planted, False), (planted, True), (sums, False), (noise, False)]:
        seen, new = RANDOM.integers(SYMBOLS, size=(2, EXAMPLES, SENSORS))
        actions, wanted = task(seen), task(new)
        steps = [OrdinalEncoder()] * as_text + [DecisionTreeClassifier(random_state=0)]
        if as_text:
            seen, new = words[seen].tolist(), words[new].tolist()
        models = {"regr": timed(extract, seen, actions), "tree": timed(make_pipeline(*steps).fit, seen, actions)}
        if task is sums:
            models["as published"] = timed(extract, seen, actions, min_gain=None)
        for name, (model, seconds) in models.items():
            answers, answering = timed(model.predict, new)
            size = model[-1].get_n_leaves() if name == "tree" else len(model)
            print(
                f"| {task.__name__} | {'text' if as_text else 'array'} | {name} | {seconds:.2f} s "
                f"| {EXAMPLES / answering:,.0f} | {size:,} | {(answers == wanted).mean():.1%} |",
                flush=True,
            )


def accuracy() -> None:
    print("| Data | Model | Accuracy | Rules or leaves | Conditions in them | Training |")
    models = {
        "RuleClassifier": RuleClassifier(prune=False),
        "tree": DecisionTreeClassifier(random_state=0),
        "tree of depth 3": DecisionTreeClassifier(max_depth=3, random_state=0),
    }
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=5, random_state=0)
    for title, load in [("iris", load_iris), ("wine", load_wine), ("breast cancer", load_breast_cancer)]:
        for name, model in models.items():
            run = cross_validate(model, *load(return_X_y=True), cv=folds, return_estimator=True)
            rules, conditions = np.mean([size(fitted) for fitted in run["estimator"]], axis=0)
            print(
                f"| {title} | {name} | {run['test_score'].mean():.1%} | {rules:.1f} | {conditions:.1f} "
                f"| {1000 * np.median(run['fit_time']):.0f} ms |"
            )


def size(model) -> tuple[int, int]:
    """A leaf counts as a rule whose conditions are the path to it."""
    if isinstance(model, RuleClassifier):
        return len(model.base_), sum(len(rule.premise) for rule in model.base_)
    depths = model.tree_.compute_node_depths()[model.tree_.children_left < 0] - 1
    return len(depths), depths.sum()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["speed", "accuracy"])
    {"speed": speed, "accuracy": accuracy}[parser.parse_args().part]()
