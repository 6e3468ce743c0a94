"""Model providers, usage and budgets."""
