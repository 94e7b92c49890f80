"""The Summary: what the model found, which model to use, and why."""
