"""What a service needs and what it gives, and how that becomes a request and a reply."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from regr.errors import InputError
from regr.experts.fingerprints import fingerprint
from regr.experts.services.errors import PatternError
from regr.experts.services.facts import Facts, Match
from regr.experts.services.graphs import write_triples
from regr.experts.services.patterns import grounded, variables_in
from regr.experts.services.syntax import parse_pattern
from regr.experts.services.terms import BAG, BLANK, MEMBER, TYPE, Term, Triple, Values

CALL, INPUT = "<urn:regr:call>", "<urn:regr:input:"
"""A request says which value each variable has, as CALL INPUT+name value."""


@dataclass(eq=False)
class Job:
    """The input of one call.

    Attributes:
        shared: the variables that have one value in the call.
        rows: the solutions of the precondition: one for each member of a bag, or each match of an OPTIONAL.
        framing: the triples that put the members into their bag, and those that relate them.
    """

    shared: Values
    rows: list[Match]
    framing: list[Triple] = field(default_factory=list)

    @cached_property
    def facts(self) -> list[Triple]:
        return sorted({*self.framing, *(fact for row in self.rows for fact in row.facts.values())})

    @cached_property
    def request(self) -> str:
        # A literal can be large, so it is only repeated where the facts alone leave a choice.
        counts = Counter(fact[:2] for fact in self.facts)
        unclear = {fact[2] for fact in self.facts if counts[fact[:2]] > 1}
        named = [(name, value) for name, value in sorted(self.shared.items()) if value[0] == "<" or value in unclear]
        return write_triples([*self.facts, *((CALL, f"{INPUT}{name[1:]}>", value) for name, value in named)]).decode()


@dataclass(frozen=True)
class Result:
    """A reply that meets the postcondition: its triples, and the solutions in it with the job's row for each."""

    triples: list[Triple]
    solutions: list[tuple[int, Match]]


