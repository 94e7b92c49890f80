"""Undoable changes to a dataset, and the expressions of computed columns."""
