"""Checks of fit, the concerns that they raise, and their remedies."""
