"""Derived losses, training, evaluation and saving."""
