"""One line of ARFF: its comment, its weight and its values.

As in Weka, commas or white space divide values, and % starts a comment wherever it is not quoted. Unlike there, a value
may have spaces without quotes if commas show where it ends.
"""

import re
from reprlib import repr as brief

from regr.errors import InputError

_SINGLE_QUOTED = r"'(?:[^'\\]|\\.)*+'"
_DOUBLE_QUOTED = r'"(?:[^"\\]|\\.)*+"'
QUOTED = f"{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}"

_QUOTED_VALUE = rf"(?<![^\s,{{])(?:{QUOTED})"  # a quote inside a word, as in O'Neil, opens nothing
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED_VALUE}|[^%])*+")
_CELL = re.compile(rf"((?:{_QUOTED_VALUE}|[^,])*+),")
_STARTS_QUOTED = re.compile(rf"(?:{QUOTED})\s")
_WORD = re.compile(rf"{_QUOTED_VALUE}|[^\s,]+")
_WEIGHT = re.compile(r"(?<=[\s,}])\{\s*+(\d++\.?\d*+(?:[eE][-+]?\d++)?|\.\d++)\s*+\}\Z")
_INDEX = re.compile(r"\d{1,9}")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def without_comment(line: str) -> str:
    """Return a line up to its first % outside quotes."""
    if "%" not in line:
        return line
    content = _BEFORE_COMMENT.match(line)
    assert content  # it may be empty
    return content[0]


def without_weight(line: str) -> tuple[str, float]:
    """Return a row without the instance weight at its end, such as {5}, and that weight."""
    weight = _WEIGHT.search(line) if line.endswith("}") else None
    if weight is None:
        return line, 1.0
    return line[: weight.start()].rstrip().removesuffix(",").rstrip(), float(weight[1])


def listed_values(text: str) -> tuple[str, ...]:
    """Return the values that an attribute declares."""
    cells = list(filter(None, _cells(text)))
    values: list[str] = []
    for cell in cells:
        is_several = len(cells) == 1 or _STARTS_QUOTED.match(cell)
        values += _WORD.findall(cell) if is_several else [cell]
    return tuple(map(unquoted, values))


def dense_values(line: str, count: int) -> list[str]:
    """Return the values of a row, which should have `count` of them."""
    cells = _cells(line)
    while len(cells) > count and not cells[-1]:  # MOA ends each row with a comma
        cells.pop()
    if len(cells) < count or (len(cells) == count and not cells[-1]):
        words = _WORD.findall(line)
        if len(words) == count:
            cells = words
    return list(map(unquoted, cells))


def sparse_values(line: str, zeros: list[str], where: str) -> list[str]:
    """Return all the values of a row such as {0 red, 3 1.5}. `zeros` has those of the columns that it leaves out."""
    body = line.rstrip(", \t")
    row = list(zeros)
    for cell in _cells(body[1:].removesuffix("}")):
        words = _WORD.findall(cell)
        has_only_pairs = len(words) % 2 == 0 and all(map(_INDEX.fullmatch, words[::2]))
        if not has_only_pairs:  # one value, with spaces in it
            words = cell.split(maxsplit=1)
        are_columns = all(_INDEX.fullmatch(index) and int(index) < len(row) for index in words[::2])
        if len(words) % 2 or not are_columns or not body.endswith("}"):
            raise InputError(f"{where}: a sparse row is {{index value, ...}}, counted from 0, not {brief(cell)}.")
        for index, value in zip(words[::2], words[1::2], strict=True):
            row[int(index)] = unquoted(value)
    return row


def unquoted(cell: str) -> str:
    """Return a value without its quotes and escapes."""
    is_quoted = len(cell) >= 2 and cell[0] in "'\"" and cell[-1] == cell[0]
    if not is_quoted:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _cells(line: str) -> list[str]:
    """Split a line at the commas that are outside quotes."""
    has_quotes = "'" in line or '"' in line
    cells = _CELL.findall(line + ",") if has_quotes else line.split(",")
    return [cell.strip() for cell in cells]
