"""The gate and the meanings of Verus source, which rest on one reading of a crate.

`erasure` parts an item into statement and proof. `program` and `reading` resolve its names, and `inspection`
holds it against the `vocabulary`. `reach`, `goals` and `trust` say what it depends on. `additions` compares
two versions with no process; `verdict` and `meanings` add what Verus says.
"""

from lsp_prover.verus.gate.additions import syntactic_fault
from lsp_prover.verus.gate.meanings import meanings
from lsp_prover.verus.gate.verdict import gate

__all__ = ["gate", "meanings", "syntactic_fault"]
