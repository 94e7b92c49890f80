"""Countwise's statistics, files and reports. Nothing here imports Qt."""

__version__ = "0.2.0"
