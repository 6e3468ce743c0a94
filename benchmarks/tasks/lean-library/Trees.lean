/-! Lemmas about a user's own types and predicates. Each is a task on its own. -/

inductive Tree where
  | leaf
  | node (left : Tree) (key : Nat) (right : Tree)

namespace Tree

def size : Tree → Nat
  | leaf => 0
  | node l _ r => l.size + 1 + r.size

def height : Tree → Nat
  | leaf => 0
  | node l _ r => max l.height r.height + 1

def flip : Tree → Tree
  | leaf => leaf
  | node l k r => node r.flip k l.flip

def toList : Tree → List Nat
  | leaf => []
  | node l k r => l.toList ++ k :: r.toList

def onto : Tree → List Nat → List Nat
  | leaf, acc => acc
  | node l k r, acc => l.onto (k :: r.onto acc)

def add (x : Nat) : Tree → Tree
  | leaf => node leaf x leaf
  | node l k r => if x < k then node (l.add x) k r else if k < x then node l k (r.add x) else node l k r

inductive Ordered : Tree → Prop
  | leaf : Ordered leaf
  | node {l k r} : Ordered l → Ordered r → (∀ x ∈ l.toList, x < k) → (∀ x ∈ r.toList, k < x) → Ordered (node l k r)

inductive Even : Nat → Prop
  | zero : Even 0
  | step {n} : Even n → Even (n + 2)

theorem toList_flip (t : Tree) : t.flip.toList = t.toList.reverse := by
  sorry

theorem height_le_size (t : Tree) : t.height ≤ t.size := by
  sorry

theorem onto_nil (t : Tree) : t.onto [] = t.toList := by
  sorry

theorem size_lt_two_pow (t : Tree) : t.size < 2 ^ t.height := by
  sorry

theorem Ordered.add {t : Tree} (h : t.Ordered) (x : Nat) : (t.add x).Ordered := by
  sorry

theorem Ordered.pairwise {t : Tree} (h : t.Ordered) : t.toList.Pairwise (· < ·) := by
  sorry

theorem even_iff (n : Nat) : Even n ↔ n % 2 = 0 := by
  sorry

theorem Even.add {m n : Nat} (hm : Even m) (hn : Even n) : Even (m + n) := by
  sorry

end Tree
