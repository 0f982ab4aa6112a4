"""The `regr` command."""
