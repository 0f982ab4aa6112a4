"""The script for a corpus: word vectors that are learned from it, a recurrent network, and an output for each label.

The script's `unit` is the concept whose rows get the labels: words, or spans, which are runs of words.
"""

import re
from itertools import pairwise
from string import Template

import numpy as np

from regr.cli.starter.corpus import OUTSIDE, CorpusLayout, LabelledUnit
from regr.cli.starter.folder import ScriptDraft, key_of, quoted
from regr.cli.starter.names import LabelMatcher, MatchedNames, declare_other_names, spellings_by_key
from regr.data.matching import listed
from regr.errors import InputError

_BATCH_SIZE = 8
_STEPS = 1000  # about what this network needs, however many sentences there are
_LONGEST_SPAN = 10  # each further word adds as many rows as the corpus has words
_WORD = re.compile(r"\w+|[^\w\s]+")  # as `word_spans` counts them. It is not imported, since that would load torch

_WORDS = """
sentence = regr.Concept("sentence of the corpus", graph=graph)
word = regr.Concept("word of a sentence", graph=graph)
sentence.contains(word)
word["text"] = ReaderSensor($text_key)
word["vector"] = EmbedderLearner("words", 64, word["text"], pieces=word_pieces)
word["encoding"] = RNNLearner(word["vector"], hidden=64, dropout=0.3)
"""
_SPANS = """
span = regr.Concept("run of words", graph=graph)
sentence.contains(span)
word_spans(span, word["text"], longest=$longest)
span["words"] = CoverSensor(word["encoding"], bounds=span["bounds"])
span["encoding"] = DenseLearner(span["words"], size=96, dropout=0.1)
"""
_CHARACTER_SPANS = """
document = regr.Concept("text of the corpus", graph=graph)
span = regr.Concept("run of words", graph=graph)
document.contains(span)
document["text"] = ReaderSensor($text_key)
word_spans(span, document["text"], longest=$longest)
span["vector"] = EmbedderLearner("words", 64, span["phrase"], pieces=word_pieces, min_count=20)
span["encoding"] = DenseLearner(span["vector"], size=96, dropout=0.1)
"""
_CLASSES = """
mention = regr.Concept("mention of something", graph=graph)
mention.is_a($unit)
for name, spelling in CLASSES.items():
    graph[name].is_a(mention)
    graph[name]["label"] = LabelSensor($label_key, spelling, ignore=IGNORED$by)
    graph[name]["label"] = LogisticRegressionLearner($unit["encoding"])
"""
_NO_OVERLAPS = "regr.forbid_overlaps(mention)  # no two overlap in the data"
_RELATIONS = """
pair = regr.Concept("pair of mentions", graph=graph)
pair.has_a($unit, $unit)
$unit["likely"] = LikelySensor(*(graph[name]["label"] for name in CLASSES), least=4, most=30)
pair["candidates"] = CandidateSensor(among=$unit["likely"])
pair["between"] = BetweenSensor(word["encoding"]$bounds)
pair["distance"] = DistanceSensor($start)
pair["encoding"] = DenseLearner($unit["encoding"], pair["between"], pair["distance"], size=96, dropout=0.1)
for name, spelling in RELATIONS.items():
    graph[name].is_a(pair)
    graph[name]["label"] = LabelSensor($relation_key, spelling, ignore=IGNORED$by)
    graph[name]["label"] = LogisticRegressionLearner(pair["encoding"])
"""
_TAGS = """
tag = regr.$scheme(word, TYPES)
for spelling, name in CLASSES.items():
    for mark in "$marks":
        tag.by_value[f"{mark}-{spelling}"].is_a(graph[name])
word["tag"] = LabelSensor($label_key)
word["tag"] = LogisticRegressionLearner(word["encoding"])
"""


def corpus_script(layout: CorpusLayout, matcher: LabelMatcher) -> tuple[ScriptDraft, list[str]]:
    """Return the script, and remarks on what it reads."""
    classes = matcher.match(layout.class_counts(), f"the key {layout.label_key!r}")
    relations = matcher.match(layout.relation_counts(), f"the key {layout.relation_key!r}", relation=True)
    matcher.require_satisfiable(classes.spellings)
    remarks = [f"Classes: {_shown(classes)}."]
    if relations.concepts:
        remarks.append(f"Relations: {_shown(relations)}.")

    subject = "the entities in text, and their relations" if relations.concepts else "the entities in text"
    script = ScriptDraft(subject, len(layout.samples), file_format=layout.reader.partition("(")[0])
    if layout.unit == LabelledUnit.TAGS:
        _declare_tags(script, layout, classes)
        remarks.append(f"Each word of {layout.text_key!r} gets a tag, and the tags always spell whole entities.")
    else:
        remarks += _declare_mentions(script, layout, classes, relations)

    epochs = script.epochs(_STEPS, _BATCH_SIZE)
    arguments = ["graph", layout.reader, f"epochs={epochs}", f"batch_size={_BATCH_SIZE}", "learning_rate=0.01"]
    script.add(f"program = regr.Program({', '.join(filter(None, arguments))})")
    return script, remarks


