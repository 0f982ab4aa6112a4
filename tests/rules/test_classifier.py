import numpy as np
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from regr.rules import RuleClassifier


def test_it_keeps_scikit_learns_conventions():
    check_estimator(RuleClassifier(), on_skip=None)


def test_it_is_about_as_accurate_as_a_tree():
    data = load_wine(return_X_y=True)
    rules, tree = (cross_val_score(m, *data).mean() for m in (RuleClassifier(), DecisionTreeClassifier(random_state=0)))
    assert rules > tree - 0.05


def test_text_numbers_and_gaps_need_no_encoding():
    frame = pd.DataFrame({"sky": ["rain", "sun", None] * 60, "wind": np.linspace(0, 9, 180)})
    go = pd.Series(
        np.where(frame.sky.isna(), "ask", np.where((frame.sky == "rain") & (frame.wind > 6), "stay", "walk"))
    )
    model = RuleClassifier().fit(frame, go.rename("go"))
    assert model.base_.target == "go"
    new = pd.DataFrame({"sky": ["rain", "rain", None, "snow"], "wind": [8.5, np.nan, 1, 8.5]})
    assert model.predict(new).tolist() == ["stay", "walk", "ask", "walk"]
    assert model.why(new)[2].sentence == "except when sky = missing: ask"
    assert RuleClassifier().fit(frame.to_numpy().tolist(), go).predict([["rain", 8.55]]).tolist() == ["stay"]

    model.base_.revise(["snow", 8.5], "stay")
    assert model.predict(new)[3] == model.classes_[model.predict_proba(new)[3].argmax()] == "stay"
