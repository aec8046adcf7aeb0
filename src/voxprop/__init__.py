"""Effective properties of porous and multiphase materials from segmented images."""
