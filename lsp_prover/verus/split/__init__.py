"""Decompose with no model: lemmas, the part that fails, and the small steps of proof debugging."""

from lsp_prover.verus.split.choosing import split

__all__ = ["split"]
