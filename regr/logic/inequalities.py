"""Comparisons of counts, brought to the form "this weighted sum of counts is at most that"."""

from collections.abc import Iterator
from math import floor, isfinite

from regr.graph.syntax import Arithmetic, Constant, Counted, Quantity, Tree, subtrees

OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

# For each operator, the sign of `left - right` that is bounded, and whether strictly. "!=" needs one; the rest, all.
_BOUNDS = {
    "<=": [(1, False)],
    "<": [(1, True)],
    ">=": [(-1, False)],
    ">": [(-1, True)],
    "==": [(1, False), (-1, False)],
    "!=": [(1, True), (-1, True)],
}


def is_observed(tree: Tree) -> bool:
    """Whether its value is known before decoding."""
    return not any(isinstance(node, Counted) for node in subtrees(tree))


def at_most(
    operator: str, left: Quantity, right: Quantity
) -> Iterator[tuple[list[tuple[int, Counted]], int | Quantity]]:
    """Yield weighted counts with their bound."""
    for sign, strict in _BOUNDS[operator]:
        terms = [*_terms(left, sign), *_terms(right, -sign)]
        counts = [(weight, term) for weight, term in terms if isinstance(term, Counted) and weight]
        yield counts, _bound([(weight, term) for weight, term in terms if not isinstance(term, Counted)], strict)


def _terms(quantity: Quantity, weight: int) -> Iterator[tuple[int, Quantity]]:
    match quantity:
        case Arithmetic("+", operands):
            for operand in operands:
                yield from _terms(operand, weight)
        case Arithmetic("-", (left, right)):
            yield from _terms(left, weight)
            yield from _terms(right, -weight)
        case Arithmetic("*", (Constant(int(factor)), other) | (other, Constant(int(factor)))):
            yield from _terms(other, weight * factor)
        case _:
            yield weight, quantity


def _bound(rest: list[tuple[int, Quantity]], strict: bool) -> int | Quantity:
    """A whole sum s with s + rest <= 0 is at most floor(-rest), and with s + rest < 0 at most -floor(rest) - 1."""
    if all(isinstance(term, Constant) for _, term in rest):
        total = sum(weight * float(term.value) for weight, term in rest if isinstance(term, Constant))
        if isfinite(total):
            return -floor(total) - 1 if strict else floor(-total)
    summed = Arithmetic("+", tuple(Arithmetic("*", (Constant(weight), term)) for weight, term in rest))
    if strict:
        return Arithmetic("-", (Constant(-1), Arithmetic("//", (summed, Constant(1)))))
    return Arithmetic("-", (Constant(0), summed))
