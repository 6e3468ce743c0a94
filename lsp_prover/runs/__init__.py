"""Carries work out: the ladder, workspaces, records and frozen statements."""
