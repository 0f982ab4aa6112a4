"""The built-ins of SWRL for comparisons, arithmetic and strings, and our own aggregates.

Strings follow the XPath functions that the SWRL submission refers to, with Python's regular expressions.
"""

import math
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from regr.errors import suggestion
from regr.graph.expressions import Value, local_name
from regr.graph.swrl import Variable
from regr.owl.tokens import STANDARD_PREFIXES
from regr.rules.swrl.clauses import Call, Hop, Kind, Terms
from regr.rules.swrl.errors import BuiltInWarning, RuleError
from regr.rules.swrl.values import show

SWRLB = STANDARD_PREFIXES["swrlb"]
REGR = "urn:regr:swrl#"

_MANY = 1000
_MISTYPED = (TypeError, AttributeError, re.error)
FAILURES = (*_MISTYPED, ArithmeticError, ValueError)


class _BuiltIn(NamedTuple):
    function: Callable[..., Any]
    fewest: int  # inputs
    most: int
    kind: Kind = "value"
    packed: bool = False


def _text(value: Any) -> str:
    if isinstance(value, Value):
        return value.text
    if not isinstance(value, str):
        raise TypeError
    return value


def _as_text(value: Any) -> str:
    return _text(value) if isinstance(value, str | Value) else show(value).removesuffix(".0")


def _on_text(function: Callable[..., Any], fewest: int, most: int = 0, kind: Kind = "value") -> _BuiltIn:
    return _BuiltIn(lambda *inputs: function(*map(_text, inputs)), fewest, most or fewest, kind)


def _round(number: float) -> int:
    below = math.floor(number)
    return below + (number - below >= 0.5)


