"""The stored form of a base: text that a person can edit.

regr rules 1
sensor outlook: overcast, rain, sunny
sensor humidity: cut at 75
conclusion play: no, yes

usually yes  [9/14]
    except when outlook = sunny and humidity >= 75: no  [1]
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import inf, nextafter
from reprlib import repr as brief
from typing import Any, NoReturn, TypeAlias

from regr.errors import InputError, suggestion
from regr.rules.rule import Condition, Rule
from regr.rules.states import refuse_unknown
from regr.rules.symbols import CONSTANTS, WORD, Interval, Symbol, spelled

Key: TypeAlias = tuple[Any, ...]

FORMAT = 1
_DEEPEST_TUPLE = 50
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf)(?![\w.+])"
_tokens = re.compile(rf'"(?:[^"\\]|\\.)*+"|#.*|(?>{WORD})|{_NUMBER}|[<>]=|\w+|\S').findall
_is_number, _is_word = re.compile(_NUMBER).fullmatch, re.compile(WORD).fullmatch


@dataclass
class Document:
    """What a text says. `lines` are its own, each with the rule or the declaration's name that it holds, if any."""

    symbols: dict[str, tuple[Symbol, ...]] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    target: str = "action"
    actions: tuple[Symbol, ...] = ()
    lines: list[tuple[str, Key | None]] = field(default_factory=list)


def write(document: Document, earlier: Document | None = None) -> str:
    """Return the text. What has not changed since an `earlier` one stays as it was, with its comments."""
    for values in (*document.symbols.values(), [document.actions]):
        for value in values:
            if not isinstance(value, Interval):
                _refuse_unwritable(value)
    declarations, unwritten = _declarations(document), {_identity(rule): rule for rule in document.rules}
    if earlier is None:
        lines = [f"regr rules {FORMAT}", *(_declaration(key, values) for key, values in declarations.items()), ""]
    else:
        lines, listed = [], _declarations(earlier)
        for content, key in earlier.lines:
            if key in declarations and listed[key] and not _covers(listed[key], declarations[key]):
                comment = [token for token in _tokens(content) if token[0] == "#"]
                lines.append("  ".join([_declaration(key, declarations[key]), *comment]))
            elif key is None or key in declarations or key in unwritten:
                lines.append(content)
                unwritten.pop(key or (), None)
    weight = cache(_weight)
    lines += [f"{'  ' * len(rule.premise)}{rule.sentence}  [{weight(rule.weight)}]" for rule in unwritten.values()]
    return "\n".join(lines) + "\n"


def _declarations(document: Document) -> dict[Key, tuple[Symbol, ...]]:
    sensors = {("sensor", name): values for name, values in document.symbols.items()}
    return {**sensors, ("conclusion", document.target): document.actions}


def _covers(listed: Sequence[Symbol], values: Sequence[Symbol]) -> bool:
    return all(isinstance(value, Interval) for value in set(values) - set(listed))


def _identity(rule: Rule) -> Key:
    return frozenset(rule.premise), rule.conclusion, rule.weight


def _refuse_unwritable(symbol: Symbol) -> None:
    if isinstance(symbol, tuple):
        for part in symbol:
            _refuse_unwritable(part)
    elif not isinstance(symbol, str | int | float | None):
        raise InputError(f"{brief(symbol)} cannot be saved. Use text, numbers, None or tuples of those as symbols.")


def _declaration(key: Key, values: Sequence[Symbol]) -> str:
    kind, name = key
    parts = [", ".join(spelled(value) for value in values if not isinstance(value, Interval))]
    if intervals := [value for value in values if isinstance(value, Interval)]:
        cuts = sorted({edge for interval in intervals for edge in (interval.low, interval.high)} - {-inf, inf})
        parts.append(f"cut at {', '.join(repr(float(cut)).removesuffix('.0') for cut in cuts)}".rstrip())
    return f"{kind} {spelled(name)}: {', '.join(filter(None, parts))}".rstrip(": ")


def _weight(weight: float) -> str:
    """Return the shortest spelling that is exact, since a rounded weight could change which rule fires."""
    decimal, fraction = repr(float(weight)).removesuffix(".0"), Fraction(weight).limit_denominator(10**7)
    return str(fraction) if len(decimal) > 8 and float(fraction) == weight else decimal


def read(source: str, origin: str) -> Document:
    reader, is_started = _Reader(), False
    for number, content in enumerate(source.removeprefix("\ufeff").splitlines(), 1):
        line, key = _Line(content), None
        try:
            if line.peek() and is_started:
                key = reader.read(line, number)
            elif line.peek():
                _read_version(line)
                is_started = True
        except InputError as error:
            raise InputError(f"{origin}, line {number}: {error}") from None
        reader.document.lines.append((content, key))
    if not is_started:
        raise InputError(f"{origin} is empty. A rule base starts with the line `regr rules {FORMAT}`.")
    return reader.document


def _read_version(line: _Line) -> None:
    if not (line.skip("regr") and line.skip("rules")):
        raise InputError(f"This is not a rule base, which starts with the line `regr rules {FORMAT}`.")
    if (version := line.number()) != FORMAT:
        raise InputError(f"The base has format {version:g}, and this regr reads format {FORMAT}. Update regr.")
    line.end()


