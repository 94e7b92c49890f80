"""Count distributions, each with its own link."""
