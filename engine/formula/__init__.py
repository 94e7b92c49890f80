"""From a formula's text to the rows and design matrices of a model."""