class _Line:
    def __init__(self, content: str) -> None:
        self._rest = ["", "", *(token for token in reversed(_tokens(content)) if token[0] != "#")]

    def peek(self, ahead: int = 0) -> str:
        return self._rest[-1 - ahead].lower()

    def skip(self, *options: str) -> str:
        return self._rest.pop().lower() if self._rest[-1].lower() in options else ""

    def need(self, *options: str) -> str:
        return self.skip(*options) or self.fail(" or ".join(f"`{option}`" for option in options))

    def fail(self, wanted: str) -> NoReturn:
        found = brief(self._rest[-1]) if self._rest[-1] else "the end of the line"
        advice = ' Text with spaces or signs, or that starts with a digit, goes in "quotes".' if self._rest[-1] else ""
        raise InputError(f"Expected {wanted}, but found {found}.{advice}")

    def end(self) -> None:
        self.skip(";")
        if self.peek():
            self.fail("the end of the line")

    def symbol(self, depth: int = 0) -> Symbol:
        token = self._rest[-1]
        if _is_word(token):
            return CONSTANTS.get(self._rest.pop().lower(), token)
        if depth < _DEEPEST_TUPLE and self.skip("("):
            parts = []
            while not self.skip(")"):
                parts.append(self.symbol(depth + 1))
                if self.peek() != ")":
                    self.need(",", ")")
            return tuple(parts)
        if not _is_number(token) and not (len(token) > 1 and token[0] == '"'):
            self.fail("a value")
        self._rest.pop()
        try:
            return (
                json.loads(token) if token[0] == '"' else int(token) if token.lstrip("+-").isdigit() else float(token)
            )
        except ValueError as error:
            raise InputError(f"{brief(token)} cannot be read: {error}.") from None

    def number(self) -> float:
        return float(self._rest.pop()) if _is_number(self._rest[-1]) else self.fail("a number")

    def name(self) -> str:
        is_name = self.peek()[:1] == '"' or (_is_word(self._rest[-1]) and self.peek() not in CONSTANTS)
        return str(self.symbol()) if is_name else self.fail("a name")


class _Reader:
    """Reads the lines after the first. Where a line lists a sensor's values, a rule may use no other."""

    def __init__(self) -> None:
        self.document = Document()
        self._listed: dict[str | None, set[Symbol]] = {}  # None stands for the conclusion
        self._numeric: set[str] = set()
        self._lines: dict[object, int] = {}

    def read(self, line: _Line, number: int) -> Key:
        opening = line.need("usually", "except", "when", "sensor", "conclusion")
        if opening in ("sensor", "conclusion"):
            key = self._declare(line, opening)
        else:
            if opening == "except":
                line.need("when")
            self.document.rules.append(rule := self._rule(line, has_premise=opening != "usually"))
            key = _identity(rule)
        line.end()
        if (first := self._lines.setdefault(opening if opening == "conclusion" else key, number)) != number:
            raise InputError(f"Line {first} has this already. Remove one of the two.")
        return key

    def _declare(self, line: _Line, kind: str) -> Key:
        if self.document.rules:
            raise InputError(f"Each `{kind}` line must come before the first rule.")
        name, values = line.name(), list[Symbol]()
        more = line.skip(":") and line.peek()
        while more:
            if kind == "sensor" and (line.peek(), line.peek(1)) == ("cut", "at"):
                values += self._intervals(line)
                self._numeric.add(name)
                break
            values.append(line.symbol())
            more = line.skip(",")
        if kind == "conclusion":
            self.document.target, self.document.actions = name, tuple(values)
            self._listed[None] = set(values)
        else:
            self.document.symbols[name], self._listed[name] = tuple(values), set(values)
        return kind, name

    def _intervals(self, line: _Line) -> Iterable[Symbol]:
        line.need("cut")
        line.need("at")
        cuts = [line.number()] if line.peek() else []
        while line.skip(","):
            cuts.append(line.number())
        return [Interval(*edges) for edges in pairwise([-inf, *cuts, inf])]

    def _rule(self, line: _Line, *, has_premise: bool) -> Rule:
        premise = []
        while has_premise:
            premise.append(self._condition(line))
            has_premise = line.need("and", ":") == "and"
        conclusion, weight = self._known(None, line.symbol()), 1.0
        if line.skip("["):
            weight = line.number()
            if line.skip("/"):
                weight /= line.number() or line.fail("a divisor other than 0 before this")
            line.need("]")
        return Rule.of(premise, conclusion, weight)

    def _condition(self, line: _Line) -> Condition:
        low, high = -inf, inf
        if is_between := _is_number(line.peek()):
            low = line.number()
            low = low if line.need("<=", "<") == "<=" else nextafter(low, inf)
        sensor = line.name()
        if sensor not in self.document.symbols:
            refuse_unknown([sensor], self.document.symbols)
        sign = line.need("<", "<=") if is_between else line.need("=", "<", "<=", ">=", ">")
        if sign == "=":
            return sensor, self._known(sensor, line.symbol())
        if sensor not in self._numeric and not all(isinstance(v, int | float | None) for v in self._listed[sensor]):
            raise InputError(f"{spelled(sensor)} has values that are no numbers, so `{sign}` does not apply.")
        bound = line.number()
        bound = bound if sign in ("<", ">=") else nextafter(bound, inf)
        return sensor, Interval(low, bound) if sign[0] == "<" else Interval(bound, high)

    def _known(self, sensor: str | None, value: Symbol) -> Symbol:
        listed = self._listed.get(sensor)
        if listed and value not in listed and not (sensor in self._numeric and isinstance(value, int | float | None)):
            home = "conclusion" if sensor is None else f"sensor {spelled(sensor)}"
            hint = suggestion(spelled(value), map(spelled, listed))
            raise InputError(f"{spelled(value)} is not on the line `{home}`.{hint} If it is new, add it there.")
        return value
