"""Counterexamples: the interpreter finds and shrinks a witness, and Verus confirms it.

Verus prints four cases alike. A witness for a postcondition or an operation blames the code or the contract;
one for an invariant or assertion blames that step. With no witness, `weakness` may blame a loop's invariants
or a callee's contract for saying too little.
"""

from lsp_prover.verus.refuting.negation import check_negation, negation
from lsp_prover.verus.refuting.refute import Refuter

__all__ = ["Refuter", "check_negation", "negation"]
