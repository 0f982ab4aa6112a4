"""The HTML report, and pictures for notebooks."""
