/-! Lemmas about arrays and strings. Each is a task on its own. -/

def sumFrom (a : Array Nat) (i : Nat) : Nat := if h : i < a.size then a[i] + sumFrom a (i + 1) else 0

def squares (n : Nat) : Array Nat := Id.run do
  let mut out := #[]
  for i in [0:n] do
    out := out.push (i * i)
  return out

def arrayMax (a : Array Nat) : Nat := a.foldl max 0

def hasZero (a : Array Int) : Bool := Id.run do
  for x in a do
    if x = 0 then return true
  return false

def countDown (n : Nat) : Nat := Id.run do
  let mut left := n
  let mut steps := 0
  while left > 0 do
    left := left - 1
    steps := steps + 2
  return steps

def copyInto (a out : Array Int) (i : Nat) : Array Int :=
  if i < a.size then copyInto a (out.push (2 * a[i]!)) (i + 1) else out

def times (s : String) : Nat → String
  | 0 => ""
  | n + 1 => s ++ times s n

def mirror (s : String) : String := String.ofList s.toList.reverse

def occurrences (c : Char) (s : String) : Nat := s.toList.count c

def padLeft (n : Nat) (s : String) : String := String.ofList (List.replicate (n - s.length) ' ') ++ s

theorem sumFrom_zero (a : Array Nat) : sumFrom a 0 = a.toList.sum := by
  sorry

theorem size_squares (n : Nat) : (squares n).size = n := by
  sorry

theorem getElem_squares (n i : Nat) (h : i < n) : (squares n)[i]! = i * i := by
  sorry

theorem le_arrayMax (a : Array Nat) (i : Nat) (h : i < a.size) : a[i] ≤ arrayMax a := by
  sorry

theorem hasZero_iff (a : Array Int) : hasZero a = true ↔ 0 ∈ a := by
  sorry

theorem size_copyInto (a : Array Int) : (copyInto a #[] 0).size = a.size := by
  sorry

theorem countDown_eq (n : Nat) : countDown n = 2 * n := by
  sorry

theorem copyInto_eq_map (a : Array Int) : copyInto a #[] 0 = a.map (2 * ·) := by
  sorry

theorem swap_swap (a : Array α) (i j : Nat) : (a.swapIfInBounds i j).swapIfInBounds i j = a := by
  sorry

theorem reverse_push (a : Array α) (x : α) : (a.push x).reverse = #[x] ++ a.reverse := by
  sorry

theorem extract_append_extract_self (a : Array α) (i : Nat) : a.extract 0 i ++ a.extract i a.size = a := by
  sorry

theorem foldl_push_eq (a b : Array α) : a.foldl Array.push b = b ++ a := by
  sorry

theorem length_times (s : String) (n : Nat) : (times s n).length = n * s.length := by
  sorry

theorem times_add (s : String) (m n : Nat) : times s (m + n) = times s m ++ times s n := by
  sorry

theorem mirror_mirror (s : String) : mirror (mirror s) = s := by
  sorry

theorem mirror_append (s t : String) : mirror (s ++ t) = mirror t ++ mirror s := by
  sorry

theorem occurrences_times (c : Char) (s : String) (n : Nat) : occurrences c (times s n) = n * occurrences c s := by
  sorry

theorem length_padLeft (n : Nat) (s : String) : (padLeft n s).length = max n s.length := by
  sorry

theorem append_left_cancel {s t u : String} (h : s ++ t = s ++ u) : t = u := by
  sorry

theorem occurrences_le (c : Char) (s : String) : occurrences c s ≤ s.length := by
  sorry

