"""Solvers and tensor algebra."""
