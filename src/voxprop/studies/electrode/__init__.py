"""NINDEN, and other models of fuel cell electrodes."""
