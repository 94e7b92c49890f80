"""The report of a distribution analysis."""
