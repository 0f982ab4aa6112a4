"""A trained model's operations: predict and why.

The model's `decisions` are the groups of concepts that inference settles, one for each *kind* of row, such as the words
or their pairs. An `Outcome` is the answers for one batch, and its *gap* is above 0 only if time ran out.
"""

from functools import partial
from itertools import islice
from typing import Annotated, Any, Literal, NotRequired

import torch
from pydantic import Field

from regr.data import Sample
from regr.data.statements import rounded
from regr.errors import InputError
from regr.program import Prediction, Program
from regr.program.decoding.layout import shown
from regr.program.predictions.outcome import Outcome
from regr.program.predictions.prediction import Fact
from regr.rules.swrl import LimitError
from regr.sensor import SensorError
from regr.sensor.batch import batches
from regr.sensor.rows import Kind
from regr.serving.bodies import Identifier, answer_type, described, list_of, record_type, request_type, solved
from regr.serving.experts import asking_anew, experts_of, share_budgets
from regr.serving.explanations import ExplanationBody, explained
from regr.serving.limits import ServingLimits
from regr.serving.operations import Content, Served, ServedOperation
from regr.serving.sample_fields import SampleFields
from regr.tables.options import TimeBudget

# What a value of the wrong kind or shape makes a function raise. Anything else, such as an OSError, is the server's.
_ERRORS_OF_INPUT = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)


class ServedModel:
    """Answers requests with a trained program."""

    def __init__(self, program: Program, limits: ServingLimits) -> None:
        self._model = program.model
        self._limits = limits
        self._batch_size = max(program.settings.batch_size, limits.max_batch)
        self._fields = SampleFields(program, limits.max_length)
        self._experts = experts_of(self._model.plan)
        decisions = self._model.targets.decisions
        self._concepts = [target.concept for group in decisions for target in group.properties]

    def served(self) -> Served:
        operations = {"predict": self._predict_operation()}
        if self._concepts:  # inference leaves any other property as its learner gives it
            operations["why"] = self._why_operation()
        plan = self._model.plan
        return Served(f"A model of {plan.graph.name}", operations, partial(share_budgets, plan))

    def _predict_operation(self) -> ServedOperation:
        request = request_type("PredictRequest", {"samples": list_of(self._fields.sample_type)}, self._limits)
        names: Any = tuple(concept.name for concept in self._concepts)
        fact_fields = {
            "concept": Literal[names] if names else str,
            "rows": described(list[int], "The row, or each argument's, from 0. It is empty for the sample itself."),
            "texts": described(list[str], "What those rows are."),
            "confidence": described(float, "The learner's probability, before inference."),
            "holds": bool,
            "changed": described(bool, "Whether inference overruled the learner."),
        }
        fact = record_type("Fact", fact_fields)
        prediction_fields = {
            "id": NotRequired[Identifier],
            "labels": described(dict[str, Any], "The predictions, under the keys and in the form of the gold labels."),
            "facts": described(list_of(fact), "What holds, and what inference removed."),
        }
        prediction = record_type("Prediction", prediction_fields)
        answer = answer_type("PredictAnswer", {"predictions": list_of(prediction)})
        examples = [{"samples": [self._fields.example]}]
        summary = "Predict labels that satisfy the constraints."
        return ServedOperation(summary, request, answer, examples, self._predict, self._predict_together)

    def _why_operation(self) -> ServedOperation:
        # A label, an IRI or a choice's name is taken too, so the names are examples and no closed list.
        concept = Field(description="A predicted concept or choice.", examples=[each.name for each in self._concepts])
        rows = described(list_of(Identifier), "Its row or each argument, by number or by text. The sample needs none.")
        fields = {"sample": self._fields.sample_type, "concept": Annotated[str, concept], "rows": NotRequired[rows]}
        request = request_type("WhyRequest", fields, self._limits)
        answer = answer_type("WhyAnswer", {"explanations": list[ExplanationBody]})

        group = self._model.targets.decisions[0]
        example = {"sample": self._fields.example, "concept": self._concepts[0].name, "rows": _first_rows(group.kind)}
        return ServedOperation("Explain why a label holds, or why not.", request, answer, [example], self._why)

    def _predict(self, request: Content) -> Content:
        predictions, gap = self._predictions(self._samples(request), request["time_limit"])
        return self._answer(request, predictions, gap)

    def _predict_together(self, requests: list[Content]) -> list[Content] | None:
        """Answer several requests with one run of the model, or return None if time ran out.

        No constraint relates two samples, so the best output of all is the best output of each.
        """
        samples = [sample for request in requests for sample in self._samples(request)]
        time_limit = min(request["time_limit"] for request in requests)
        predictions, gap = self._predictions(samples, time_limit)
        if gap:
            return None
        remaining = iter(predictions)
        return [self._answer(request, list(islice(remaining, len(request["samples"]))), gap) for request in requests]

    def _why(self, request: Content) -> Content:
        sample = self._fields.sample(request["sample"], "the sample")
        [prediction], gap = self._predictions([sample], request["time_limit"])
        explanation = prediction.why(request["concept"], *request.get("rows", ()))
        return explained([explanation], gap) | {"warnings": self._fields.warnings([request["sample"]])}

    def _samples(self, request: Content) -> list[Sample]:
        return [self._fields.sample(given, f"samples[{place}]") for place, given in enumerate(request["samples"])]

    @torch.no_grad()
    def _predictions(self, samples: list[Sample], time_limit: float) -> tuple[list[Prediction], float]:
        """Do as `Program.predict`, with one time limit for all the batches. Return the sum of their gaps too."""
        budget = TimeBudget(time_limit)
        predictions = []
        gap = 0.0
        for batch in batches(self._model.plan, samples, self._batch_size):
            try:
                with asking_anew(self._experts), budget.spending() as seconds:
                    outcome = Outcome(self._model, batch, time_limit=seconds)
            except SensorError as error:
                raise _for_client(error) from error.__cause__
            except LimitError as error:  # the rules would derive too much from these samples
                raise InputError(str(error)) from None
            gap += outcome.gap
            predictions += [Prediction(outcome, place) for place in range(len(batch.samples))]
        return predictions, gap

    def _answer(self, request: Content, predictions: list[Prediction], gap: float) -> Content:
        answer = solved(gap, predictions=list(map(_prediction_body, predictions)))
        answer["warnings"] = self._fields.warnings(request["samples"])
        return answer


