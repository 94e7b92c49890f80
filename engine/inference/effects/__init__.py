"""Marginal effects, adjusted means, ratios and predictions."""
