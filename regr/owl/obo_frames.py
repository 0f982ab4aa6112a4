"""The text of an OBO file as frames and clauses. `obo` gives them their meaning.

    [Term]                                         a frame begins
    id: GO:0005730                                 a clause: a tag and its text
    relationship: part_of GO:0005634 {all_only="true"} ! nucleus      one with qualifiers, and a comment

The clauses before the first frame are the header. A line that ends in a backslash goes on in the next. Frames of one
kind with one id are one frame.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from regr.owl.document import ReadError, syntax_error

FRAME_KINDS = ("[Term]", "[Typedef]", "[Instance]")

_FRAME_START = re.compile(r"\[\s*+([^\[\]]+)\]")
_QUOTED = r'(?:[^"\\\n]++|\\.)*+'  # what stands between two quotation marks
# All up to a comment. In quotes, "!" starts none. The mark in `5" nail` opens no quotes.
_BEFORE_COMMENT = rf'(?:[^\\!"\n]++|\\.|(?<=[\s:=])"{_QUOTED}"?|")*+'
_WHOLE_LINE = re.compile(rf"({_BEFORE_COMMENT}[^\n]*+)\n?", re.DOTALL)  # in a comment, a backslash escapes nothing
_OPENS_QUALIFIERS = r"\s*+(?:[\w:./\#-]++\s*+=|\}\s*+(?:!|$))"  # after a brace: a name and "=", or nothing at all
_CLAUSE = re.compile(
    rf"""([\w./-]++):\s*                                          # the tag
    ((?:"{_QUOTED}")?+                                            # the text: perhaps a quotation, which holds anything,
     (?:[^\\!{{]++ | \\. | \{{(?!{_OPENS_QUALIFIERS}))*+)         # and the rest, in which a brace may be only a brace
    (\{{{_BEFORE_COMMENT})?                                       # the qualifiers""",
    re.VERBOSE,
)
_QUOTATION = re.compile(f'"({_QUOTED})')
# Without the look behind, a long name is tried from each of its letters.
_QUALIFIER = re.compile(rf'(?<=[\s{{,"])([^\s{{,"=]++)\s*+=\s*+(?:"({_QUOTED})|([^\s,}}]*+))')
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}


class OboClause(NamedTuple):
    """One line: its tag, its text, what stands in its braces, and its number in the file."""

    tag: str
    text: str
    qualifier_text: str
    line: int

    @property
    def qualifiers(self) -> dict[str, str]:
        return {name: quoted or bare for name, quoted, bare in _QUALIFIER.findall(self.qualifier_text)}

    @property
    def quotation(self) -> str:
        """The words in quotes that the text starts with, without the references after them; or else all the text."""
        quoted = _QUOTATION.match(self.text)
        return unescape(quoted[1] if quoted else self.text)


class OboFrame(NamedTuple):
    """A frame's first line, such as one of `FRAME_KINDS`, and its clauses. The header has no kind."""

    kind: str
    clauses: list[OboClause]

    @property
    def id(self) -> str:
        return next(clause.text for clause in self.clauses if clause.tag == "id")

    def texts(self, tag: str) -> list[str]:
        """Return the text of each clause with this tag."""
        return [clause.text for clause in self.clauses if clause.tag == tag]

    def affirms(self, tag: str) -> bool:
        """Whether a clause with this tag says true."""
        return any(text.lower() == "true" for text in self.texts(tag))


def parse_frames(text: str, name: str) -> list[OboFrame]:
    """Return the header and then the frames. Each frame of a known kind has one id."""
    frames = [OboFrame("", [])]
    for number, line in whole_lines(text):
        clause = _CLAUSE.match(line)
        if clause:
            frames[-1].clauses.append(OboClause(clause[1].lower(), clause[2].strip(), clause[3] or "", number))
            continue
        before_comment = line.partition("!")[0].strip()
        start = _FRAME_START.fullmatch(before_comment)
        if start:
            kind = f"[{start[1].rstrip().title()}]"
            frames.append(OboFrame(kind if kind in FRAME_KINDS else before_comment, []))
        elif before_comment and not line.startswith("#"):
            raise syntax_error(name, "OBO", number, f"{line[:60]!r} is no `tag: value`")
    for frame in frames:
        if frame.kind in FRAME_KINDS:
            _require_one_id(frame, name)
    return frames


def whole_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with those that continue it, and the number of its first."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\\\n" not in text:  # as in nearly every file, and splitting is faster
        yield from enumerate(map(str.strip, text.split("\n")), 1)
        return
    number = 1
    for line in _WHOLE_LINE.findall(text):
        yield number, line.replace("\\\n", "").strip()
        number += 1 + line.count("\n")


def merged(frames: list[OboFrame], iri_of: Callable[[str], str]) -> list[OboFrame]:
    """Make one of the frames of a kind whose ids mean the same. A definition may be spread over several."""
    by_entity: dict[tuple[str, str], OboFrame] = {}
    for frame in frames:
        first = by_entity.setdefault((frame.kind, iri_of(frame.id)), frame)
        if first is not frame:
            first.clauses.extend(frame.clauses)
    return list(by_entity.values())


def unescape(text: str) -> str:
    """Replace each backslash and the character after it by what they stand for."""
    if "\\" not in text:
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)


def _require_one_id(frame: OboFrame, name: str) -> None:
    ids = frame.texts("id")
    if len(ids) == 1 and ids[0]:
        return
    cause = f"a {frame.kind} needs one id"
    if frame.clauses:
        raise syntax_error(name, "OBO", frame.clauses[0].line, cause)
    raise ReadError(name, f"its OBO is malformed or cut short at its end: {cause}")
