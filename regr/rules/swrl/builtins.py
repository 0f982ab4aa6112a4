"""The built-ins of SWRL for comparisons, arithmetic and strings, and our own aggregates.

A built-in is a test, such as `lessThan(?a, ?b)`, or has a result, which is its first argument: `add(?sum, ?a, ?b)`. The
other arguments are its inputs. An aggregate's inputs are the values at the ends of a path of properties.
"""

import math
import operator
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from regr.errors import suggestion
from regr.graph.swrl import Variable
from regr.rdf.iris import local_name
from regr.rdf.namespaces import SWRLB
from regr.rdf.regex import compile_pattern
from regr.rdf.xsd import zoned
from regr.rules.swrl import xpath
from regr.rules.swrl.clauses import BuiltInCall, Hop, ResultKind, Terms
from regr.rules.swrl.errors import BuiltInWarning, RuleError
from regr.rules.swrl.values import show

AGGREGATE_NAMESPACE = "urn:regr:swrl#"

_MANY = 1000
_MISTYPED = (TypeError, AttributeError, re.error)
FAILURES = (*_MISTYPED, ArithmeticError, ValueError)  # the errors that mean that a built-in does not hold


class _BuiltIn(NamedTuple):
    """A function, with the fewest and the most inputs that it takes.

    Attributes:
        kind: what it returns: whether the call holds ("test"), the result ("value"), or several results ("values").
        packed: whether it takes its inputs as one sequence.
    """

    function: Callable[..., Any]
    fewest: int
    most: int
    kind: ResultKind = "value"
    packed: bool = False


def _on_text(function: Callable[..., Any], fewest: int, most: int = 0, kind: ResultKind = "value") -> _BuiltIn:
    """Return a built-in whose inputs must all be text. Without `most`, it takes exactly `fewest`."""
    return _BuiltIn(lambda *inputs: function(*map(xpath.text_of, inputs)), fewest, max(fewest, most), kind)


def _total(values: list[Any]) -> Any:
    total = sum(values)
    return math.fsum(values) if type(total) is float else total  # the same in any order of the facts


def _extreme(pick: Callable[..., Any], values: list[Any]) -> Any:
    try:
        return pick(values)
    except TypeError:  # Python cannot order a time that has a zone and one that has none
        return pick(values, key=zoned)


# `operator.pos` refuses text, which `*` would repeat and `==` would compare.
_STANDARD = {
    "equal": _BuiltIn(lambda value: value, 1, 1),  # as a result, it can give its first argument a value
    "notEqual": _BuiltIn(operator.ne, 2, 2, "test"),
    "lessThan": _BuiltIn(operator.lt, 2, 2, "test"),
    "lessThanOrEqual": _BuiltIn(operator.le, 2, 2, "test"),
    "greaterThan": _BuiltIn(operator.gt, 2, 2, "test"),
    "greaterThanOrEqual": _BuiltIn(operator.ge, 2, 2, "test"),
    "add": _BuiltIn(sum, 1, _MANY, packed=True),
    "subtract": _BuiltIn(operator.sub, 2, 2),
    "multiply": _BuiltIn(lambda numbers: math.prod(map(operator.pos, numbers)), 1, _MANY, packed=True),
    "divide": _BuiltIn(operator.truediv, 2, 2),
    "integerDivide": _BuiltIn(xpath.integer_divide, 2, 2),
    "mod": _BuiltIn(xpath.remainder, 2, 2),
    "pow": _BuiltIn(xpath.power, 2, 2),
    "unaryPlus": _BuiltIn(operator.pos, 1, 1),
    "unaryMinus": _BuiltIn(operator.neg, 1, 1),
    "abs": _BuiltIn(abs, 1, 1),
    "ceiling": _BuiltIn(math.ceil, 1, 1),
    "floor": _BuiltIn(math.floor, 1, 1),
    "round": _BuiltIn(xpath.round_half_up, 1, 1),
    "roundHalfToEven": _BuiltIn(round, 1, 2),
    "sin": _BuiltIn(math.sin, 1, 1),
    "cos": _BuiltIn(math.cos, 1, 1),
    "tan": _BuiltIn(math.tan, 1, 1),
    "booleanNot": _BuiltIn(lambda truth: operator.pos(truth) == 0, 1, 1),
    "stringEqualIgnoreCase": _on_text(lambda one, other: one.casefold() == other.casefold(), 2, kind="test"),
    "stringConcat": _BuiltIn(xpath.concat, 1, _MANY),
    "substring": _BuiltIn(xpath.substring, 2, 3),
    "stringLength": _on_text(len, 1),
    "normalizeSpace": _on_text(lambda text: " ".join(text.split()), 1),
    "upperCase": _on_text(str.upper, 1),
    "lowerCase": _on_text(str.lower, 1),
    "translate": _on_text(xpath.translate, 3),
    "contains": _on_text(operator.contains, 2, kind="test"),
    "containsIgnoreCase": _on_text(lambda text, part: part.casefold() in text.casefold(), 2, kind="test"),
    "startsWith": _on_text(str.startswith, 2, kind="test"),
    "endsWith": _on_text(str.endswith, 2, kind="test"),
    "substringBefore": _on_text(xpath.substring_before, 2),
    "substringAfter": _on_text(xpath.substring_after, 2),
    "matches": _on_text(xpath.matches, 2, 3, kind="test"),
    "replace": _on_text(xpath.replace, 3, 4),
    "tokenize": _on_text(xpath.tokenize, 2, 3, kind="values"),
}
_PATTERN_PLACES = {"matches": 1, "replace": 2, "tokenize": 2}  # which argument is a regular expression
_AGGREGATES: dict[str, Callable[[list[Any]], Any]] = {
    "sum": _total,
    "count": lambda values: len(set(values)),
    "min": partial(_extreme, min),
    "max": partial(_extreme, max),
    "mean": lambda values: _total(values) / len(values),
}
IRIS = {name: SWRLB + name for name in _STANDARD} | {name: AGGREGATE_NAMESPACE + name for name in _AGGREGATES}


