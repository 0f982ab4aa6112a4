"""The result of tuning: applying it, and its file."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

from regr.errors import InputError, printable
from regr.graph import Concept, Graph
from regr.graph.axioms import Axiom
from regr.logic.form import Predicate
from regr.rdf.iris import local_name
from regr.storage.files import text_output
from regr.storage.state import check_version
from regr.tuning.answers import ModelAnswers
from regr.tuning.decision import DecodingChoices, rescored_by
from regr.tuning.name_counts import NameCounts
from regr.tuning.report import TuningReport
from regr.tuning.rescorer import RescoredAtoms, Rescorer
from regr.tuning.rules import MinedRule
from regr.tuning.saved_parts import (
    read_by_kind,
    read_choices,
    read_option,
    read_report,
    read_rescorer,
    read_rule,
    read_texts,
)

Aim: TypeAlias = Literal["f1", "probabilities"]

FORMAT = "regr-tuning"
VERSION = 1
FILE_NAME = "tuning.json"
_RULES_SHOWN = 5


@dataclass
class Tuned:
    """What was learned from a model's scores and some gold. It prints as its report.

    Args:
        aim: "f1" or "probabilities".
        rescorer: gives each atom's probability, or None if the model's own scores did as well.
        choices: the shifts and the weights with which those are decoded.
        report: what cross-validation found.
        floors: for classes and for relations, the score under which a cell of a table is only scaled and shifted.
        omitted: the IRIs of the predicates whose implied facts are not written, since the gold never lists them.
            "classes" and "relations" stand for all of a kind.
        predicates: the IRIs of those that it was tuned on.
        mined: the rules that were found in the gold, if they did not help. Those that did are the rescorer's.
        scores_zeros: whether a cell whose log-odds are exactly 0 is tuned too. Otherwise it is no opinion.
        data_properties: the IRIs of those predicates whose objects are literals.
    """

    aim: Aim
    rescorer: Rescorer | None
    choices: DecodingChoices
    report: TuningReport
    floors: list[float] | None = None
    omitted: list[str] = field(default_factory=list)
    predicates: list[str] = field(default_factory=list)
    mined: list[MinedRule] = field(default_factory=list)
    scores_zeros: bool = True
    data_properties: list[str] = field(default_factory=list)

    @property
    def rules(self) -> list[MinedRule]:
        """The mined rules that it applies."""
        return [] if self.rescorer is None else self.rescorer.rules

    @property
    def changes_nothing(self) -> bool:
        """Whether the model's own scores did as well as any."""
        return self.rescorer is None and self.choices == DecodingChoices()

    def save(self, folder: str | PathLike[str]) -> None:
        """Write `tuning.json`, in one step.

        Args:
            folder: it is made if need be.
        """
        if Path(folder).is_file():
            raise InputError(f"{folder} is a file, and a tuning is a folder. Name another.")
        with text_output(Path(folder) / FILE_NAME) as stream:
            stream.write(_readable_json(self.as_dict()) + "\n")

    @staticmethod
    def load(folder: str | PathLike[str]) -> Tuned:
        """Read what `save` or `regr tune` wrote. No code is run from it.

        Args:
            folder: it holds `tuning.json`.

        Raises:
            InputError: if the file is missing, damaged or too new.
        """
        path = Path(folder) if Path(folder).is_file() else Path(folder) / FILE_NAME
        if not path.is_file():
            raise InputError(f"{folder} has no {FILE_NAME}. Name the folder that `regr tune --out` wrote.")
        try:
            return Tuned.from_dict(json.loads(path.read_bytes(), parse_constant=_refuse_constant))
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise InputError(f"{path} is damaged, or is no tuning of regr: {error!r}. Tune again.") from error

    def save_rules(self, path: str | PathLike[str], *, swrl: bool = False, confidence: float = 0.8) -> int:
        """Write the mined rules as an ontology, for an ontologist to review, and return how many there are.

        A rule about a data property is always written as an axiom, and only if OWL has one for it.

        Args:
            path: its extension picks the syntax, as for `save_ontology`.
            swrl: write SWRL rules, and not OWL axioms.
            confidence: the least share of its cases in which the gold must follow a rule.
        """
        from regr.owl import save_ontology

        rules = [rule for rule in self.rules or self.mined if rule.confidence >= confidence]
        data_properties = set(self.data_properties)
        axioms = []
        concepts: list[Predicate] = []
        for rule in rules:
            own_concepts = [predicate for predicate in rule.predicates if predicate.name not in data_properties]
            if own_concepts == rule.predicates:
                axiom: Axiom | None = rule.swrl_rule() if swrl else rule.axiom()
            else:
                axiom = rule.data_axiom(data_properties)
            if axiom is not None:
                axioms.append(axiom)
                concepts += own_concepts
        graph = Graph(*map(_concept, dict.fromkeys(concepts)), name="mined rules")
        graph.add(axioms)
        save_ontology(graph, path)
        return len(axioms)

    def as_dict(self) -> dict[str, Any]:
        """Return the content of the file."""
        content = asdict(replace(self, rescorer=None))
        if self.rescorer is not None:
            names = self.rescorer.names
            rows = [[*pattern, names.right[pattern], names.wrong[pattern]] for pattern in {*names.right, *names.wrong}]
            content["rescorer"] = asdict(replace(self.rescorer, names=NameCounts())) | {"names": sorted(rows)}
        return {"format": FORMAT, "version": VERSION, "report": content.pop("report"), **content}

    @staticmethod
    def from_dict(content: Mapping[str, Any]) -> Tuned:
        """Undo `as_dict`.

        Args:
            content: what it returned.
        """
        if content["format"] != FORMAT:
            raise ValueError(f"its format is {content['format']!r}")
        check_version(content["version"], "The tuning", InputError, newest=VERSION)
        rescorer = None if content["rescorer"] is None else read_rescorer(content["rescorer"])
        floors = None if content["floors"] is None else read_by_kind(content["floors"])
        return Tuned(
            read_option(content["aim"], Aim),
            rescorer,
            read_choices(content["choices"]),
            read_report(content["report"]),
            floors=floors,
            omitted=read_texts(content["omitted"]),
            predicates=read_texts(content["predicates"]),
            mined=list(map(read_rule, content["mined"])),
            scores_zeros=bool(content["scores_zeros"]),
            data_properties=read_texts(content.get("data_properties", [])),
        )

    def __str__(self) -> str:
        lines = [str(self.report)]
        if self.rules:
            lines.append(f"{len(self.rules):,} mined rules are applied. Among the strongest:")
            strongest = sorted(self.rules, key=lambda rule: -rule.support * (rule.weight + rule.penalty))
            lines += [printable(f"  {rule}") for rule in strongest[:_RULES_SHOWN]]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Tuned: {self.report.summary}>"


