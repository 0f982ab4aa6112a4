"""Examples in files: any table that regr opens, or the thesis's lines of symbols with spaces between them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from regr.data.cells import MISSING
from regr.data.files import read_lines
from regr.data.matching import folded, listed
from regr.data.opening import open_table
from regr.data.table import NUMBER, Block, Table, joined
from regr.data.writing import JSON_SUFFIXES, SEPARATORS
from regr.errors import InputError, suggestion
from regr.rules.base import RuleBase
from regr.rules.examples import MOST_WHOLE_NUMBERS, is_measure
from regr.rules.reasoning import Decisions
from regr.rules.states import Column, States, encode
from regr.rules.symbols import Interval, Symbol, spelled

TABLES = (*SEPARATORS, *JSON_SUFFIXES, ".arff")
_ROWS_UNDER_HEADER = 10_000  # searched for the names, which as values show that there is no header
_is_number, _is_missing = re.compile(NUMBER).match, re.compile(MISSING).match
_has_separator = re.compile("[,;\t]").search
_DIGIT_COMMA = re.compile(r"(?<=\d),(?=\d)")
_is_code = re.compile(r"0\d+|\d{16,}").fullmatch  # as numbers, these would lose digits


class ExampleFile:
    """A file's columns, as symbols.

    Attributes:
        is_named: whether the columns have names. If not, they are the sensors in order, and then the action.
        notes: what the user should know about how the file was read.
    """

    def __init__(self, table: Table, *, is_named: bool) -> None:
        self.table, self.is_named, self.notes = table, is_named, list(table.notes)
        self.block = joined(table)
        if not len(self.block):
            raise InputError(f"{table.path} has no rows.")

    @classmethod
    def open(cls, path: Path, header: bool | None = None, base: RuleBase | None = None) -> ExampleFile:
        """Open a table, or lines with spaces.

        Args:
            header: whether the first line names the columns. By default it does in a table, or if it names the sensors.
            base: the one that the examples are for.
        """
        needs_header = InputError(f"{path} is a table, and needs a header. --no-header is for lines with spaces.")
        if path.suffix.lower() in TABLES:
            if header is False:
                raise needs_header
            return cls(open_table(path), is_named=True)._with_real_header(header)
        lines = list(read_lines(path))
        rows = {number: row for number, line in enumerate(lines, 1) if (row := line.split()) and row[0] != "#"}
        if header is not False and _is_table(lines, list(rows.values())):
            return cls(open_table(path, lines), is_named=True)._with_real_header(header)
        if not rows:
            raise InputError(f"{path} is empty.")
        width = Counter(map(len, rows.values())).most_common(1)[0][0]
        first = rows[min(rows)]
        if first[0].endswith((",", ";")) or (len(first) == 1 and _has_separator(first[0])):
            raise needs_header
        if odd := next((number for number, row in rows.items() if len(row) != width), None):
            raise InputError(f"{path}, line {odd} has {len(rows[odd])} symbols, but most lines have {width}.")
        if header is None and base is not None and _names_sensors(first, base):
            header = True
        if header is None and _may_be_header(*rows.values()):
            raise InputError(f"The first line of {path} may name the columns. Add --header or --no-header.")
        names = rows.pop(min(rows)) if header else _default_names(width, base)
        return cls(
            Table(path, names, iter([Block.of_rows(list(rows.values()), list(rows))] if rows else [])),
            is_named=bool(header),
        )

    @classmethod
    def of_words(cls, words: Sequence[str], base: RuleBase) -> ExampleFile:
        """Take one row from the command line: values in order, or each as name=value."""
        pairs = [word.partition("=") for word in words]
        known = set(map(folded, [*base.sensors, base.target]))
        is_named = all(sign for _, sign, _ in pairs) and any(folded(name) in known for name, _, _ in pairs)
        texts = {symbol for symbols in (*base.symbols.values(), base.actions) for symbol in symbols}
        for word, (name, sign, _) in zip(words, pairs, strict=True):
            if not is_named and sign and folded(name) in known and word not in texts:
                raise InputError(f"{word} has a name, but other values have none. Name all of them, or none.")
        names = [name for name, _, _ in pairs] if is_named else _default_names(len(words), base)
        if is_named and (unknown := [name for name in names if folded(name) not in known]):
            raise InputError(f"There is no sensor {unknown[0]!r}.{suggestion(unknown[0], base.sensors)}")
        cells = [value for _, _, value in pairs] if is_named else words
        cells = ["" if cell == spelled(None) and cell not in texts else cell for cell in cells]
        return cls(Table(Path("The command"), names, iter([Block.of_rows([cells], [1])])), is_named=is_named)

    def place(self, name: str) -> int:
        if (place := self._find(name)) is None:
            names = self.table.names
            raise InputError(
                f"{self.table.path} has no column {name!r}.{suggestion(name, names)} It has {listed(names)}."
            )
        return place

    def lesson(self, target: str | None, ignored: Iterable[str], texts: Iterable[str]) -> tuple[States, Column, str]:
        """Return the states and the actions to learn from, and what the actions are called."""
        names, left_out, literal = self.table.names, set(map(self.place, ignored)), set(map(self.place, texts))
        if not names[0] and len(set(self.block.texts(0))) == len(self.block):
            self.notes.append("The first column has no name. It was taken for the row numbers, and left out.")
            left_out.add(0)
        places = [place for place in range(len(names)) if place not in left_out]
        if len(places) < 2:
            raise InputError(
                f"{self.table.path} needs a column of actions and at least one other, but has {listed(names)}. If "
                "spaces separate its values, give it the extension .txt."
            )
        goal = places[-1] if target is None else self.place(target)
        if goal in left_out:
            raise InputError(f"{target!r} is the column to conclude, so it cannot be ignored.")
        columns = {place: self._as_text(place) if place in literal else self._guessed(place) for place in places}
        actions = self._complete(goal, columns.pop(goal))
        if is_measure(actions):
            self.notes.append(f"Each number under {self.table.title(goal)!r} counts as an action of its own.")
        for place, column in columns.items():
            if isinstance(column[0], str) and len(set(column)) == len(column) > MOST_WHOLE_NUMBERS:
                self.notes.append(f"No two rows share a value of {names[place]!r}. If it is an id, add --ignore.")
        states = States.of_columns({self.table.title(place): column for place, column in columns.items()}, len(actions))
        return states, actions, self.table.title(goal)

    def answered(self, base: RuleBase, decisions: Decisions, *, why: bool) -> tuple[list[str], Iterable[Sequence[Any]]]:
        """Return the file's columns and then the conclusions, as a header and rows. Ties are joined by "|"."""
        names = self.table.names if self.is_named else [*base.sensors, base.target][: len(self.table.names)]
        added = {base.target: [*(rule.conclusion for rule in base), None]}
        if why:
            added["rule" + "_" * (base.target == "rule")] = [*map(str, base), None]
        columns: list[list[Any]] = [self.block.texts(place) for place in range(len(names))]
        tied: dict[int, list[int]] = {}
        for row, rule in sorted(decisions.ties.T.tolist()):
            tied.setdefault(row, [decisions.rules[row]]).append(rule)
        for name, by_rule in added.items():
            column = [by_rule[rule] for rule in decisions.rules.tolist()]
            for row, rules in tied.items():
                column[row] = "|".join(dict.fromkeys(str(by_rule[rule]) for rule in rules))
            while folded(name) in map(folded, names):
                name = f"inferred {name}"
            names, columns = [*names, name], [*columns, column]
        return names, zip(*columns, strict=True)

    def _guessed(self, place: int) -> Column:
        """Return a column as numbers if that is what it holds, and else as text. An empty cell is missing."""
        texts, spellings = self.block.texts(place), dict[str, str]()
        distinct = [text for text in dict.fromkeys(texts) if not _is_missing(text)]
        if self.block.is_numeric(place) and not any(map(_is_code, distinct)):
            odd = next((text for text in distinct if not _is_number(text)), None)
            is_list = len(distinct) <= MOST_WHOLE_NUMBERS and all(map(str.isdecimal, filter(_is_number, distinct)))
            if odd is None or not is_list:  # a short list such as 2, 3, 4, 5more is meant as it is
                try:
                    return self._numbers(place)
                except InputError as error:
                    advice = f" If the column is text, add --symbols {self.table.names[place]!r}."
                    raise InputError(f"{error}{advice * (odd is not None)}") from None
            self.notes.append(f"{self._where(texts, odd, place)}: {odd!r} is no number, so the column is read as text.")
        for text in distinct:
            if (other := spellings.setdefault(text.casefold(), text)) != text and len(text) > 1:
                raise InputError(
                    f"{self._where(texts, text, place)}: {text!r} differs from {other!r} only in letter case. Spell "
                    f"them alike, or keep both with --symbols {self.table.names[place]!r}."
                )
        return self._as_text(place)

    def _as_text(self, place: int) -> Column:
        return [text or None for text in self.block.texts(place)]

    def _complete(self, place: int, column: Column) -> Column:
        places, symbols = encode(column)
        if symbols[-1] is None:
            line = self.block.lines[int(places.argmax())]
            raise InputError(f"{self.table.where(line, place)}: the action is missing. Fill it in, or remove the row.")
        return column

    def states_for(self, base: RuleBase) -> States:
        """Return the base's sensors, with each cell as the symbol that it spells."""
        width = len(self.table.names)
        if not self.is_named and width not in (len(base.sensors), len(base.sensors) + 1):
            raise InputError(f"{self.table.path} has {width} values in a row, for the sensors {listed(base.sensors)}.")
        places = list(map(self.place, base.sensors)) if self.is_named else range(len(base.sensors))
        pairs = zip(base.symbols.items(), places, strict=True)
        return States.of_columns({name: self._known(place, known) for (name, known), place in pairs}, len(self.block))

    def actions_for(self, base: RuleBase) -> Column:
        if not self.is_named and len(self.table.names) != len(base.sensors) + 1:
            raise InputError(f"{self.table.path} must give {len(base.sensors)} values and then the action.")
        place = self.place(base.target) if self.is_named else len(base.sensors)
        used = set(map(self.place, base.sensors)) | {place} if self.is_named else range(place + 1)
        if others := [self.table.title(other) for other in range(len(self.table.names)) if other not in used]:
            self.notes.append(f"The base has no sensor for {listed(others)}.")
        return self._complete(place, self._known(place, base.actions))

    def _find(self, name: str) -> int | None:
        names = self.table.names
        alike = [place for place, other in enumerate(names) if folded(other) == folded(name)]
        return names.index(name) if name in names else alike[0] if len(alike) == 1 else None

    def _known(self, place: int, symbols: Sequence[Symbol]) -> Column:
        given = [symbol for symbol in symbols if symbol is not None]
        if not given:
            return self._guessed(place)
        if any(isinstance(symbol, Interval) for symbol in given):
            return self._numbers(place)
        if all(type(symbol) in (int, float) and abs(symbol) < 2**53 for symbol in given):  # type: ignore[arg-type]
            column, texts = self._numbers(place), self.block.texts(place)
        else:
            spellings = {spelled(symbol): symbol for symbol in given if not isinstance(symbol, str)}
            spellings |= {"": None} | {symbol: symbol for symbol in given if isinstance(symbol, str) and symbol}
            times = Counter(map(str.casefold, spellings))
            caseless = {text.casefold(): symbol for text, symbol in spellings.items() if times[text.casefold()] == 1}
            texts = self.block.texts(place)
            meaning = {text: spellings.get(text, caseless.get(text.casefold(), text)) for text in set(texts)}
            column = list(map(meaning.__getitem__, texts))
        places, found = encode(column)
        known = {None, *symbols}
        if len(new := np.flatnonzero(np.array([symbol not in known for symbol in found])[places])):
            text, more = texts[new[0]], f" So are the values of {len(new) - 1} more rows." * (len(new) > 1)
            hint = suggestion(text, (symbol for symbol in given if isinstance(symbol, str)))
            self.notes.append(f"{self._where(texts, text, place)}: {text!r} is new to the base.{hint}{more}")
        return column

    def _numbers(self, place: int) -> Column:
        values = self.table.numbers(self.block, [place])[:, 0]
        is_missing = np.isnan(values)
        if not ((values == values.round()) & (abs(values) < 2**53) | is_missing).all():
            return values
        whole = np.nan_to_num(values).astype(np.int64)
        return np.where(is_missing, None, whole).tolist() if is_missing.any() else whole  # type: ignore[call-overload]

    def _where(self, texts: list[str], text: str, place: int) -> str:
        return self.table.where(self.block.lines[texts.index(text)], place)

    def _with_real_header(self, header: bool | None) -> ExampleFile:
        path, names = self.table.path, self.table.names
        top = Block([cells[:_ROWS_UNDER_HEADER] for cells in self.block.cells], self.block.lines[:_ROWS_UNDER_HEADER])
        repeated = [name for place, name in enumerate(names) if name in top.texts(place)]
        values = [name for name in names if name in repeated or _is_number(name)]
        if repeated == names:
            raise InputError(f"{path} has no header: {listed(names)} are values. Add a row of names.")
        if not header and (values == names or (any(repeated) and 2 * len(values) > len(names))):
            raise InputError(
                f"{path} has no header, it seems: {listed(values)} look like values. Add a row of names, or --header "
                f"if these are the names{'' if path.suffix.lower() in TABLES else ', or --no-header'}."
            )
        if not header and (name := next(filter(None, repeated), None)):
            self.notes.append(f"The first row was taken for names, though {name!r} is also a value in its column.")
        return self


def _is_table(lines: list[str], rows: list[list[str]]) -> bool:
    """Whether most lines have a separator. Between digits in lines with spaces, a comma is part of a symbol."""
    is_even = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    if is_even and not any(_has_separator(_DIGIT_COMMA.sub("", line)) for line in lines):
        return False
    return 2 * sum(map(bool, map(_has_separator, lines))) > len(rows) + 1


def _names_sensors(words: list[str], base: RuleBase) -> bool:
    given = set(map(folded, words))
    return bool(base.sensors) and all(
        folded(name) in given and name not in known for name, known in base.symbols.items()
    )


def _default_names(width: int, base: RuleBase | None) -> list[str]:
    own = [] if base is None else list(dict.fromkeys([*base.sensors, base.target]))
    return own[:width] if width <= len(own) else [*(f"s{place}" for place in range(1, width)), "action"]


def _may_be_header(first: list[str], *rest: list[str]) -> bool:
    """Whether no symbol of the first line comes again, though the actions of the others repeat."""
    actions_repeat = 2 * len({row[-1] for row in rest}) <= len(rest) > 2
    return actions_repeat and all(name not in column for name, *column in zip(first, *rest, strict=True))
