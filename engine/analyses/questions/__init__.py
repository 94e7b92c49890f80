"""What to ask about an analysis's columns before it runs. A clean study gets no question."""
