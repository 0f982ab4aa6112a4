"""Words, their shapes and their coarse parts of speech, without a model."""

import re
from collections.abc import Sequence

from regr.experts.advice import Candidate

WORD = re.compile(r"\w+|[^\w\s]+")
WORD_KINDS = ("none", "mark", "function", "number", "capitalised", "content")
_REACH = 80  # characters to either side of a candidate that are searched for its neighbours

_CLOSED = {
    "DET": "a an the this that these those each every some any no",
    "ADP": "of in on at to for from by with about into over after before under between against during as",
    "PRON": "i you he she it we they me him her us them my your his its our their who what which",
    "CONJ": "and or but if because while although than",
    "AUX": "is are was were be been am do does did has have had will would can could may might should must",
}
_CLASSES = {word: tag for tag, words in _CLOSED.items() for word in words.split()}
_ENDINGS = {"ADV": ("ly",), "VERB": ("ing", "ed", "ize", "ise"), "ADJ": ("ous", "ful", "ive", "able", "al", "ic")}


def rough_tags(words: Sequence[str]) -> list[str]:
    """Guess parts of speech from capitals, digits, English function words and English endings."""
    return [_CLASSES.get(word.lower()) or _open_class(word) for word in words]


def _open_class(word: str) -> str:
    if not word[0].isalpha():
        return "NUM" if word[0].isdigit() else "PUNCT"
    if word[0].isupper():
        return "PROPN"
    return next((tag for tag, endings in _ENDINGS.items() if word.endswith(endings)), "NOUN")


def word_kind(word: str) -> str:
    """Return one of `WORD_KINDS`."""
    if not word[:1].isalnum():
        return "mark" if word else "none"
    if word.lower() in _CLASSES:
        return "function"
    return "number" if word[0].isdigit() else "capitalised" if word[0].isupper() else "content"


def shape(text: str) -> str:
    """Return the pattern of capitals, small letters and digits: "Xx Xx" for "New York"."""
    kinds = ["X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in text[:_REACH]]
    return "".join(kind for before, kind in zip(["", *kinds], kinds, strict=False) if kind != before)[:8]


def neighbours(candidate: Candidate) -> tuple[list[str], list[str]]:
    """Return the words just before a candidate and those just after it, as white space divides them."""
    text, start, end = candidate.text, candidate.start, candidate.end
    return text[max(0, start - _REACH) : start].split(), text[end : end + _REACH].split()
