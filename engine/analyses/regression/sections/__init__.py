"""The sections of a regression report, one a file."""
