"""What the columns hold, before any model."""
