"""Count models fitted to one formula, compared and examined."""
