"""Saved models applied to structures."""
