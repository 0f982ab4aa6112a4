"""Hierarchical knowledge bases: rules with exceptions, that people can read (Apeldoorn 2023)."""

from regr.rules.base import RuleBase
from regr.rules.checking import Check
from regr.rules.discretising import cluster_centres
from regr.rules.extraction import extract
from regr.rules.relevance import relevance
from regr.rules.rule import Rule
from regr.rules.symbols import Interval
from regr.rules.weights import from_weights
