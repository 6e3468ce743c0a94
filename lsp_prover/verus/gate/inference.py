"""Finds where a proof can change the type of a variable of the code.

`let mut n = 0;` is an `i32` if nothing in the code says otherwise. Passing it to a lemma over `u64` makes
it a `u64` for the verifier, but not in the compiled program, from which the proof has been erased.
"""

from lsp_prover.verus import syntax as s
from lsp_prover.verus.gate.program import Entry

_SAME_TYPE = frozenset({"+", "-", "*", "/", "%", "<", "<=", ">", ">=", "==", "!="})


def retyped_variables(entry: Entry) -> list[str]:
    """Each use in the proof that may settle the type of an integer variable that the code leaves open."""
    if entry.mode != "exec" or not entry.erased.proofs:
        return []
    function, kept = entry.item, entry.erased.kept
    if not any(_initial(each) and _is_numeric(_initial(each)) for each in s.walk(kept)):
        return []
    in_proof = {id(each) for proof in entry.erased.proofs for each in s.walk(proof)}
    parents = {id(child): node for node in s.walk(function) for child in s.children(node)}
    uses = [(use, binder) for _, use, binder in s.variable_uses(function) if binder]
    binders = {id(use): id(binder) for use, binder in uses}
    open_ = {id(binder): binder for _, binder in uses if _initial(binder)}

    def is_open(node: s.Node | None) -> bool:
        if isinstance(node, s.Name):
            return binders.get(id(node)) in open_
        return _is_numeric(node) and all(map(is_open, s.children(node) if node else ()))

    def is_settled(use: s.Node) -> bool:
        """Whether the code around a use says anything about its type."""
        parent = parents[id(use)]
        if isinstance(parent, s.Cast) or (id(parent) in open_ and use is _initial(parent)):
            return False
        if isinstance(parent, s.Unary) and not _is_numeric(parent):
            return True
        if not isinstance(parent, s.Binary | s.Unary | s.Assign | s.Range):
            return (
                not (isinstance(parent, s.Let) and parent.type is None and parent.pattern.kind == "name")
                or id(parent) in used
            )
        if parent.operator.startswith(("<<", ">>")) and use is s.children(parent)[-1]:
            return False
        if parent.operator.startswith(("<<", ">>")) or all(map(is_open, s.children(parent))):
            return _is_numeric(parent) and is_settled(parent)
        return True

    used = {id(binder) for _, binder in uses}
    while settled := {key for key, binder in open_.items() if not is_open(_initial(binder))} | {
        id(binder)
        for use, binder in uses
        if id(binder) in open_ and id(use) not in in_proof and is_settled(use)
    }:
        open_ = {key: binder for key, binder in open_.items() if key not in settled}

    def is_harmless(use: s.Node) -> bool:
        parent = parents[id(use)]
        if isinstance(parent, s.Binary):
            return parent.operator in _SAME_TYPE
        is_index = isinstance(parent, s.Index) and use is parent.index
        return is_index or isinstance(parent, s.Cast | s.Chain | s.Clause) or id(parent) in open_

    return sorted(
        {
            f"/* uncast, {s.show(use)} takes its type from {s.show(parents[id(use)])} */"
            for use, binder in uses
            if id(binder) in open_ and id(use) in in_proof and not is_harmless(use)
        }
    )


def _initial(binder: s.Node) -> s.Expression | None:
    """The value that a lone variable with no written type starts from."""
    match binder:
        case s.Let(s.Pattern("name"), None, value) | s.Loop("for", s.Pattern("name"), s.Range() as value):
            return value
    return None


def _is_numeric(node: s.Node | None) -> bool:
    """Whether it is an integer with no suffix, or an operation whose type is that of its operands."""
    match node:
        case s.Literal(text):
            return text[0].isdigit() and not text.endswith(tuple(s.PRIMITIVES)) and "." not in text
        case s.Binary(operator):
            return operator in ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")
        case s.Unary("-" | "!") | s.Range():
            return True
    return False
