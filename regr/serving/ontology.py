"""An ontology's operations: decode and why. Each takes either a table of scores, as *rows* and *pairs*, or *facts*."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field

from regr.data.keys import note
from regr.data.matching import ConceptFinder
from regr.errors import InputError, UnknownConceptError
from regr.graph import Concept, Graph
from regr.serving.bodies import Identifier, answer_type, described, list_of, one_of, record_type, request_type
from regr.serving.explanations import ExplanationBody
from regr.serving.facts import ServedFacts
from regr.serving.limits import ServingLimits
from regr.serving.operations import Content, Served, ServedOperation
from regr.serving.tables import ServedTables
from regr.tuning import Tuned

_TABLE_KEYS = ("rows", "pairs", "atom")
_FACT_KEYS = ("facts", "known", "fact")
_MOST_EXAMPLE_CONCEPTS = 3
_EXAMPLE_SCORE = 0.75

_Term: Any = one_of(str | int | float | bool, "a text, a number, true or false")


class ServedOntology:
    """Passes each request on to what decodes its kind of input."""

    def __init__(
        self, graph: Graph, tuned: Tuned | None, tables: ServedTables, facts: ServedFacts, limits: ServingLimits
    ) -> None:
        self._tables = tables
        self._facts = facts
        self._limits = limits
        self._title = f"The ontology {graph.name}"
        if tuned is not None:
            self._title += ", with a tuning"
        finder = ConceptFinder(graph)
        classes = _by_spelling(graph.concepts, finder)
        relations = _by_spelling(graph.relations, finder)
        self._inputs = _input_fields(list(classes), list(relations), tables, facts)
        self._examples = _examples(classes, relations, tuned)
        self._decided_facts = described(list_of(_decided_fact_type()), "For facts: each that was given or added.")

    def served(self) -> Served:
        return Served(self._title, {"decode": self._decode_operation(), "why": self._why_operation()})

    def _decode_operation(self) -> ServedOperation:
        labels = list[dict[str, Any]]
        outputs = {
            "rows": NotRequired[described(labels, "For a table: its rows, with true or false in place of each score.")],
            "pairs": NotRequired[described(labels, "Likewise, its pairs.")],
            "facts": NotRequired[self._decided_facts],
        }
        request = request_type("DecodeRequest", self._inputs, self._limits)
        answer = answer_type("DecodeAnswer", outputs)
        summary = "Turn scored facts, or a table of scores, into the most probable ones that agree with the ontology."
        return ServedOperation(summary, request, answer, self._examples, self._decode)

    def _why_operation(self) -> ServedOperation:
        triple: Any = Annotated[list_of(_Term, 3), Field(min_length=3)]
        questions = {
            "atom": NotRequired[described(str, "For a table: a concept with ids, such as 'dog(7)' or 'owns(3, 7)'.")],
            "fact": NotRequired[described(triple, "For facts: a subject, a predicate and an object.")],
        }
        reasons = {
            "explanations": NotRequired[described(list[ExplanationBody], "For a table: one for each row that fits.")],
            "facts": NotRequired[self._decided_facts],
        }
        request = request_type("WhyRequest", self._inputs | questions, self._limits)
        answer = answer_type("WhyAnswer", reasons)
        examples = list(map(_with_question, self._examples))
        return ServedOperation("Explain why a label or a fact holds, or why not.", request, answer, examples, self._why)

    def _decode(self, request: Content) -> Content:
        has_table = _has_table(request)
        self._note_unused_options(has_table)
        return self._tables.decode(request) if has_table else self._facts.decode(request)

    def _why(self, request: Content) -> Content:
        has_table = _has_table(request)
        self._note_unused_options(has_table)
        if has_table:
            _require(request, "atom", '"dog(7)"')
            return self._tables.why(request)
        _require(request, "fact", '["Ada", "bornIn", "Paris"]')
        return self._facts.why(request)

    def _note_unused_options(self, has_table: bool) -> None:
        """Warn where the server has constraints that only the other kind of input is held to."""
        if has_table and self._facts.known is not None:
            note("The server's known facts bear only on facts, and not on a table of scores.")
        if not has_table and self._tables.softmax:
            note("The server's softmax bears only on a table of scores, and not on facts.")


def _has_table(request: Content) -> bool:
    """Whether a request has a table. Raise unless it has either that or facts."""
    of_table = [key for key in _TABLE_KEYS if key in request]
    of_facts = [key for key in _FACT_KEYS if key in request]
    if of_table and of_facts:
        raise InputError(f"{of_table[0]!r} is for a table of scores, and {of_facts[0]!r} for facts. Send one kind.")
    if "rows" not in request and "facts" not in request:
        raise InputError("There is nothing to decode. Send 'facts', or a table of scores as 'rows'.")
    return "rows" in request


def _require(request: Content, key: str, example: str) -> None:
    if key not in request:
        raise InputError(f'Say what to explain, as in "{key}": {example}.')


def _by_spelling(concepts: Sequence[Concept], finder: ConceptFinder) -> dict[str, Concept]:
    """Return concepts by what a request may call each: its name, or its IRI where several share that name."""
    spelt = {}
    for concept in concepts:
        try:
            finder.find(concept.name, relation=concept.is_relation)
        except UnknownConceptError:
            spelt[concept.iri] = concept
        else:
            spelt[concept.name] = concept
    return spelt


def _input_fields(classes: list[str], relations: list[str], tables: ServedTables, facts: ServedFacts) -> dict[str, Any]:
    """Return the types of the keys that both operations take."""
    score = "Log-odds." if tables.log_odds else "A probability."
    row = _row_type(classes, score, {"id": "Names the row.", "sample": "Groups the rows into samples."})
    pair = _row_type(relations, score, {"subject": "The first row's id.", "object": "The second row's id."})
    properties = ["type", *relations]
    fact_fields = {
        "subject": Identifier,
        "predicate": Annotated[str, Field(description="A property, or 'type' for a class.", examples=properties)],
        "object": described(_Term, "An entity, a value or a class."),
        "confidence": NotRequired[described(float | None, f"{score} Without it, the fact counts as 90% likely.")],
        "holds": NotRequired[described(bool, "False denies the fact.")],
        "sample": NotRequired[described(Identifier, "Facts of different samples do not bear on each other.")],
    }
    fact_list: Any = Annotated[list_of(record_type("Fact", fact_fields)), Field(min_length=1)]
    fields = {
        "rows": NotRequired[described(list_of(row), "A table of scores, with a key for each scored class.")],
        "pairs": NotRequired[described(list_of(pair), "Pairs of those rows, with a key for each scored relation.")],
        "facts": NotRequired[described(fact_list, "Scored facts, in place of a table.")],
    }
    if facts.known is None:
        fields["known"] = NotRequired[described(fact_list, "Trusted facts, which fall only to each other.")]
    return fields


def _row_type(concepts: list[str], score: str, roles: dict[str, str]) -> Any:
    """Return the type of a row. The table's reader checks its keys, since it also takes labels and IRIs."""
    columns: dict[str, Any] = {
        role: {"type": ["string", "integer"], "description": purpose} for role, purpose in roles.items()
    }
    columns |= {concept: {"type": ["number", "null"], "description": score} for concept in concepts}
    return Annotated[dict[str, Any], Field(json_schema_extra={"properties": columns})]


