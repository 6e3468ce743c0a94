"""Proofs in prose: their provers and reviewers, and the review of statements."""
