"""Coefficients, ratios, curves, effects and predictions."""
