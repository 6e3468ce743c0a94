/-! `lsp-prover prove examples/Demo.lean` proves each of these with no model. -/

inductive Tree where
  | leaf
  | node (left : Tree) (value : Nat) (right : Tree)

namespace Tree

def mirror : Tree → Tree
  | leaf => leaf
  | node l v r => node r.mirror v l.mirror

def toList : Tree → List Nat
  | leaf => []
  | node l v r => l.toList ++ v :: r.toList

theorem mirror_mirror (t : Tree) : t.mirror.mirror = t := by
  sorry

theorem toList_mirror (t : Tree) : t.mirror.toList = t.toList.reverse := by
  sorry

end Tree

def sumTo : Nat → Nat
  | 0 => 0
  | n + 1 => sumTo n + (n + 1)

theorem two_mul_sumTo (n : Nat) : 2 * sumTo n = n * (n + 1) := by
  sorry
