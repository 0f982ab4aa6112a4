"""The agent that gets from a start graph to a goal by calling services (Philipp 2018, chapters 8 and 9)."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import inf
from os import PathLike
from typing import Any, Self

from regr.errors import DeclarationError, InputError, suggestion
from regr.experts import saving
from regr.experts.advice import Arrays, under, within
from regr.experts.answers import is_number
from regr.experts.errors import ExpertError
from regr.experts.expert import Status
from regr.experts.routing import Router, Suspect, Task
from regr.experts.services.board import Board
from regr.experts.services.calling import Caller, Dispatcher
from regr.experts.services.catalogue import Catalogue
from regr.experts.services.errors import IncompleteError
from regr.experts.services.facts import Facts
from regr.experts.services.graphs import GraphSource, triples_of
from regr.experts.services.panel import Panel
from regr.experts.services.planning import Outlook, Plan
from regr.experts.services.pursuit import Pursuit
from regr.experts.services.run import Run
from regr.experts.services.service import Service, name_apart
from regr.experts.services.syntax import parse_pattern
from regr.experts.services.teams import Team
from regr.experts.services.terms import Values, to_term

logger = logging.getLogger("regr.experts")

_FORMAT = 1
_PARDON_EVERY = 10  # runs, after which a plan may use a doubted service again, to see whether it has healed


class Agent:
    """Plans which services lead to a goal, calls them, and plans anew when one fails or surprises.

    Args:
        services: services, semantic functions and panels. Of those with the same conditions, the router picks one
            for each call.
        prefixes: for goals, besides those that the services' conditions agree on.
        samples: how many different bags a service is tried on where the members conflict.
        concurrency: the most calls that are under way at once for one description.
    """

    def __init__(
        self,
        services: Iterable[Service | Panel],
        prefixes: Mapping[str, str] | None = None,
        *,
        router: Router | None = None,
        samples: int = 1,
        concurrency: int = 8,
        seed: int = 0,
    ) -> None:
        if samples < 1 or concurrency < 1:
            raise DeclarationError("samples and concurrency must be 1 or more.")
        if isinstance(services, str) or not isinstance(services, Iterable):
            raise DeclarationError(f"Give the services as a list, such as load_services returns, not as {services!r}.")
        given = list(services)
        for service in given:
            if not isinstance(service, Service | Panel):
                raise DeclarationError(f"{service!r} is no service. Describe it with Service or with @semantic.")
        if not given:
            raise DeclarationError("There are no services. Give at least one.")
        self.services = [s for each in given for s in (each.services if isinstance(each, Panel) else [each])]
        name_apart(self.services)
        self._panels = [panel for panel in given if isinstance(panel, Panel)]
        alike = defaultdict(list)
        for service in given:
            if isinstance(service, Service):
                alike[service.conditions.key].append(service)
        self._teams = [*self._panels, *map(Team, alike.values())]
        spaces = defaultdict(set)
        for conditions in (service.conditions for service in self.services):
            for prefix, space in (*conditions.pre.prefixes.items(), *conditions.post.prefixes.items()):
                spaces[prefix].add(space)
        self._prefixes = {prefix: min(found) for prefix, found in spaces.items() if len(found) == 1} | dict(
            prefixes or {}
        )
        self._catalogue = Catalogue([team.conditions for team in self._teams])
        self._dispatcher = Dispatcher(router or Router(seed=seed))
        self._outlook, self._concurrency = Outlook(samples=samples, used_samples=samples, seed=seed), concurrency
        self._runs = 0

    @property
    def router(self) -> Router:
        return self._dispatcher.router

    def plan(
        self, start: GraphSource, goal: str, bindings: Mapping[str, Any] | None = None, *, budget: float = inf
    ) -> Plan:
        """Return the calls that `run` would begin with, without making any."""
        board, _ = self._board(start, goal, bindings, budget)
        course = self._pursuit(board).course(budget, use_cache=False)
        if course.shortfalls:
            raise ExpertError(f"There is no plan for the whole goal: {course.shortfalls[0]}.")
        return Plan.of(course.steps, lambda number: self._teams[number].name, course.cost)

    def run(
        self, start: GraphSource, goal: str, bindings: Mapping[str, Any] | None = None, *, budget: float = inf
    ) -> Run:
        """Make the goal hold for everything in the start for which it can.

        Args:
            start: an rdflib graph, Turtle text, or the path of an RDF file.
            goal: a SPARQL graph pattern.
            bindings: values for variables of the goal. This is how data gets into it.
            budget: the most that the calls may cost.

        Raises:
            UnreachableGoalError: before any call, with the condition that nothing supplies.
            IncompleteError: once all else is done, if failures or the budget left a part of the goal unmet.
        """
        return self._run(*self._board(start, goal, bindings, budget), budget, None)

    def train(
        self,
        start: GraphSource,
        goal: str,
        gold: GraphSource,
        bindings: Mapping[str, Any] | None = None,
        *,
        budget: float = inf,
    ) -> Run:
        """Run, and have each panel learn from the right answers to its jobs, which `gold` holds as triples."""
        if not self._panels:
            raise DeclarationError("Only panels learn from gold, and this agent has none. See Agent.reward.")
        lessons = [panel.lessons for panel in self._panels]
        run = self._run(*self._board(start, goal, bindings, budget), budget, Facts(triples_of(gold, blanks="gold")))
        if lessons == [panel.lessons for panel in self._panels]:
            logger.warning("The gold holds no answer to any panel's job. Write it as the postconditions do.")
        return run

    def reward(self, run: Run, utility: float) -> None:
        """Say how good a run's result was, from 0 to 1. This finds services that answer in due form, but wrongly."""
        if run.rewarded:
            raise InputError("This run was rewarded already.")
        answered = [call for call in run.calls if call.status is Status.ANSWERED]
        signatures = list(dict.fromkeys((call.provider.conditions.key, call.service) for call in answered))
        self._dispatcher.report(Task(signatures=signatures), utility, of_call=False)
        run.rewarded = True

    def diagnose(self) -> list[Suspect]:
        """Return the services that were called, the likeliest to be faulty first."""
        return self.router.diagnose()

    def save(self, path: str | PathLike[str]) -> None:
        """Save what the router and the panels have learned. Endpoints, credentials and answers are not in it."""
        panels, arrays = {}, Arrays()
        for place, panel in enumerate(self._panels):
            panels[str(place)], learned = panel.process.saved()
            arrays |= under(str(place), learned)
        saving.write(path, {"agent": _FORMAT, "panels": panels, **self._dispatcher.saved()}, arrays)

    def load(self, path: str | PathLike[str]) -> Self:
        """Take back what an agent with the same panels saved. Other services may have come and gone."""
        values, arrays = saving.read(path)
        if values.get("agent") != _FORMAT:
            raise ExpertError(f"{path} is no agent of format {_FORMAT}. Name a file from Agent.save, or upgrade regr.")
        if len(values["panels"]) != len(self._panels):
            raise ExpertError(f"{path} was saved with {len(values['panels'])} panels, not {len(self._panels)}.")
        for place, panel in enumerate(self._panels):
            panel.process.restore(values["panels"][str(place)], within(str(place), arrays))
        self._dispatcher.restore(values)
        return self

    def close(self) -> None:
        for service in self.services:
            service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _board(
        self, start: GraphSource, goal: str, bindings: Mapping[str, Any] | None, budget: float
    ) -> tuple[Board, Values]:
        if not (is_number(budget) and budget >= 0):
            raise InputError(f"A budget is a number of 0 or more, not {budget!r}.")
        values = {f"?{name.lstrip('?')}": to_term(value) for name, value in (bindings or {}).items()}
        pattern = parse_pattern(goal, self._prefixes, "The goal", values.keys())
        for name in values.keys() - pattern.mentioned:
            raise InputError(f"The goal has no variable {name} to bind.{suggestion(name, pattern.mentioned)}")
        return Board(Facts(triples_of(start)), pattern.bound(values), self._catalogue.constants), values

    def _pursuit(self, board: Board) -> Pursuit:
        doubted = {k for k, team in enumerate(self._teams) if all(map(self._dispatcher.doubts, team.services))}
        pardon = self._runs % _PARDON_EVERY == _PARDON_EVERY - 1
        return Pursuit(board, self._teams, self._catalogue, replace(self._outlook, doubted=() if pardon else doubted))

    def _run(self, board: Board, bindings: Values, budget: float, gold: Facts | None) -> Run:
        caller, pursuit = Caller(self._dispatcher, budget, self._concurrency), self._pursuit(board)
        self._runs += 1
        shortfalls = pursuit.carry_out(caller, gold)
        run = Run(caller.calls, board.facts, board.goal, bindings)
        if shortfalls:
            causes = "".join(f"\n- {cause}" for cause in shortfalls[:5]) + "\n- ..." * (len(shortfalls) > 5)
            raise IncompleteError(
                f"A part of the goal is unmet. This error's `run` has what was finished.{causes}", run
            )
        return run
