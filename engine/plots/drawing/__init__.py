"""The parts from which `engine.plots.draw` makes a picture. Lengths are in points.

Margins and tick marks are placed here because matplotlib's are slow: see docs/architecture.md.
"""
