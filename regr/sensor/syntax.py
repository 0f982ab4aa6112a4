"""Parsing sentences with spaCy. A row may hold several words, and is then described by the one nearest the root."""

from collections.abc import Mapping
from sys import intern
from typing import Any, NamedTuple

from regr.errors import DeclarationError
from regr.graph import Property
from regr.sensor.base import Node, Sensor
from regr.sensor.batch import Batch
from regr.sensor.columns import Column, split
from regr.sensor.text import texts_by_row
from regr.storage.arguments import Access, Declared

_MOST_ROWS_KEPT = 2_000_000


class Analysis(NamedTuple):
    """What a parse says of one row."""

    pos: str
    tag: str
    lemma: str
    role: str
    head: int  # how many rows further on its head is; 0 for a root


class Parser(Declared):
    """A spaCy pipeline that parses each sentence once, however many sensors ask.

    Args:
        pipeline: a pipeline, or the name or folder of one.
    """

    def __init__(self, pipeline: Any = "en_core_web_sm") -> None:
        self._pipeline = pipeline
        self._parsed: dict[tuple[str, ...], list[Analysis]] = {}
        self._rows_kept = 0

    @classmethod
    def accesses(cls, arguments: Mapping[str, Any]) -> list[Access]:
        return [Access(str(arguments["pipeline"]), "runs the spaCy pipeline")]  # spaCy imports it as a package

    def __call__(self, sentences: list[tuple[str, ...]]) -> list[list[Analysis]]:
        """Return an analysis of each row of each sentence.

        Args:
            sentences: the texts of each sentence's rows.
        """
        if self._rows_kept > _MOST_ROWS_KEPT:
            self._parsed.clear()
            self._rows_kept = 0
        unparsed = [sentence for sentence in dict.fromkeys(sentences) if sentence not in self._parsed]
        if unparsed:
            self._parse(unparsed)
        return [self._parsed[sentence] for sentence in sentences]

    def _parse(self, sentences: list[tuple[str, ...]]) -> None:
        pipeline = self._loaded()
        from spacy.tokens import Doc

        tokenised = [_words_and_rows(sentence) for sentence in sentences]
        documents = pipeline.pipe(Doc(pipeline.vocab, words) for words, _ in tokenised)
        for sentence, (_, rows), document in zip(sentences, tokenised, documents, strict=True):
            self._parsed[sentence] = _analyse(document, rows)
            self._rows_kept += len(sentence)

    def _loaded(self) -> Any:
        """Return the pipeline, which is loaded now if only its name was given."""
        if not hasattr(self._pipeline, "pipe"):
            try:
                import spacy

                self._pipeline = spacy.load(self._pipeline, exclude=["ner"])
            except (ImportError, OSError) as error:
                raise DeclarationError(
                    f"Parser cannot load {self._pipeline!r} ({error}). Run: pip install 'regr[spacy]' && "
                    "python -m spacy download en_core_web_sm"
                ) from error
        return self._pipeline


def _words_and_rows(sentence: tuple[str, ...]) -> tuple[list[str], list[int]]:
    """Return the sentence's words, and the row that each belongs to."""
    words = []
    rows = []
    for row, phrase in enumerate(sentence):
        for word in phrase.split() or ["_"]:  # an empty row needs an analysis too
            words.append(word)
            rows.append(row)
    return words, rows


def _analyse(document: Any, rows: list[int]) -> list[Analysis]:
    """Return an analysis of each row, from a spaCy document and the row of each of its tokens."""
    if len(document) != len(rows):
        raise ValueError("the pipeline merges or splits tokens, so its parse does not fit the rows")
    highest_token: dict[int, Any] = {}
    for token in sorted(document, key=lambda token: len(list(token.ancestors))):
        highest_token.setdefault(rows[token.i], token)
    analyses = []
    for row, token in sorted(highest_token.items()):
        head_offset = rows[token.head.i] - row
        # spaCy makes a new text each time that one is read. Shared, they take a fraction of the memory.
        pos, tag, lemma, role = map(intern, (token.pos_, token.tag_, token.lemma_, token.dep_))
        analyses.append(Analysis(pos, tag, lemma, role, head_offset))
    return analyses


class SyntaxSensor(Sensor):
    """One field of each row's parse.

    Args:
        parser: the Parser, which several sensors may share.
        field: "pos", "tag", "lemma", the dependency "role", or the offset to the row's "head".
        source: text on the same rows; or the text of a whole, whose words then are the rows.
    """

    reads_text = True

    def __init__(self, parser: Parser, field: str, source: Property) -> None:
        super().__init__(source)
        if not isinstance(parser, Parser) or field not in Analysis._fields:
            raise DeclarationError(f"SyntaxSensor takes a Parser, then one of {', '.join(Analysis._fields)}.")
        self.parser = parser
        self.field = field

    def settings(self) -> dict[str, Any]:
        return {"field": self.field}

    def bind(self, node: Node) -> None:
        node.require_parts()

    def compute(self, batch: Batch, node: Node) -> Column:
        # Each row's text, cut at the bounds of the sentences.
        sentences = split(texts_by_row(batch, node), batch.rows(node.kind).bounds)
        analyses = []
        for parse in self.parser([tuple(sentence) for sentence in sentences]):
            analyses += parse
        # A pipeline leaves empty what it cannot give. A head of 0 is a root, so there the role tells.
        telling_field = "role" if self.field == "head" else self.field
        if not any(getattr(analysis, telling_field) for analysis in analyses):
            raise ValueError(f"the pipeline gives no {self.field}. Use one with a tagger and a parser")
        return [getattr(analysis, self.field) for analysis in analyses]