def _declare_tags(script: ScriptDraft, layout: CorpusLayout, classes: MatchedNames) -> None:
    """Add a tagger, in which each tag is a kind of the class that it names."""
    marks = {tag[0] for sample in layout.samples for tag in sample.get(layout.label_key) or ()}
    if not marks.isdisjoint("MES"):
        raise InputError(
            f"The key {layout.label_key!r} has tags with M-, E- or S-, and a tagger takes BIO or BILOU tags. "
            "Write I- for M-, L- for E- and U- for S-, or save the data as CoNLL columns."
        )
    is_bilou = not marks.isdisjoint("LU")
    script.constant("TYPES", [*classes.concepts, *classes.ignored], "The types that the tags have.")
    meanings = {spelling: key_of(concept) for spelling, concept in classes.concepts.items()}
    script.constant("CLASSES", meanings, "The class that each type stands for.")
    script.add(Template(_WORDS).substitute(text_key=quoted(layout.text_key)))
    tagging = {"scheme": "bilou", "marks": "BILU"} if is_bilou else {"scheme": "bio", "marks": "BI"}
    script.add(Template(_TAGS).substitute(tagging, label_key=quoted(layout.label_key)))


def _declare_mentions(
    script: ScriptDraft, layout: CorpusLayout, classes: MatchedNames, relations: MatchedNames
) -> list[str]:
    """Add the rows that get labels, and a learner for each class and relation. Return remarks on those rows."""
    script.constant("CLASSES", spellings_by_key(classes.spellings), "The classes to learn, with the data's names.")
    if relations.concepts:
        script.constant("RELATIONS", spellings_by_key(relations.spellings), "The relations, likewise.")
    ignored = [*classes.ignored, *relations.ignored]
    fields = {
        "text_key": quoted(layout.text_key),
        "label_key": quoted(layout.label_key),
        "relation_key": quoted(layout.relation_key or ""),
    }
    if layout.unit == LabelledUnit.WORDS:
        if not layout.reader:
            ignored.append(OUTSIDE)
        fields |= {"unit": "word", "by": "", "bounds": "", "start": ""}
        paragraphs = [_WORDS, _CLASSES]
        remark = f"Each item of {layout.text_key!r} gets its labels."
    else:
        lengths = _span_lengths(layout)
        longest = min(int(np.quantile(lengths, 0.99, method="higher")), _LONGEST_SPAN)
        fields |= {"unit": "span", "longest": str(longest), "start": 'span["start"]'}
        fields |= {"by": ', by=span["bounds"]', "bounds": ', bounds=span["bounds"]'}
        paragraphs = [_WORDS, _SPANS] if layout.unit == LabelledUnit.SPANS else [_CHARACTER_SPANS]
        paragraphs.append(_CLASSES if _has_overlaps(layout) else _CLASSES + _NO_OVERLAPS)
        covered = np.mean(np.array(lengths) <= longest)
        remark = f"It labels runs of up to {longest} word(s), which covers {covered:.1%} of the entities."
    if relations.concepts:
        paragraphs.append(_RELATIONS)

    declare_other_names(script, classes.synonyms() | relations.synonyms(), ignored)
    for paragraph in paragraphs:
        script.add(Template(paragraph).substitute(fields))
    return [remark]


def _span_lengths(layout: CorpusLayout) -> list[int]:
    """Return the number of words in each entity."""
    lengths = []
    for sample in layout.samples:
        for start, end, _ in sample.get(layout.label_key) or ():
            covered = sample[layout.text_key][start:end]
            words = _WORD.findall(covered) if isinstance(covered, str) else covered
            lengths.append(max(len(words), 1))
    return lengths


def _has_overlaps(layout: CorpusLayout) -> bool:
    for sample in layout.samples:
        bounds = sorted({(start, end) for start, end, _ in sample.get(layout.label_key) or ()})
        if any(later[0] < earlier[1] for earlier, later in pairwise(bounds)):
            return True
    return False


def _shown(names: MatchedNames) -> str:
    return listed(concept.title for concept in names.spellings)
