"""The scikit-learn meta-estimator."""

import pickle
from contextlib import suppress
from unittest import SkipTest

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import estimator_checks_generator

import regr
from regr.estimator import ConsistentClassifier

NAMES = ["animal", "plant", "dog", "cat", "rose"]
WORLDS = np.array(
    [[0, 0, 0, 0, 0], [1, 0, 0, 0, 0], [1, 0, 1, 0, 0], [1, 0, 0, 1, 0], [0, 1, 0, 0, 0], [0, 1, 0, 0, 1]]
)
RANDOM = np.random.default_rng(0)
KIND = RANDOM.integers(len(WORLDS), size=240)
Y = WORLDS[KIND]
X, FRESH = Y + RANDOM.normal(0, 0.7, Y.shape), RANDOM.normal(0.4, 1, (300, 5))


@pytest.fixture
def graph():
    animal, plant, dog, cat, rose = map(regr.Concept, NAMES)
    dog.is_a(animal)
    cat.is_a(animal)
    rose.is_a(plant)
    dog.not_a(cat)
    animal.not_a(plant)
    return animal.graph


@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(),
        OneVsRestClassifier(LogisticRegression()),
        MultiOutputClassifier(LogisticRegression()),
        ClassifierChain(LogisticRegression()),
        RandomForestClassifier(5, min_samples_leaf=40, random_state=0),
        make_pipeline(StandardScaler(), LogisticRegression()),
        FrozenEstimator(OneVsRestClassifier(LogisticRegression()).fit(X, Y)),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_it_predicts_the_most_probable_consistent_labels(graph, classifier):
    model = ConsistentClassifier(classifier, graph, concepts=NAMES).fit(X, Y)
    chances, predicted = model._own_probabilities(FRESH), model.predict(FRESH)
    likelihoods = np.where(WORLDS, chances[:, None], 1 - chances[:, None]).prod(axis=2)
    chosen = (predicted[:, None] == WORLDS).all(axis=2)
    assert likelihoods[chosen] == pytest.approx(likelihoods.max(axis=1))
    for row in model.predict_proba(FRESH[:20]):  # each is a mixture of the consistent outputs
        assert nnls(np.vstack((WORLDS.T, np.ones(len(WORLDS)))), np.append(row, 1))[1] < 1e-7
    assert (model.predict(X) == Y).mean() > max(Y.mean(), 1 - Y.mean())


def test_a_pipeline_in_a_grid_search(graph, tmp_path):
    regr.save_ontology(graph, tmp_path / "pets.ttl")
    pipeline = make_pipeline(StandardScaler(), ConsistentClassifier(LogisticRegression(), tmp_path / "pets.ttl"))
    grid = {"consistentclassifier__estimator__C": [1e-6, 1]}
    search = GridSearchCV(
        pipeline, grid, cv=2, scoring=["f1_micro", "average_precision"], refit="f1_micro", error_score="raise"
    )
    search.fit(X, pd.DataFrame(Y, columns=[name.title() for name in NAMES]))
    assert search.best_params_ == {"consistentclassifier__estimator__C": 1}
    predicted = pickle.loads(pickle.dumps(search)).predict(FRESH)
    assert (predicted[:, None] == WORLDS).all(axis=2).any(axis=1).all()


def test_columns_of_names_are_softmaxes_that_must_agree(graph):
    outcomes = np.array(
        [["-", "-"], ["animal", "-"], ["animal", "dog"], ["animal", "cat"], ["plant", "-"], ["plant", "rose"]]
    )
    model = ConsistentClassifier(LogisticRegression(), graph, ignore=["-"]).fit(X, outcomes[KIND])
    chances = [
        own[:, np.searchsorted(model.classes_[k], outcomes[:, k])]
        for k, own in enumerate(model._own_probabilities(FRESH))
    ]
    assert (model.predict(FRESH) == outcomes[(chances[0] * chances[1]).argmax(axis=1)]).all()
    (neither, animal, plant), (_, cat, dog, rose) = (output.T for output in model.predict_proba(FRESH))
    assert neither + animal + plant == pytest.approx(1)
    assert (cat + dog <= animal + 1e-7).all()
    assert (rose <= plant + 1e-7).all()
    assert (model.predict(FRESH)[:, 1] != model.estimators_[1].predict(FRESH)).any()
    assert (len(graph.concepts), graph.requirements) == (5, [])


