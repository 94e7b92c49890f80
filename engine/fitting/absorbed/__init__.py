"""Fixed effects: a parameter for each level of up to three columns, eliminated from every Newton step."""
