"""The parts of a saved tuning, read back from JSON.

People read such a file and may edit it, so each value is checked here, and not where it is first used. A wrong one
raises one of Python's own errors, which the loader reports as damage to the file.
"""

from collections.abc import Mapping
from math import isfinite
from typing import Any, get_args

from regr.tuning.answers import KINDS
from regr.tuning.decision import DecodingChoices
from regr.tuning.name_counts import NameCounts
from regr.tuning.report import TuningReport, TuningStep
from regr.tuning.rescorer import EvidenceSource, LinearPass, Rescorer
from regr.tuning.rules import MinedRule, RuleKind

_MAX_COUNT = 2**53  # a float holds each whole number up to here


def read_report(content: Mapping[str, Any]) -> TuningReport:
    figures = {name: float(content[name]) for name in ("alone", "threshold", "expected", "noise")}
    return TuningReport(
        _text(content["data"]),
        **figures,
        steps=list(map(_step, content["steps"])),
        broken={_text(axiom): _count(times) for axiom, times in content["broken"].items()},
        notes=read_texts(content["notes"]),
    )


def read_choices(content: Mapping[str, Any]) -> DecodingChoices:
    shifts = read_by_kind(content["shifts"])
    return DecodingChoices(shifts, _number(content["unproposed"]), _numbers(content["weights"]))


def read_rescorer(content: Mapping[str, Any]) -> Rescorer:
    names = NameCounts()
    for subject, predicate, target, right, wrong in content["names"]:
        names.right[subject, predicate, target] = _count(right)
        names.wrong[subject, predicate, target] = _count(wrong)
    spreads = read_by_kind(content["spreads"])
    if min(spreads) <= 0:
        raise ValueError("a spread is not positive")
    sources = [read_option(source, EvidenceSource) for source in content["sources"]]
    centres = read_by_kind(content["centres"])
    tails = [[_number(scale), _number(offset)] for (scale, offset), _ in zip(content["tails"], KINDS, strict=True)]
    rules = list(map(read_rule, content["rules"]))
    first = _linear_pass(content["first"])
    second = _linear_pass(content["second"])
    return Rescorer(sources, centres, spreads, tails, names, first, rules, second)


def read_rule(content: Mapping[str, Any]) -> MinedRule:
    kind = read_option(content["kind"], RuleKind)
    body = tuple((_text(iri), bool(is_backwards)) for iri, is_backwards in content["body"])
    if len(body) != (2 if kind == "chain" else 1):
        raise ValueError(f"a rule of the kind {kind!r} has {len(body)} steps")
    counts = (_count(content["support"]), _count(content["cases"]))
    weights = (_number(content["weight"]), _number(content["penalty"]), _number(content["new_weight"]))
    return MinedRule(kind, body, _text(content["head"]), *counts, *weights, _text(content["text"]))


def read_option(value: Any, options: Any) -> Any:
    """Return a value after checking that the `Literal` type `options` has it."""
    if value not in get_args(options):
        raise ValueError(f"{value!r} is none of {get_args(options)}")
    return value


def read_texts(values: Any) -> list[str]:
    if not isinstance(values, list):
        raise TypeError(f"{values!r} is no list")
    return list(map(_text, values))


def read_by_kind(values: Any) -> list[float]:
    """Return one number for classes and one for relations."""
    return [_number(value) for value, _ in zip(values, KINDS, strict=True)]


def _step(content: Mapping[str, Any]) -> TuningStep:
    log_loss = None if content["log_loss"] is None else float(content["log_loss"])
    return TuningStep(_text(content["name"]), float(content["f1"]), log_loss, bool(content["is_kept"]))


def _linear_pass(content: Mapping[str, Any]) -> LinearPass:
    shared = {section: _numbers(weights) for section, weights in content["shared"].items()}
    return LinearPass(shared, _numbers(content["offsets"]), _numbers(content["scales"]))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is no text")
    value.encode()  # JSON can hold half of a surrogate pair, which no other file can
    return value


def _numbers(content: Mapping[str, Any]) -> dict[str, float]:
    return {name: _number(value) for name, value in content.items()}


def _number(value: Any) -> float:
    number = float(value)
    if not isfinite(number):
        raise ValueError(f"it has the number {number}")
    return number


def _count(value: Any) -> int:
    if not 0 <= value <= _MAX_COUNT:
        raise ValueError(f"it has the count {value}")
    return int(value)
