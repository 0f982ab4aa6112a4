"""Sensors and learners."""
