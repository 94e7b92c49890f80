"""Distributions for one column without predictors: fitting them, and judging the fits."""