def test_one_column_never_picks_an_impossible_class(graph):
    regr.Concept("triffid").is_a(graph["animal"], graph["plant"])
    names = ["triffid", "animal", "dog", "cat", "plant", "rose"]
    model = ConsistentClassifier(LogisticRegression(), graph, concepts=names).fit(X, KIND)
    assert (model.predict(FRESH) == 1 + model.predict_proba(FRESH)[:, 1:].argmax(axis=1)).all()
    assert model.why("triffid", FRESH).loss == np.inf


def test_why_names_the_axiom(graph):
    model = ConsistentClassifier(LogisticRegression(), graph, concepts=NAMES).fit(X, csr_matrix(Y))
    row = np.flatnonzero((model.predict_proba(FRESH)[:, 4] > 0.5) & (model.predict(FRESH)[:, 4] == 0))[0]
    assert "rose SubClassOf plant" in model.why("rose", FRESH, row).axioms
    assert clone(model).ontology is graph


def test_a_concept_without_examples_and_labels_that_contradict(graph):
    y = Y * [1, 0, 1, 1, 1]
    with pytest.warns(UserWarning, match=f"{Y[:, 4].sum()} rows of y contradict"):
        model = ConsistentClassifier(LogisticRegression(), graph, concepts=NAMES).fit(X, y)
    assert not model._own_probabilities(FRESH)[:, 1].any()


@pytest.mark.parametrize(
    ("classifier", "options", "y", "message"),
    [
        (LinearSVC(), {"concepts": NAMES}, Y, "has no predict_proba"),
        (LogisticRegression(), {"concepts": NAMES[:2]}, Y, "5 columns of 0 and 1, and 2 are named"),
        (LogisticRegression(), {"concepts": [*NAMES[:4], "roses"]}, Y, "Did you mean 'rose'"),
        (LogisticRegression(), {"concepts": NAMES}, KIND, "classes 0 to 4, but y has 5"),
        (LogisticRegression(), {}, np.where(Y[:, 2], "dog", "other"), "no class 'other'.*`ignore`"),
    ],
)
def test_mistakes_are_named(graph, classifier, options, y, message):
    with pytest.raises(regr.RegrError, match=message):
        ConsistentClassifier(classifier, graph, **options).fit(X, y)


@pytest.mark.filterwarnings("ignore")
def test_the_checks_of_scikit_learn():
    # The checks make up their classes: numbers and words, and 3 or 5 columns of labels that have no names.
    names = [*map(str, range(-1, 10)), *(f"{number}.0" for number in range(4)), "one", "two", "three"]
    graph = regr.Graph(*map(regr.Concept, names))
    checks = list(estimator_checks_generator(ConsistentClassifier(LogisticRegression(), graph)))
    for model, check in checks:
        name = getattr(check, "func", check).__name__
        width = 5 if "multilabel" in name else 3 if name == "check_classifier_multioutput" else 0
        with suppress(SkipTest):
            check(clone(model).set_params(concepts=names[:width] or None))
    assert len(checks) > 60


def test_concepts_in_another_order_than_the_columns_are_refused(graph):
    with pytest.raises(regr.RegrError, match="another order"):
        ConsistentClassifier(LogisticRegression(), graph, concepts=NAMES[::-1]).fit(X, pd.DataFrame(Y, columns=NAMES))


