"""Lean terms as Python trees: rewritten, run on random values and printed. All of it only guesses."""
