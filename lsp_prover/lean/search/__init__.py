"""Proof search with no model. `entry.search` is the way in; docs/lean-search.md describes the methods."""