def test_a_constraint_that_spans_rows_asks_which_belong_together():
    first, second = regr.Concept("first"), regr.Concept("second")
    second.is_a(first)
    x, _ = regr.variables("x y")
    first.graph.require(regr.count(x, second(x)) == 1)
    X, y = [[-2.0], [-1.0], [1.0], [2.0]], [[0, 0], [0, 0], [1, 1], [1, 1]]
    model = regr.ConsistentClassifier(LogisticRegression(), first.graph, concepts=["first", "second"]).fit(X, y)
    with pytest.raises(regr.RegrError, match="samples="):
        model.predict(X)
    assert model.predict(X, samples=[0, 0, 1, 1])[:, 1].tolist() == [0, 1, 0, 1]
    assert model.score(X, y, samples=[0, 0, 1, 1]) == 0.5


LEVELS = [["animal", None], ["animal", "dog"], ["animal", "cat"], ["plant", None], ["plant", "rose"]] * 8
PLAIN = np.eye(5)[list(range(5)) * 8]
LEAVES = np.array(["dog", "rose", "cat"])[KIND % 3]


@pytest.mark.parametrize("form", [list, pd.DataFrame, lambda rows: pd.DataFrame(rows, dtype="string")])
def test_levels_may_be_missing_and_are_scored(graph, form):
    search = GridSearchCV(ConsistentClassifier(LogisticRegression(), graph), {"estimator__C": [1e-9, 10]})
    search.set_params(cv=KFold(2), error_score="raise").fit(PLAIN, form(LEVELS))
    assert (search.best_params_, search.best_score_) == ({"estimator__C": 10}, 1)
    assert search.predict(PLAIN).tolist() == LEVELS
    model = search.best_estimator_
    assert model.score(PLAIN[:2], [["animal", None], ["animal", "cat"]], sample_weight=[3, 1]) == 0.75


@pytest.mark.parametrize("columns", [[2], [2, 4], [2, 3, 4]])
def test_roc_auc_and_cross_val_predict_for_any_number_of_concepts(graph, columns):
    model = ConsistentClassifier(LogisticRegression(), graph, concepts=[NAMES[k] for k in columns])
    y = Y[:, columns]
    assert (cross_val_score(model, Y, y, cv=2, scoring="roc_auc", error_score="raise") == 1).all()
    assert (cross_val_predict(model, Y, y, cv=2, method="predict_proba").round() == y).all()


def test_columns_that_lost_their_names_keep_to_the_combinations_of_y(graph):
    model = ConsistentClassifier(LogisticRegression(), graph)
    with pytest.warns(regr.InputWarning, match="keep to the combinations in y"):
        found = cross_val_predict(model, X, pd.DataFrame(Y, columns=NAMES), cv=2, method="predict_proba")
        model.fit(X, Y)
    animal, plant, dog, cat, rose = found.T
    assert (np.array([dog + cat - animal, rose - plant, animal + plant - 1]) < 1e-9).all()

    # Y has every world, so nothing is lost by not knowing the names.
    named = ConsistentClassifier(LogisticRegression(), graph, concepts=NAMES).fit(X, Y)
    assert (model.predict(FRESH) == named.predict(FRESH)).all()
    # A point is the nearest of a convex set if no corner of the set lies on the far side of it.
    nearest = model.predict_proba(FRESH)
    towards_own = model._own_probabilities(FRESH) - nearest
    assert (np.einsum("rc,rwc->rw", towards_own, WORLDS - nearest[:, None]) < 1e-9).all()

    [x] = regr.variables("x")
    graph.require(regr.count(x, graph["dog"](x)) <= 1)
    with pytest.raises(regr.RegrError, match="need the names"):
        model.fit(X, Y)


