"""Probabilities and losses that respect the constraints. This is the one part of inference that needs torch."""
