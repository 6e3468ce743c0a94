"""The roles that a model plays."""
