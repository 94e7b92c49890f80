"""R and Stata scripts that fit the same models to the exported data."""