def call(iri: str, terms: Terms) -> BuiltInCall:
    """Return a standard built-in on these arguments, after checking them."""
    name = local_name(iri)
    if iri != SWRLB + name or name not in _STANDARD:
        hint = f" Did you mean <{IRIS[name]}>?" if name in IRIS else suggestion(name, IRIS)
        raise RuleError(f"the built-in {name!r} is unknown.{hint}")
    built_in = _STANDARD[name]
    _check_argument_count(name, built_in, len(terms))
    if name in _PATTERN_PLACES:
        _check_pattern(terms[_PATTERN_PLACES[name]])
    return BuiltInCall(name, built_in.function, terms, built_in.kind, built_in.packed)


def _check_argument_count(name: str, built_in: _BuiltIn, count: int) -> None:
    """Raise unless there are as many arguments as the built-in takes, counting its result."""
    result_count = 0 if built_in.kind == "test" else 1
    fewest = built_in.fewest + result_count
    most = built_in.most + result_count
    if fewest <= count <= most:
        return
    if fewest == most:
        wanted = str(fewest)
    elif built_in.most == _MANY:
        wanted = f"{fewest} or more"
    else:
        wanted = f"{fewest} or {most}"
    raise RuleError(f"{name} takes {wanted} arguments, not {count}")


def _check_pattern(pattern: Any) -> None:
    """Refuse a bad regular expression while the rules are loaded. A variable has no value yet."""
    if isinstance(pattern, Variable):
        return
    try:
        compile_pattern(xpath.text_of(pattern))
    except _MISTYPED:
        raise RuleError(f"{show(pattern)} is no regular expression") from None


def is_aggregate(iri: str) -> bool:
    return iri.startswith(AGGREGATE_NAMESPACE) and local_name(iri) in _AGGREGATES


def aggregate(name: str, result: Any, start: Any, path: tuple[Hop, ...]) -> BuiltInCall:
    """Return the call that sets `result` to an aggregate of the values that `path` leads to from `start`."""
    return BuiltInCall(name, _AGGREGATES[name], (result, start), kind="value", packed=True, path=path)


def guarded(call: BuiltInCall) -> Callable[..., Any]:
    """Return a call's function with its results as a sequence, which is empty where it fails, as in 1 / 0.

    A test has no result, and gives whether it holds.
    """

    def apply(inputs: tuple[Any, ...]) -> Any:
        try:
            return call.function(*inputs)
        except TypeError:  # Python can neither order nor subtract a time that has a zone and one that has none
            return call.function(*map(zoned, inputs))

    def results(*inputs: Any) -> Any:
        try:
            result = apply(inputs)
        except _MISTYPED:
            values = inputs[0] if call.packed else inputs
            types = " and ".join(sorted({type(value).__name__ for value in values}))
            message = f"{call.name} does not apply to the values it got ({types}), so it fails."
            warnings.warn(message, BuiltInWarning, stacklevel=1)
            return ()
        except FAILURES:
            return ()
        return (result,) if call.kind == "value" else result

    return results
