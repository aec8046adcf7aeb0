"""Stiffness from direction-aware topology."""
