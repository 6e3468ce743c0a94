-- Statements named false_* are false, and those named true_* are true.

inductive Sorted : List Nat → Prop
  | nil : Sorted []
  | single (a : Nat) : Sorted [a]
  | cons {a b : Nat} {xs : List Nat} : a ≤ b → Sorted (b :: xs) → Sorted (a :: b :: xs)
def Ordered : List Nat → Prop
  | [] | [_] => True
  | a :: b :: rest => a ≤ b ∧ Ordered (b :: rest)
inductive Even : Nat → Prop | zero : Even 0 | step {n} : Even n → Even (n + 2)
inductive Tree (α : Type) | leaf | node (left : Tree α) (value : α) (right : Tree α)
def Tree.mirror : Tree α → Tree α
  | leaf => leaf
  | node l v r => node r.mirror v l.mirror
structure Account where
  owner : String
  balance : Int
  solvent : 0 ≤ balance
structure Point where (x y : Int)
inductive Colour | red | green | blue
def next : Colour → Colour | .red => .green | .green => .blue | .blue => .blue
def fib : Nat → Nat | 0 => 0 | 1 => 1 | n + 2 => fib (n + 1) + fib n
def gcd' (a b : Nat) : Nat := if _h : b = 0 then a else gcd' b (a % b)
termination_by b
decreasing_by exact Nat.mod_lt _ (by omega)
def total (a : Array Nat) : Nat := Id.run do
  let mut sum := 0
  for i in [1:a.size] do sum := sum + a[i]!
  return sum
def find (a : Array Int) (k : Int) : Option Nat := a.findIdx? (· ≥ k)
def Found (a : Array Int) (k : Int) (r : Option Nat) : Prop :=
  match r with
  | some i => a[i]! = k ∧ ∀ j, j < i → a[j]! ≠ k
  | none => ∀ i j, i < j → j < a.size → a[i]! ≠ k

theorem false_inductive (xs : List Nat) (h : Sorted xs) : Sorted xs.reverse := sorry
theorem false_recursive (xs ys : List Nat) (h : Ordered xs) (g : Ordered ys) : Ordered (xs ++ ys) := sorry
theorem false_even (n : Nat) (h : Even n) : Even (n / 2) := sorry
theorem false_no_equality {α : Type} (t : Tree α) : t.mirror = t := sorry
theorem false_invariant (a : Account) : 0 < a.balance := sorry
theorem false_structure (p : Point) : p.x * p.y ≥ 0 := sorry
theorem false_enumeration (c : Colour) : next c ≠ c := sorry
theorem false_fin (n : Nat) (i : Fin n) : i.val + 1 < n := sorry
theorem false_subtype (n : {n : Nat // 5 < n}) : n.val % 4 ≠ 0 := sorry
theorem false_bits (a b : BitVec 8) : a &&& b = a ||| b := sorry
theorem false_any_width {w : Nat} (a : BitVec w) : a + a = a := sorry
theorem false_signed (a : Int8) (h : a < 0) : -a > 0 := sorry
theorem false_wide (a : UInt64) : a + 1 > a := sorry
theorem false_string (s t : String) : s ++ t = t ++ s := sorry
theorem false_char (c : Char) : c.toUpper.toLower = c := sorry
theorem false_loop (a : Array Nat) : total a = a.toList.sum := sorry
theorem false_wellfounded (a b : Nat) : gcd' a b ≤ a := sorry
theorem false_match (a : Array Int) (k : Int) : Found a k (find a k) := sorry
theorem false_equation (x y : Int) (h : y = 37 * x + 12345) : y % 2 = 1 := sorry
theorem false_lengths (a b : Array Nat) (h : a.size = b.size) (g : 6 ≤ a.size) : a[5]! ≤ b[5]! := sorry
theorem false_pairs (a : Array Nat) (h : 2 < a.size) (g : ∀ i j, i < j → j < a.size → a[i]! < a[j]!) : a[2]! ≠ 2 := sorry
theorem false_exists (n : Int) : ∃ k, n = 2 * k := sorry
theorem false_negated : ¬ ∃ n : Nat, n * n = 49 := sorry
theorem false_closed : 2 ^ 10 = 1000 := sorry
theorem false_integer_range (n : Int) (h : ∀ i : Int, 0 ≤ i → i < n → i * i < 9) : n < 3 := sorry
theorem false_predicate (p q : Nat → Prop) (h : ∃ x, p x) (g : ∃ x, q x) : ∃ x, p x ∧ q x := sorry
theorem false_injective (f : Nat → Nat) (h : ∀ a b, f a = f b → a = b) : f 0 = 1 := sorry
theorem false_functions (f g : Nat → Nat) : f ∘ g = g ∘ f := sorry
theorem false_class {α : Type u} [BEq α] (xs : List α) : xs.eraseDups = xs := sorry
theorem false_sort {α : Sort u} (a b : α) : a = b := sorry
theorem false_filter (p : α → Bool) (xs : List α) : (xs.filter p).length = xs.length := sorry
theorem false_option (o : Option Nat) (x : Nat × Bool) : o.getD x.1 = x.1 := sorry
theorem false_rational (q : Rat) : q * q ≥ q + 0 - 1 + 2 := sorry
theorem false_member (xs : List Nat) (x : Nat) (h : x ∈ xs) (g : 500 < x) : xs.length = 1 := sorry
theorem false_if (n : Nat) : if n > 3 then ∃ k, k + k = n else True := sorry
theorem false_vector (v : Vector Nat 3) : v[0] ≤ v[2] := sorry
theorem false_float (x : Float) : (x * 2 == x) = true := sorry
theorem false_plain (a b : Nat) : a - b = b - a := by sorry
section
variable (n : Nat) (h : 3 < n)
include h
theorem false_included : n = 4 := by sorry
theorem true_included_step : 2 < n := by
  have : n < 6 := sorry
  omega
end
theorem false_branch (xs : List Nat) : xs.length ≤ xs.sum := by
  induction xs with
  | nil => sorry
  | cons x xs ih => sorry
theorem true_wrong_branch (n : Nat) : n = 0 ∨ n = n := by
  left
  sorry
theorem true_unbounded (n : Nat) : ∃ m, m > 1000 * n := sorry
theorem true_slow (n : Nat) (h : 100 < n) : 0 < fib n := sorry
theorem true_tower (n : Nat) : 0 < 2 ^ 2 ^ n := sorry
theorem true_sorted (xs : List Nat) (h : Sorted xs) : Ordered xs := sorry
theorem true_indices (a : Array Nat) (i : Nat) : a[i]! ≤ a.toList.sum := sorry
partial def collatz (n : Nat) : Nat := if n = 1 then 0 else 1 + collatz (if n % 2 = 0 then n / 2 else 3 * n + 1)
theorem true_partial (n : Nat) : collatz n ≥ 0 := sorry
def merge : List Nat → List Nat → List Nat
  | [], ys => ys
  | xs, [] => xs
  | x :: xs, y :: ys => if x ≤ y then x :: merge xs (y :: ys) else y :: merge (x :: xs) ys
theorem false_two_measures (xs ys : List Nat) : merge xs ys = xs ++ ys := sorry
