"""The only part that speaks LSP to an editor."""
