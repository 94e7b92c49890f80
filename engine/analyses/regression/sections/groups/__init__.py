"""Random and fixed effects, and the ranking of units."""
