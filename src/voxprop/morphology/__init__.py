"""Shape and connectivity of phases."""
