"""The compiled form of constraints, and grounding it over a batch."""
