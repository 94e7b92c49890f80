"""Maximum likelihood for independent rows."""