def _integer_divide(dividend: float, divisor: float) -> int:
    """Round towards zero, where Python rounds down."""
    return int(abs(dividend) // abs(divisor)) * (1 if (dividend < 0) == (divisor < 0) else -1)


def _power(base: float, exponent: float) -> float:
    approximate = math.pow(base, exponent)  # overflows at once where the exact power would fill the memory
    return base**exponent if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0 else approximate


def _substring(text: Any, start: float, length: float | None = None) -> str:
    first = _round(start) - 1
    return _text(text)[max(first, 0) : None if length is None else max(first + _round(length), 0)]


def _translate(text: str, old: str, new: str) -> str:
    return "".join(new[old.index(letter) : old.index(letter) + 1] if letter in old else letter for letter in text)


def _pattern(pattern: str, flags: str = "") -> re.Pattern[str]:
    return re.compile(f"(?{flags}){pattern}" if flags else pattern)


def _replace(text: str, pattern: str, replacement: str, flags: str = "") -> str:
    def fill(found: re.Match[str]) -> str:
        groups = (found[0], *found.groups(""), *[""] * 9)
        return re.sub(r"\\([\\$])|\$(\d)", lambda part: part[1] or groups[int(part[2])], replacement)

    return _pattern(pattern, flags).sub(fill, text)


def _tokenize(text: str, pattern: str, flags: str = "") -> list[str]:
    separator = _pattern(pattern, flags)
    return separator.split(text)[:: separator.groups + 1] if text else []


def _total(values: list[Any]) -> Any:
    total = sum(values)
    return math.fsum(values) if type(total) is float else total  # the same in any order of the facts


_STANDARD = {
    "equal": _BuiltIn(lambda value: value, 1, 1),
    "notEqual": _BuiltIn(operator.ne, 2, 2, "test"),
    "lessThan": _BuiltIn(operator.lt, 2, 2, "test"),
    "lessThanOrEqual": _BuiltIn(operator.le, 2, 2, "test"),
    "greaterThan": _BuiltIn(operator.gt, 2, 2, "test"),
    "greaterThanOrEqual": _BuiltIn(operator.ge, 2, 2, "test"),
    "add": _BuiltIn(sum, 1, _MANY, packed=True),
    "subtract": _BuiltIn(operator.sub, 2, 2),
    "multiply": _BuiltIn(lambda numbers: math.prod(map(operator.pos, numbers)), 1, _MANY, packed=True),
    "divide": _BuiltIn(operator.truediv, 2, 2),
    "integerDivide": _BuiltIn(_integer_divide, 2, 2),
    "mod": _BuiltIn(lambda dividend, divisor: abs(dividend) % abs(divisor) * (-1 if dividend < 0 else 1), 2, 2),
    "pow": _BuiltIn(_power, 2, 2),
    "unaryPlus": _BuiltIn(operator.pos, 1, 1),
    "unaryMinus": _BuiltIn(operator.neg, 1, 1),
    "abs": _BuiltIn(abs, 1, 1),
    "ceiling": _BuiltIn(math.ceil, 1, 1),
    "floor": _BuiltIn(math.floor, 1, 1),
    "round": _BuiltIn(_round, 1, 1),
    "roundHalfToEven": _BuiltIn(round, 1, 2),
    "sin": _BuiltIn(math.sin, 1, 1),
    "cos": _BuiltIn(math.cos, 1, 1),
    "tan": _BuiltIn(math.tan, 1, 1),
    "booleanNot": _BuiltIn(lambda truth: operator.pos(truth) == 0, 1, 1),
    "stringEqualIgnoreCase": _on_text(lambda one, other: one.casefold() == other.casefold(), 2, kind="test"),
    "stringConcat": _BuiltIn(lambda *parts: "".join(map(_as_text, parts)), 1, _MANY),
    "substring": _BuiltIn(_substring, 2, 3),
    "stringLength": _on_text(len, 1),
    "normalizeSpace": _on_text(lambda text: " ".join(text.split()), 1),
    "upperCase": _on_text(str.upper, 1),
    "lowerCase": _on_text(str.lower, 1),
    "translate": _on_text(_translate, 3),
    "contains": _on_text(operator.contains, 2, kind="test"),
    "containsIgnoreCase": _on_text(lambda text, part: part.casefold() in text.casefold(), 2, kind="test"),
    "startsWith": _on_text(str.startswith, 2, kind="test"),
    "endsWith": _on_text(str.endswith, 2, kind="test"),
    "substringBefore": _on_text(lambda text, mark: text[: max(text.find(mark), 0)], 2),
    "substringAfter": _on_text(lambda text, mark: text.partition(mark)[2] if mark else text, 2),
    "matches": _on_text(lambda text, *pattern: _pattern(*pattern).search(text), 2, 3, kind="test"),
    "replace": _on_text(_replace, 3, 4),
    "tokenize": _on_text(_tokenize, 2, 3, kind="values"),
}
_PATTERN_PLACES = {"matches": 1, "replace": 2, "tokenize": 2}
_AGGREGATES: dict[str, Callable[[list[Any]], Any]] = {
    "sum": _total,
    "count": lambda values: len(set(values)),
    "min": min,
    "max": max,
    "mean": lambda values: _total(values) / len(values),
}
IRIS = {name: SWRLB + name for name in _STANDARD} | {name: REGR + name for name in _AGGREGATES}


def call(iri: str, terms: Terms) -> Call:
    """Return a standard built-in on these arguments."""
    name = local_name(iri)
    if iri != SWRLB + name or name not in _STANDARD:
        hint = suggestion(name, IRIS).removesuffix("?") if name not in IRIS else f" Did you mean <{IRIS[name]}>"
        raise RuleError(f"the built-in {name!r} is unknown{f'.{hint}?' if hint else ''}")
    known = _STANDARD[name]
    fewest, most = (count + (known.kind != "test") for count in (known.fewest, known.most))
    if not fewest <= len(terms) <= most:
        wanted = fewest if fewest == most else f"{fewest} or {'more' if most > _MANY else most}"
        raise RuleError(f"{name} takes {wanted} arguments, not {len(terms)}")
    if name in _PATTERN_PLACES and not isinstance(pattern := terms[_PATTERN_PLACES[name]], Variable):
        try:
            _pattern(_text(pattern))
        except _MISTYPED:
            raise RuleError(f"{show(pattern)} is no regular expression") from None
    return Call(name, known.function, terms, known.kind, known.packed)


def test(name: str, holds: Callable[[Any], bool], term: Any) -> Call:
    return Call(name, holds, (term,))


def is_aggregate(iri: str) -> bool:
    return iri.startswith(REGR) and local_name(iri) in _AGGREGATES


def aggregate(name: str, result: Any, start: Any, path: tuple[Hop, ...]) -> Call:
    return Call(name, _AGGREGATES[name], (result, start), "value", True, path)


def guarded(call: Call) -> Callable[..., Any]:
    """Return a call's function with its results as a sequence, which is empty where it fails, as in 1 / 0."""

    def solve(*inputs: Any) -> Any:
        try:
            result = call.function(*inputs)
        except _MISTYPED:
            types = " and ".join(sorted({type(value).__name__ for value in (inputs[0] if call.packed else inputs)}))
            warnings.warn(f"{call.name} does not apply to the values it got ({types}), so it fails.", BuiltInWarning, 1)
            return ()
        except FAILURES:
            return ()
        return (result,) if call.kind == "value" else result

    return solve