def test_in_and_around_what_turns_names_into_numbers(graph):
    inner = ConsistentClassifier(LogisticRegression(), graph)
    expected = cross_val_predict(LogisticRegression(), X, LEAVES, cv=2, method="predict_proba")
    assert cross_val_predict(inner, X, LEAVES, cv=2, method="predict_proba") == pytest.approx(expected, abs=1e-6)
    stack = StackingClassifier([("a", LogisticRegression())], cv=2)
    for model, plain in [
        (VotingClassifier([("a", inner)]), LogisticRegression()),
        (StackingClassifier([("a", inner)], cv=2), stack),
        (ConsistentClassifier(stack, graph), stack),
    ]:
        assert (model.fit(X, LEAVES).predict(X) == clone(plain).fit(X, LEAVES).predict(X)).all()


def test_numbers_need_names_where_the_ontology_rules_a_class_out(graph):
    graph["rose"].is_a(graph["animal"])
    with pytest.raises(regr.RegrError, match="list all the names, sorted"):
        VotingClassifier([("a", ConsistentClassifier(LogisticRegression(), graph))]).fit(X, LEAVES)
    named = ConsistentClassifier(LogisticRegression(), graph, concepts=["cat", "dog", "rose"])
    for model in (named, VotingClassifier([("a", named)])):
        assert set(model.fit(X, LEAVES).predict(X)) == {"cat", "dog"}


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_cross_val_predict_gives_levels_that_agree(graph, form):
    levels = np.array(LEVELS)[KIND % 5]
    with pytest.warns(regr.InputWarning, match="keep to the combinations in y"):
        model = ConsistentClassifier(LogisticRegression(), graph)
        top, leaf = cross_val_predict(model, X, form(levels), cv=KFold(2), method="predict_proba")
    (animal, plant), (cat, dog, rose, neither) = top.T, leaf.T
    assert animal + plant == pytest.approx(1) and cat + dog + rose + neither == pytest.approx(1)
    assert (cat + dog <= animal + 1e-9).all() and (rose <= plant + 1e-9).all()
    with pytest.warns(regr.InputWarning):
        _, leaf = cross_val_predict(model, PLAIN, form(LEVELS), cv=KFold(2), method="predict_proba")
    assert leaf.argmax(axis=1).tolist() == [3, 1, 0, 3, 2] * 8


@pytest.mark.parametrize(
    "classifier",
    [
        make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression())),
        GridSearchCV(MultiOutputClassifier(LogisticRegression()), {}, cv=KFold(2)),
    ],
)
def test_a_wrapped_classifier_gets_the_form_of_y_that_it_takes(graph, classifier):
    assert ConsistentClassifier(classifier, graph).fit(PLAIN, LEVELS).predict(PLAIN).tolist() == LEVELS
    assert ConsistentClassifier(classifier, graph, concepts=NAMES).fit(Y, Y).score(Y, Y) == 1


def test_an_empty_text_is_a_missing_level(graph):
    levels = [[name or "" for name in row] for row in LEVELS]
    assert ConsistentClassifier(LogisticRegression(), graph).fit(PLAIN, levels).predict(PLAIN).tolist() == levels
    with pytest.raises(regr.RegrError, match="None for each missing level"):
        ConsistentClassifier(LogisticRegression(), graph).fit(PLAIN, [list(filter(None, row)) for row in LEVELS])


def test_score_compares_like_with_like(graph):
    frame = pd.DataFrame(Y, columns=NAMES)
    model = ConsistentClassifier(LogisticRegression(), graph)
    assert model.fit(Y, frame).score(Y, frame[NAMES[::-1]]) == 1
    with pytest.raises(regr.RegrError, match="one has names and the other numbers"):
        model.fit(X, LEAVES).score(X, KIND % 3)


def test_a_frozen_softmax_must_have_the_order_of_the_columns(graph):
    model = ConsistentClassifier(FrozenEstimator(LogisticRegression().fit(Y, LEAVES)), graph)
    y = pd.get_dummies(LEAVES)
    assert model.fit(Y, y).score(Y, y) == 1
    with pytest.raises(regr.RegrError, match="another order"):
        model.fit(Y, y[["rose", "dog", "cat"]])
