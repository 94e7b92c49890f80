"""The models against one another: criteria and tests."""
