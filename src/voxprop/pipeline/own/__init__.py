"""A study of the user's own volumes, labelled by a table or by a solver."""