class Conditions:
    """A precondition and a postcondition. A variable in both is an input; one in the second alone is an output.

    Attributes:
        single: the precondition for one member of each bag.
        loose: the same without the bags, for members that are in none yet.
        per_member: the inputs that have a value for each member of a bag.
        gives: the postcondition without what it repeats of the precondition.
        nodes, values: the outputs that the postcondition describes further, and those that it leaves open.
        per_row: the outputs that each member, or each of several results, has for itself.
    """

    def __init__(self, pre: str, post: str, prefixes: Mapping[str, str] | None, name: str) -> None:
        self._name = name
        self.pre = parse_pattern(pre, prefixes, f"The precondition of {name!r}")
        self.post = parse_pattern(post, prefixes, f"The postcondition of {name!r}", self.pre.variables)
        self.bags = _bags(self.pre.triples)
        self._framing = [triple for triple in self.pre.triples if triple[0] in self.bags]
        self.pair = next((members for members in self.bags.values() if len(members) > 1), None)
        if self.pair and (len(self.pair) > 2 or len(self.bags) > 1):
            self._fail("a condition among members takes one bag with two member variables")
        self._pairs = self.pre.without(set(self._framing), set())
        self.per_member, partner = self._member_variables()
        self.single = self.pre.without(set(), partner)
        self.loose = self.single.without(set(self._framing), set())
        self._framing = [triple for triple in self._framing if partner.isdisjoint(triple)]
        for variable in sorted(variables_in(*self._framing) - self.bags.keys() - self.loose.required):
            self._fail(f"nothing says what {variable} is, besides its place in the bag")
        for variable in sorted(self.loose.variables & self.bags.keys()):
            self._fail(f"the bag {variable} is made for the call, so it can only stand first in a required triple")
        self.gives = self.post.without(set(self.pre.all_triples), set())
        if not self.gives.triples:
            self._fail("its postcondition promises nothing that the precondition lacks")
        for variable in sorted(self.gives.required & (self.pre.variables - self.single.required)):
            self._fail(f"{variable} may have no value, so the postcondition can only use it within OPTIONAL")
        outputs = self.gives.variables - self.pre.variables
        self.nodes = outputs & {subject for subject, _, _ in self.gives.all_triples}
        self.values = outputs - self.nodes
        self.per_row = self._row_outputs(outputs)
        self.aligned = bool(self.per_member & self.gives.variables and self.per_row)
        self.gathers = bool(self.bags or self.pre.optionals)

    @cached_property
    def key(self) -> str:
        """The same for services that can stand in for one another."""
        return fingerprint([str(self.pre), str(self.gives)])

    def group(self, matches: Iterable[Match]) -> list[Job]:
        """Gather the solutions of `single` or `loose` that make one call."""
        names = sorted(self.single.required - self.per_member)
        rows: defaultdict[tuple[Term | None, ...], list[Match]] = defaultdict(list)
        for match in matches:
            rows[tuple(map(match.values.get, names))].append(match)
        return [Job({n: v for n, v in zip(names, key, strict=True) if v}, found) for key, found in rows.items()]

    def bagged(self, shared: Values, rows: list[Match], relations: Sequence[Triple] = ()) -> Job:
        """Return the job of these rows, with a new bag for members that are in none."""
        if not self.bags:
            return Job(shared, rows)
        rows = sorted(rows, key=lambda row: sorted(row.facts.values()))
        made = {
            bag: f"<{BLANK}{fingerprint([shared, sorted(row.values[members[0]] for row in rows)])}>"
            for bag, members in self.bags.items()
            if bag not in shared
        }
        rows = [Match(row.values | made, row.facts) for row in rows]
        framing = [grounded(triple, row.values) for row in rows for triple in self._framing]
        return Job(shared | made, rows, [*framing, *relations])

    def partners(self, facts: Facts, row: Match) -> dict[Term, list[Triple]]:
        """Return the members that meet the bag's condition as the second to this row's, and the facts that show it."""
        assert self.pair
        return {m.values[self.pair[1]]: list(m.facts.values()) for m in facts.match(self._pairs, row.values)}

    def outputs(self, row: Values, given: Values, mint: Callable[[Term], Term]) -> list[Triple]:
        """Return the postcondition's triples for one row. An OPTIONAL is left out if it lacks a value."""
        values = {node: mint(node) for node in self.nodes} | row | given
        return [
            grounded(triple, values)
            for group in self.gives.groups()
            if group.required <= values.keys()
            for triple in group.triples
        ]

    def solutions(self, job: Job, facts: Facts) -> list[tuple[int, Match]]:
        """Return the ways in which the postcondition holds for a job's inputs."""
        used = self.pre.variables & self.gives.mentioned
        inputs = {tuple(item for item in row.values.items() if item[0] in used): k for k, row in enumerate(job.rows)}
        return [(row, match) for values, row in inputs.items() for match in facts.match(self.gives, dict(values))]

    def result(self, job: Job, reply: Iterable[Sequence[Term]]) -> Result:
        """Check a reply. What it says beyond the postcondition is kept only if it is about the outputs."""
        triples = [(subject, verb, target) for subject, verb, target in reply]
        facts = Facts([*job.facts, *triples])
        if not (solutions := self.solutions(job, facts)):
            lacking = facts.obstacle(self.gives)
            detail = f"{self.gives.show(lacking)} does not hold" if lacking else "it is not about the inputs"
            raise InputError(f"the reply does not meet the postcondition: {detail}")
        made = {match.values.get(node) for _, match in solutions for node in self.nodes}
        made -= {fact[0] for fact in job.facts}
        kept = [fact for _, match in solutions for fact in match.facts.values()]
        kept += [triple for triple in triples if triple[0] in made]
        kept += job.framing if self.gives.variables & self.bags.keys() else []
        return Result(list(dict.fromkeys(kept)), solutions)

    def _member_variables(self) -> tuple[set[Term], set[Term]]:
        """Return the variables that describe the members, and those of a pair's second member."""
        members = {variables[0] for variables in self.bags.values()}
        shared = variables_in(*(triple for triple in self._framing if triple[1] != MEMBER))
        triples = self._pairs.all_triples
        if not self.pair:
            return _linked(members, triples, shared), set()
        first, second = self.pair
        shared |= _linked({first}, triples, {second}, back=False) & _linked({second}, triples, {first}, back=False)
        own, partner = _linked({first}, triples, shared | {second}), _linked({second}, triples, shared | {first})
        for variable in sorted(own & partner):
            self._fail(f"{variable} links the two members. Attach it to the bag, so that it is the same for all")
        return own, partner

    def _row_outputs(self, outputs: set[Term]) -> set[Term]:
        triples = self.gives.all_triples
        bags = _bags(triples)
        if not self.bags and not bags:
            return outputs
        members = {member for variables in bags.values() for member in variables}
        members |= {target for subject, _, target in triples if subject in self.per_member}
        return _linked(members & outputs, triples, self.pre.variables | bags.keys())

    def _fail(self, cause: str) -> None:
        raise PatternError(f"The conditions of {self._name!r} cannot be used: {cause}.")


def _bags(triples: Sequence[Triple]) -> dict[Term, list[Term]]:
    """Return the member variables of each variable that is an rdf:Bag."""
    bags = defaultdict(list)
    for subject, verb, target in triples:
        if verb == MEMBER and subject[0] == target[0] == "?" and (subject, TYPE, BAG) in triples:
            bags[subject].append(target)
    return dict(bags)


def _linked(start: set[Term], triples: Sequence[Triple], walls: Container[Term], *, back: bool = True) -> set[Term]:
    """Return the variables that triples lead to from these, without passing through the `walls`."""
    links = [(s, o) for s, _, o in triples] + [(o, s) for s, _, o in triples if back]
    found = set(start)
    while more := {to for at, to in links if at in found and to[0] == "?" and to not in found and to not in walls}:
        found |= more
    return found
