"""Filtrations, persistence, Euler profiles and persistence images: arrays in, arrays out."""
