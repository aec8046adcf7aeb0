"""Finding a structure with the properties that are asked for."""
