"""Proves Lean 4 holes and failing Verus obligations, or says why it cannot."""