def open_tuned(tuned: Tuned | str | PathLike[str], predicates: Iterable[Predicate]) -> Tuned:
    """Return a tuning, or load one, after checking that it is about some of these predicates."""
    opened = tuned if isinstance(tuned, Tuned) else Tuned.load(tuned)
    names = {predicate.name for predicate in predicates}
    if names and opened.predicates and names.isdisjoint(opened.predicates):
        raise InputError(
            f"The tuning is for other classes and relations, such as {opened.predicates[0]}. Give it answers about "
            "those, under the same ontology, or tune again on these."
        )
    return opened


def apply_tuned(tuned: Tuned, answers: ModelAnswers) -> tuple[ModelAnswers, RescoredAtoms]:
    """Return the answers with numbers for the rules' predicates, and their log-odds."""
    answers = answers.knowing(predicate for rule in tuned.rules for predicate in rule.predicates)
    return answers, rescored_by(tuned.rescorer, answers)


def _concept(predicate: Predicate) -> Concept:
    return Concept(local_name(predicate.name), iri=predicate.name, relation=predicate.arity == 2)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it has the number {name}")


def _readable_json(value: Any, indent: str = "") -> str:
    """Return JSON with a line for each key, and for each rule or other item of a list."""
    inner = indent + " "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {_readable_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and not isinstance(value[0], float):
        return "[\n" + ",\n".join(inner + json.dumps(item) for item in value) + f"\n{indent}]"
    return json.dumps(value)
