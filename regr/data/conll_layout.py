"""The lines of a CoNLL file: which are tokens and which are comments, and what each column holds.

A *layout* has a name for each column. `tokens` and `tags` are the words and their entity tags, `id` is the token's
number, `_` is not read, and any other name is a key of the sample.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from reprlib import repr as brief
from typing import NamedTuple, TypeAlias

from regr.errors import InputError

Layout: TypeAlias = Sequence[str]

TAG = re.compile(r"O|([BIMESLU])-(\S.*)")
UNTYPED_TAG = re.compile("[OBIMESLU]")
# CoNLL-U numbers a word 3. It adds lines such as 3-4 for a contraction of two words, and 3.1 for an elided word.
TOKEN_ID = re.compile(r"\d{1,9}([-.]\d{1,9})?")
CONLL_U = ("id", "tokens", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
COLUMNS_LINE = re.compile(r"\A\s*#[ \t]*global\.columns[ \t]*=(.*)")  # the first line of CoNLL-U Plus
NO_VALUE = ("_", "*")

_METADATA = re.compile(r"# +[\w.:-]++(?: [\w.:-]++)* ?=(?: |$)")  # such as "# newdoc id = 1"
_ENTITY_COLUMN = re.compile(r"(^|[^a-z])(ner?|(named)?entit(y|ies))($|[^a-z])")
_SPACE_TOKEN = re.compile(r" \t|  (O|[BIMESLU]-\S+)\Z")  # a line whose token is a space
_MISSPELT_TAG = re.compile(r"(?i)[BIMESLU][-_].*")


class TokenLine(NamedTuple):
    """A line that is not empty, with its number in the file."""

    number: int
    text: str
    cells: list[str]


def read_sentences(text: str, path: Path, given: Layout | None) -> tuple[Layout, list[list[TokenLine]]]:
    """Return the layout, and each sentence's words.

    Args:
        given: the user's layout. Without it, the file's own counts, or else what its columns look like.
    """
    paragraphs = list(_paragraphs(text))
    # A line that starts with "#" may be a token or a comment. The other lines show what a token's looks like.
    certain = _without_empty([[line for line in lines if not line.text.startswith("#")] for lines in paragraphs])
    if not certain:
        certain = _without_empty([[line for line in lines if _ends_in_tag(line)] for lines in paragraphs])
    if not certain:
        return (), []
    named = given or _declared_layout(text, path)
    first = certain[0][0]
    width = len(named or first.cells)
    standard = f"the columns are {' '.join(named)}" if named else f"line {first.number} has {width}"
    _check_widths(certain, width, standard, path)
    if given:
        layout = given
    elif named:
        layout = _with_tag_column(named, certain)
    else:
        layout = _guessed_layout(certain, path)

    tag_pattern = _tag_pattern(layout, certain)
    sentences = _without_empty([list(_words(lines, layout, tag_pattern)) for lines in paragraphs])
    _check_widths(sentences, width, standard, path)
    if "tags" in layout:
        _check_tags(sentences, layout.index("tags"), tag_pattern, path, allows_blanks=bool(named) or "deps" in layout)
    return layout, sentences


def split_cells(line: str) -> list[str]:
    """Split at tabs or, in a line without any, at spaces. Other white space, such as a no-break space, is text."""
    trimmed = line.strip(" \t\r")
    cells = [cell.strip(" ") for cell in trimmed.split("\t" if "\t" in trimmed else " ")]
    if _SPACE_TOKEN.match(line):
        cells.insert(0, " ")
    return [cell for cell in cells if cell]


def _paragraphs(text: str) -> Iterator[list[TokenLine]]:
    """Yield the lines between empty ones or document marks, without comments such as "# id = 1"."""
    lines: list[TokenLine] = []
    for number, line in enumerate(text.split("\n"), 1):
        content = line.strip()
        if not content or content.startswith("-DOCSTART-"):
            yield lines
            lines = []
        elif not (_METADATA.match(content) and "\t" not in content):
            lines.append(TokenLine(number, content, split_cells(line)))
    yield lines


def _without_empty(sentences: list[list[TokenLine]]) -> list[list[TokenLine]]:
    return [lines for lines in sentences if lines]


def _ends_in_tag(line: TokenLine) -> bool:
    return len(line.cells) > 1 and bool(TAG.fullmatch(line.cells[-1]) or UNTYPED_TAG.fullmatch(line.cells[-1]))


def _values(sentences: list[list[TokenLine]], column: int) -> set[str]:
    return {line.cells[column] for lines in sentences for line in lines}


def _declared_layout(text: str, path: Path) -> Layout | None:
    """Return the columns that the first line of CoNLL-U Plus names, or None without such a line."""
    declared = COLUMNS_LINE.match(text)
    if not declared:
        return None
    names = ["tokens" if name == "form" else name for name in declared[1].lower().split()]
    if "tokens" not in names:
        raise InputError(f"{path}: global.columns has no FORM. Name the words' column with Conll(columns=[...]).")
    if len(set(names)) < len(names):
        raise InputError(f"{path}: global.columns has a name twice. Give each column its own.")
    return names


def _with_tag_column(layout: Layout, sentences: list[list[TokenLine]]) -> Layout:
    """Find the entities among the columns that CoNLL-U Plus adds: the first that is named so, or else the last."""
    if "tags" in layout:
        return layout
    added = [column for column, name in enumerate(layout) if name not in CONLL_U]
    of_tags = [column for column in added if _are_tags(_values(sentences, column).difference(NO_VALUE))]
    named_so = [column for column in added if _ENTITY_COLUMN.search(layout[column])]
    of_entities = [column for column in named_so if column in of_tags]
    # One that is blank, or has a faulty tag, must not give way to a column of chunks.
    blank_or_faulty = [column for column in named_so if _has_tag_or_no_value(_values(sentences, column))]
    chosen = of_entities[:1] or blank_or_faulty[:1] or of_tags[-1:]
    return ["tags" if column in chosen else name for column, name in enumerate(layout)]


def _guessed_layout(sentences: list[list[TokenLine]], path: Path) -> Layout:
    """Name the columns by how many they are, whether the first counts tokens and whether the last has tags."""
    width = len(sentences[0][0].cells)
    last_cells = _values(sentences, -1)
    # One tag is enough, so that a misspelt one is an error, and does not turn the column into something else.
    has_tag = any(TAG.fullmatch(cell.upper()) for cell in last_cells)
    has_misc = width == len(CONLL_U) and any("=" in cell for cell in last_cells)  # such as SpaceAfter=No
    is_tagged = width > 1 and (has_tag or _are_tags(last_cells)) and not has_misc
    tags = ["tags"] if is_tagged else []
    inputs = width - len(tags)
    if inputs == 1 or not _is_numbered(sentences, path):
        names = ["tokens", "pos"]
    elif inputs == len(CONLL_U) or (width == len(CONLL_U) and _has_heads(sentences)):  # tags may stand in for MISC
        names = list(CONLL_U)
    elif width == 4 and is_tagged and _are_entity_tags(_values(sentences, 2)):
        return ["id", "tokens", "tags", "inner_tags"]  # GermEval 2014
    else:
        names = ["id", "tokens", "pos"]
    layout = names[:inputs] + ["_"] * (inputs - len(names)) + tags
    return _with_earlier_tags(layout, sentences)


def _with_earlier_tags(layout: list[str], sentences: list[list[TokenLine]]) -> Layout:
    """Entity tags before the last column are no parts of speech. If the file has no others, they are its tags."""
    unknown = [column for column, name in enumerate(layout) if name in ("pos", "_")]
    marks = {column: _values(sentences, column) - {"O"} for column in unknown}
    of_tags = [column for column, cells in marks.items() if cells and _are_entity_tags(cells)]
    name = "tags" if len(of_tags) == 1 and "tags" not in layout else "_"
    return [name if column in of_tags else own for column, own in enumerate(layout)]


def _has_heads(sentences: list[list[TokenLine]]) -> bool:
    """Whether the column that is CoNLL-U's HEAD holds the numbers of words."""
    return all(map(str.isdecimal, _values(sentences, CONLL_U.index("head")).difference(NO_VALUE)))


