"""A Python function as a semantic expert."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from reprlib import repr as brief
from typing import Any, get_origin

from regr.errors import DeclarationError, InputError, suggestion
from regr.experts.services.conditions import CALL, INPUT, Conditions, Job
from regr.experts.services.errors import CallError
from regr.experts.services.facts import Facts
from regr.experts.services.graphs import TURTLE, read_triples, write_triples
from regr.experts.services.service import LocalService
from regr.experts.services.terms import Term, Triple, Values, to_term, to_value


class SemanticFunction(LocalService):
    """A function with conditions. An agent can call it in its own process, and a `Server` puts it on the network."""

    def __init__(
        self,
        function: Callable[..., Any],
        pre: str,
        post: str,
        prefixes: Mapping[str, str] | None = None,
        *,
        name: str | None = None,
        cost: float = 1.0,
        cache: str | PathLike[str] | None = None,
    ) -> None:
        name = name or getattr(function, "__name__", type(function).__name__)
        super().__init__(name, Conditions(pre, post, prefixes, name), self.respond, cost, cache)
        if inspect.iscoroutinefunction(function):
            raise DeclarationError(f"{name!r} is async. Give a plain function; each call runs in a thread.")
        self.function, self.comment = function, inspect.getdoc(function) or ""
        self._lists = self._parameters()

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)

    def respond(self, body: bytes, media_type: str = TURTLE) -> bytes | None:
        """Call the function on each job in a request. Only a fault of the request raises an `InputError`."""
        conditions, triples = self.conditions, read_triples(body, media_type, "the request", "urn:regr:request")
        facts = Facts(triple for triple in triples if triple[0] != CALL)
        named = {f"?{verb[len(INPUT) : -1]}": value for subject, verb, value in triples if subject == CALL}
        jobs = conditions.group(facts.match(conditions.single, named))
        if not jobs:
            lacking = facts.obstacle(conditions.single)
            detail = f"{conditions.pre.show(lacking)} does not hold" if lacking else "it names other inputs"
            raise InputError(f"The request does not meet the precondition of {self.name!r}: {detail}.")
        reply: list[Triple] = []
        for number, job in enumerate(conditions.bagged(job.shared, job.rows) for job in jobs):
            arguments = self._arguments(job)
            try:
                reply += self._triples(job, self.function(**arguments), number)
            except InputError as error:
                raise CallError(f"{self.name!r} failed: {error}") from error
        return write_triples(dict.fromkeys(reply)) or None

    def _parameters(self) -> dict[str, bool]:
        """Return the inputs that the function takes, and whether it takes each as a list."""
        conditions = self.conditions
        inputs = {variable[1:]: variable in conditions.per_member for variable in conditions.single.variables}
        taken: dict[str, bool] = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                return inputs | taken
            if name in inputs and parameter.kind is not parameter.POSITIONAL_ONLY:
                kind = get_origin(parameter.annotation) or parameter.annotation
                several = kind is list or str(kind).partition("[")[0] == "list"
                taken[name] = inputs[name] or (several and f"?{name}" not in conditions.single.required)
            elif parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL:
                raise DeclarationError(
                    f"{self.name!r} takes {name!r}, which it cannot be given by name from its precondition."
                    f"{suggestion(name, inputs)} That has {', '.join(sorted(inputs))}."
                )
        return taken

    def _arguments(self, job: Job) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for name, as_list in self._lists.items():
            terms = [row.values.get(f"?{name}") for row in job.rows]
            if f"?{name}" in self.conditions.per_member:
                arguments[name] = [term and to_value(term) for term in terms]
            elif as_list:
                arguments[name] = [to_value(term) for term in terms if term]
            elif len(set(terms)) > 1:
                raise InputError(f"?{name} has several values. To take them all, {self.name!r} must declare it a list.")
            else:
                arguments[name] = terms[0] and to_value(terms[0])
        return arguments

    def _triples(self, job: Job, returned: Any, number: int) -> list[Triple]:
        conditions = self.conditions
        if conditions.aligned and returned is not None:
            if hasattr(returned, "tolist") and returned.ndim:
                returned = list(returned)
            if not isinstance(returned, list) or len(returned) != len(job.rows):
                raise InputError(f"it must return a list with a result for each of its {len(job.rows)} members")
        results = returned if isinstance(returned, list) else [returned]

        def mint(place: int, node: Term) -> Term:
            return f"_:n{number}-{place if node in conditions.per_row else 0}-{node[1:]}"

        return [
            triple
            for place, result in enumerate(results)
            if result is not None
            for given in [self._outputs(result)]
            for row in ([job.rows[place]] if conditions.aligned else job.rows)
            for triple in conditions.outputs(row.values, given, partial(mint, place))
        ]

    def _outputs(self, result: Any) -> Values:
        conditions = self.conditions
        if not isinstance(result, dict):
            if len(conditions.values) != 1:
                raise InputError(f"it must return a dict of {sorted(conditions.values)} by name, not {brief(result)}")
            result = {next(iter(conditions.values))[1:]: result}
        outputs = [variable[1:] for variable in conditions.values | conditions.nodes]
        for name in result.keys() - outputs:
            raise InputError(
                f"it returned {name!r}, which is no output of its postcondition.{suggestion(str(name), outputs)}"
            )
        given = {f"?{name}": to_term(value) for name, value in result.items() if value is not None}
        for variable in (conditions.values & conditions.gives.required) - given.keys():
            raise InputError(f"it returned no value for {variable}")
        for variable in (node for node in conditions.nodes & given.keys() if given[node][0] != "<"):
            raise InputError(f"{variable} is a resource, so it must be a URIRef, or be left out")
        return given


def semantic(
    pre: str, post: str, prefixes: Mapping[str, str] | None = None, **options: Any
) -> Callable[[Callable[..., Any]], SemanticFunction]:
    """Describe a function by what must hold before it is called, and what holds afterwards.

    It takes any of the precondition's variables by name; those that describe a bag's members come as lists. It
    returns a dict of the postcondition's open values, or the bare value if there is one; a list for several results,
    or for one for each member; or None to abstain. Outputs that the postcondition describes are made for it.

    Args:
        options: `name`, `cost`, and a `cache` file for calls within this process.
    """
    return lambda function: SemanticFunction(function, pre, post, prefixes, **options)
