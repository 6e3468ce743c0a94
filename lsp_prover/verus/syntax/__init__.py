"""The one structural parser for Verus."""
