"""Figures published by others, for comparison only."""
