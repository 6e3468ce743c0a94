"""Everything that knows Verus."""
