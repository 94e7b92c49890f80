"""Covariances of the estimates that do not trust the model's variance, or the independence of rows."""
