"""The regression's plots."""
