"""Distributions fitted to one column, and ranked."""
