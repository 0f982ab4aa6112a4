"""Gymnasium agents and wrappers that use rules."""
