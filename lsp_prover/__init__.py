"""Proves Lean 4 holes and failing Verus obligations, or says why it cannot."""

__version__ = "0.1.0"
