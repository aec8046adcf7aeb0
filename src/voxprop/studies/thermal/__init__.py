"""Code2Vect, and other models of a porous plate's conductivity."""
