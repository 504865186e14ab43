"""Scores, as numbers."""
