"""Sentences with entities and relations, in the `.corp` format or in SpERT's JSON."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from reprlib import repr as brief
from typing import Any, TextIO

from regr.data.corp import parse_corp
from regr.data.formats import Format, JsonLines, Sample
from regr.data.writing import write_json
from regr.errors import InputError


class EntityRelationCorpus(Format):
    """Reads `.corp` and SpERT's JSON, telling them apart by content, and writes SpERT's JSON.

    A sample has "tokens", and where the file gives them "pos", "entities" (a list of types for each token) and
    "relations" (head token, tail token, type). A token of a `.corp` file is a whole phrase. In JSON, tokens stay
    apart, since gold spans must not shape the input: each has the type of its span, and the last stands for the span
    in relations. On writing, neighbouring tokens of one type become a span again, with the relations of each.

    Args:
        spans: for a program whose rows are spans. An entity is then (start, end, type), and a relation has the bounds
            of its head, those of its tail, and its type.
    """

    def __init__(self, *, spans: bool = False) -> None:
        self.spans = spans

    def parse(self, text: str, path: Path) -> list[Sample]:
        if text.lstrip().startswith(("[", "{")):
            samples = [_from_record(record) for record in JsonLines().parse(text, path)]
        else:
            samples = parse_corp(text, path)
        return list(map(_by_spans, samples)) if self.spans else samples

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        write_json(stream, map(self.record, samples), as_list=True)

    def record(self, sample: Mapping[str, Any]) -> dict[str, Any]:
        return _record_of_spans(sample) if self.spans else _to_record(sample)

    def compare(self, gold: Iterable[Mapping[str, Any]], predicted: Iterable[Mapping[str, Any]]) -> dict[str, float]:
        """Return micro-F1 on whole spans. A relation also needs both its spans and their types to be right."""
        pairs, scores = list(zip(gold, predicted, strict=True)), {}
        for place, (name, key) in enumerate([("entity", "entities"), ("relation", "relations")]):
            labelled = [pair for pair in pairs if _knows(pair[0], key)]
            want = _facts(sample.get("record") or self.record(sample) for sample, _ in labelled)[place]
            got = _facts(self.record(sample) for _, sample in labelled)[place]
            if want or got:
                scores[f"strict {name} micro-F1"] = 2 * len(want & got) / (len(want) + len(got))
        return scores


def _from_record(record: Sample) -> Sample:
    tokens = record.get("tokens")
    if not isinstance(tokens, list) or not all(isinstance(token, str) for token in tokens):
        raise InputError(f'{record.origin} needs "tokens", a list of text, but has {brief(tokens or list(record))}.')
    sample = Sample({"tokens": tokens, "record": record}, record.origin)
    if "pos" in record:
        sample["pos"] = record["pos"]
    entities = _items(record, "entities", "start", "end")
    if record.get("entities") is not None:
        sample["entities"] = [[] for _ in tokens]
    for entity in entities:
        if not 0 <= entity["start"] < entity["end"] <= len(tokens):
            raise InputError(
                f"{record.origin}: the entity {entity} does not lie within the {len(tokens)} tokens. Tokens are "
                "counted from 0, and `end` is the one after the last."
            )
        for types in sample["entities"][entity["start"] : entity["end"]]:
            types.append(entity["type"])
    if record.get("relations") is not None:
        sample["relations"] = []
    for relation in _items(record, "relations", "head", "tail"):
        if not all(0 <= relation[end] < len(entities) for end in ("head", "tail")):
            raise InputError(f"{record.origin}: the relation {relation} names none of its {len(entities)} entities.")
        head, tail = (entities[relation[end]]["end"] - 1 for end in ("head", "tail"))
        sample["relations"].append((head, tail, relation["type"]))
    return sample


def _items(record: Sample, key: str, first: str, second: str) -> list[dict[str, Any]]:
    items = [] if record.get(key) is None else record[key]
    types = {"type": str, first: int, second: int}
    for item in items if isinstance(items, list) else [None]:
        if not isinstance(item, dict) or any(type(item.get(name)) is not types[name] for name in types):
            raise InputError(
                f'{record.origin}: "{key}" must be a list of objects with a "type" and the whole numbers "{first}" '
                f'and "{second}", but it has {brief(item or items)}.'
            )
    return list(items)


def _to_record(sample: Mapping[str, Any]) -> dict[str, Any]:
    entities: list[dict[str, Any]] = []
    running: dict[str, int] = {}
    covering: dict[int, int] = {}  # the entity that each token lies in
    for place, types in enumerate(sample.get("entities") or ()):
        running = {name: running[name] for name in types or () if name in running and not sample.get("phrased")}
        for name in types or ():
            if name not in running:
                running[name] = len(entities)
                entities.append({"type": name, "start": place})
            entities[running[name]]["end"], covering[place] = place + 1, running[name]
    links = {
        (name, covering[head], covering[tail]): None
        for head, tail, name in sample.get("relations") or ()
        if head in covering and tail in covering and (head == tail or covering[head] != covering[tail])
    }
    return _record(sample, entities, links)


def _by_spans(sample: Sample) -> Sample:
    record = sample["record"] = sample.get("record") or _to_record(sample)
    spans = [(entity["start"], entity["end"], entity["type"]) for entity in record.get("entities") or ()]
    if "entities" in sample:
        sample["entities"] = None if None in sample["entities"] else spans
    if sample.get("relations") is not None:
        sample["relations"] = [(*spans[r["head"]][:2], *spans[r["tail"]][:2], r["type"]) for r in record["relations"]]
    return sample


def _record_of_spans(sample: Mapping[str, Any]) -> dict[str, Any]:
    entities = [{"type": name, "start": start, "end": end} for start, end, name in sample.get("entities") or ()]
    places = {(entity["start"], entity["end"]): place for place, entity in enumerate(entities)}
    ends = ((link[-1], tuple(link[:2]), tuple(link[2:4])) for link in sample.get("relations") or ())
    links = [(name, places[head], places[tail]) for name, head, tail in ends if head in places and tail in places]
    return _record(sample, entities, links)


def _record(sample: Mapping[str, Any], entities: list[Any], links: Iterable[tuple[str, int, int]]) -> dict[str, Any]:
    relations = [{"type": name, "head": head, "tail": tail} for name, head, tail in links]
    record = sample.get("record") or {"tokens": sample["tokens"]}
    if "id" in sample:
        record = record | {"orig_id": int(sample["id"]) if str(sample["id"]).isdecimal() else sample["id"]}
    return record | {"entities": entities, "relations": relations}


def _knows(sample: Mapping[str, Any], key: str) -> bool:
    return sample.get(key) is not None and None not in sample[key]


def _facts(records: Iterable[Mapping[str, Any]]) -> tuple[set[object], set[object]]:
    entities, relations = set[object](), set[object]()
    for number, record in enumerate(records):
        spans = [(number, entity["type"], entity["start"], entity["end"]) for entity in record.get("entities") or ()]
        entities.update(spans)
        links = record.get("relations") or ()
        relations.update((link["type"], spans[link["head"]], spans[link["tail"]]) for link in links)
    return entities, relations
