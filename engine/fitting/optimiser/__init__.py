"""Maximises any objective that has exact derivatives, and checks the result."""