def _is_numbered(sentences: list[list[TokenLine]], path: Path) -> bool:
    """Whether the first column counts the tokens. Raise if it holds numbers that do not."""
    if not all(map(TOKEN_ID.fullmatch, _values(sentences, 0))):
        return False
    numbers = [int(line.cells[0]) for line in sentences[0] if line.cells[0].isdecimal()]
    if numbers and numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
        return True
    raise InputError(
        f"The first column of {path} holds only numbers, which do not count the tokens. Say what the columns are, "
        'as in Conll(columns=["_", "tokens", "tags"]).'
    )


def _are_tags(cells: set[str]) -> bool:
    return bool(cells) and (all(map(TAG.fullmatch, cells)) or all(map(UNTYPED_TAG.fullmatch, cells)))


def _has_tag_or_no_value(cells: set[str]) -> bool:
    return any(map(TAG.fullmatch, cells)) or cells.issubset(NO_VALUE)


def _are_entity_tags(cells: set[str]) -> bool:
    """Chunks have such tags too, and there are always noun phrases among them."""
    return all(map(TAG.fullmatch, cells)) and cells.isdisjoint(("B-NP", "I-NP"))


def _tag_pattern(layout: Layout, sentences: list[list[TokenLine]]) -> re.Pattern[str]:
    """Return what the file's tags match. With only O in sight, the lines that start with "#" may have either kind."""
    if "tags" not in layout:
        return TAG
    marks = _values(sentences, layout.index("tags")) - {"O", *NO_VALUE}
    if not marks:
        return re.compile(f"{TAG.pattern}|{UNTYPED_TAG.pattern}")
    return UNTYPED_TAG if all(map(UNTYPED_TAG.fullmatch, marks)) else TAG


