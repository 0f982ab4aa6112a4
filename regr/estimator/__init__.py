"""A scikit-learn meta-estimator whose predictions agree with an ontology."""

from regr.estimator.classifier import ConsistentClassifier

__all__ = ["ConsistentClassifier"]
