"""Elastic cells on the card, for any law: on a full grid, or on the solid alone."""
