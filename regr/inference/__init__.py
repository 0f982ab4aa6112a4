"""Decoding scores into outputs that satisfy the constraints."""