def _first_rows(kind: Kind) -> list[int]:
    """Return the rows that name one atom of a kind: one for each argument, one for a part, and none for the sample."""
    if kind.arguments:
        return list(range(len(kind.arguments)))
    return [] if kind.whole is None else [0]


def _for_client(error: SensorError) -> Exception:
    """Return a sensor's failure without the words of the code that it called, which may tell of the server."""
    cause = error.__cause__
    if cause is None:  # all the words are regr's own
        return InputError(str(error))
    if not isinstance(cause, _ERRORS_OF_INPUT):
        return error
    own_words = str(error).removesuffix(f": {cause}")
    return InputError(f"{own_words}. Check the sample's values, and their shapes.")


def _prediction_body(prediction: Prediction) -> Content:
    sample = prediction.sample
    labels = prediction.labelled()
    for key, given in sample.items():  # the client has those already
        if labels.get(key) is given:
            labels.pop(key, None)
    removed = [fact for fact in prediction.changes if not fact.holds]
    facts = [*prediction.entities, *prediction.relations, *removed]
    body = {"labels": labels, "facts": list(map(_fact_body, facts))}
    if "id" in sample:
        return {"id": sample["id"], **body}
    return body


def _fact_body(fact: Fact) -> Content:
    return {
        "concept": fact.concept.name,
        "rows": fact.rows,
        "texts": list(map(shown, fact.texts)),
        "confidence": rounded(fact.confidence),
        "holds": fact.holds,
        "changed": fact.changed,
    }