def _words(lines: list[TokenLine], layout: Layout, tag_pattern: re.Pattern[str]) -> Iterator[TokenLine]:
    """Leave out a sentence's comments, and CoNLL-U's lines that are no words."""
    has_tabs = any("\t" in line.text for line in lines if not line.text.startswith("#"))
    id_column = layout.index("id") if "id" in layout else len(layout)
    has_begun = False
    for line in lines:
        if line.text.startswith("#") and _is_comment(line, layout, tag_pattern, has_begun, has_tabs):
            continue
        has_begun = True
        number = line.cells[id_column] if id_column < len(line.cells) == len(layout) else ""
        is_extra = TOKEN_ID.fullmatch(number) and not number.isdecimal()
        if not is_extra:
            yield line


def _is_comment(line: TokenLine, layout: Layout, tag_pattern: re.Pattern[str], is_inside: bool, has_tabs: bool) -> bool:
    """Whether a line that starts with "#" is no token. One that may be a faulty token is kept, to be refused.

    Args:
        is_inside: whether a token of its sentence is above it.
        has_tabs: whether tabs divide the columns of its sentence.
    """
    if layout[0] == "id":
        return True
    if len(line.cells) == len(layout):
        if "tags" not in layout:
            return not is_inside and has_tabs and "\t" not in line.text
        tag = line.cells[layout.index("tags")]
        is_misspelt = not line.text.startswith("# ") and _MISSPELT_TAG.fullmatch(tag)
        return not (is_inside or tag_pattern.fullmatch(tag) or is_misspelt)
    is_hashtag = line.cells[0] != "#" and _ends_in_tag(line)
    return not is_inside and not is_hashtag


def _check_widths(sentences: list[list[TokenLine]], width: int, standard: str, path: Path) -> None:
    """Raise for a line with another number of cells. `standard` says why `width` is expected."""
    for line in chain.from_iterable(sentences):
        if len(line.cells) != width:
            raise InputError(
                f"{path}, line {line.number} has {len(line.cells)} column(s), but {standard}: {brief(line.cells)}. "
                "Each line is a token and then its tags, and an empty line ends a sentence."
            )


def _check_tags(
    sentences: list[list[TokenLine]], column: int, pattern: re.Pattern[str], path: Path, *, allows_blanks: bool
) -> None:
    for line in chain.from_iterable(sentences):
        tag = line.cells[column]
        if not pattern.fullmatch(tag) and not (allows_blanks and tag in NO_VALUE):
            raise InputError(
                f"{path}, line {line.number}: {brief(tag)} is no tag, such as O, B-people or I-people. If the column "
                "holds something else, name it with Conll(columns=[...])."
            )
