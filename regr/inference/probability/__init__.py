"""Sums over all the consistent outputs: probabilities, the partition function and random draws.

Samples that differ only in their scores have one *shape*. `layout` finds the shapes in a batch, `shapes` grounds and
compiles each once, `matching` gives each sample its circuits, and `distribution` evaluates them. `tensors` makes that
differentiable, on any device.

These modules load numba or torch, so nothing is imported here.
"""
