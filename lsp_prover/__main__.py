"""`python -m lsp_prover` is the `lsp-prover` command."""

from lsp_prover.cli.main import main

main()