def _decided_fact_type() -> Any:
    fields = {
        "sample": NotRequired[str],
        "subject": str,
        "predicate": str,
        "object": str,
        "confidence": described(float | None, "The probability that the request gave it."),
        "holds": bool,
        "outcome": Literal["kept", "rejected", "dropped", "added", "unusable"],
        "known": described(bool, "Whether it is a trusted fact."),
        "axioms": described(list[str], "Those that forced inference to drop it or to add it."),
        "given": described(list[str], "The other facts that did."),
        "text": described(str, "All of it in words."),
    }
    return record_type("DecidedFact", fields)


def _examples(classes: dict[str, Concept], relations: dict[str, Concept], tuned: Tuned | None) -> list[Content]:
    """Return a table and some facts about a few concepts: those that a tuning knows, if there is one."""

    def first_few(concepts: dict[str, Concept]) -> list[str]:
        fitting = [name for name, concept in concepts.items() if tuned is None or concept.iri in tuned.predicates]
        return fitting[:_MOST_EXAMPLE_CONCEPTS]

    columns = first_few(classes)
    claims = [("type", name) for name in columns] + [(name, "y") for name in first_few(relations)]
    facts = [{"subject": "x", "predicate": verb, "object": end, "confidence": _EXAMPLE_SCORE} for verb, end in claims]
    examples: list[Content] = []
    if columns:
        examples.append({"rows": [{"id": "x", **dict.fromkeys(columns, _EXAMPLE_SCORE)}]})
    if facts:
        examples.append({"facts": facts})
    return examples


def _with_question(example: Content) -> Content:
    """Return an example that also asks about its first score."""
    if "facts" in example:
        first = example["facts"][0]
        return example | {"fact": [first["subject"], first["predicate"], first["object"]]}
    _, first_class, *_ = example["rows"][0]  # its keys, of which the first is "id"
    return example | {"atom": f"{first_class}(x)"}
