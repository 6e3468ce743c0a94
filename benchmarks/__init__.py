"""Measures lsp-prover beside its peers. See docs/performance.md."""
