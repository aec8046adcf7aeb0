"""Models that are fitted to features: one module each, behind `model.Model`."""
