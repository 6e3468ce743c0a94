/-! Lemmas about lists, as a small library would state them. Each is a task on its own. -/

def rev : List α → List α
  | [] => []
  | x :: xs => rev xs ++ [x]

def revOnto : List α → List α → List α
  | [], acc => acc
  | x :: xs, acc => revOnto xs (x :: acc)

def total : List Nat → Nat
  | [] => 0
  | x :: xs => x + total xs

def interleave : List α → List α → List α
  | [], ys => ys
  | x :: xs, ys => x :: interleave ys xs
termination_by xs ys => xs.length + ys.length

def dedup [DecidableEq α] : List α → List α
  | [] => []
  | x :: xs => if x ∈ xs then dedup xs else x :: dedup xs

def maxOf : List Nat → Nat
  | [] => 0
  | x :: xs => max x (maxOf xs)

def stutter : List α → List α
  | [] => []
  | x :: xs => x :: x :: stutter xs

def prefixSums (acc : Nat) : List Nat → List Nat
  | [] => []
  | x :: xs => (acc + x) :: prefixSums (acc + x) xs

def removeAll (a : Nat) : List Nat → List Nat
  | [] => []
  | x :: xs => if x = a then removeAll a xs else x :: removeAll a xs

def evens : List α → List α
  | [] => []
  | [x] => [x]
  | x :: _ :: xs => x :: evens xs

theorem rev_rev (xs : List α) : rev (rev xs) = xs := by
  sorry

theorem revOnto_nil (xs : List α) : revOnto xs [] = rev xs := by
  sorry

theorem total_rev (xs : List Nat) : total (rev xs) = total xs := by
  sorry

theorem total_append (xs ys : List Nat) : total (xs ++ ys) = total xs + total ys := by
  sorry

theorem length_interleave (xs ys : List α) : (interleave xs ys).length = xs.length + ys.length := by
  sorry

theorem nodup_dedup [DecidableEq α] (xs : List α) : (dedup xs).Nodup := by
  sorry

theorem dedup_idem [DecidableEq α] (xs : List α) : dedup (dedup xs) = dedup xs := by
  sorry

theorem le_maxOf {x : Nat} {xs : List Nat} (h : x ∈ xs) : x ≤ maxOf xs := by
  sorry

theorem maxOf_mem {xs : List Nat} (h : xs ≠ []) : maxOf xs ∈ xs := by
  sorry

theorem total_le_length_mul (xs : List Nat) (b : Nat) (h : ∀ x ∈ xs, x ≤ b) : total xs ≤ xs.length * b := by
  sorry

theorem evens_stutter (xs : List α) : evens (stutter xs) = xs := by
  sorry

theorem stutter_reverse (xs : List α) : stutter xs.reverse = (stutter xs).reverse := by
  sorry

theorem pairwise_prefixSums (acc : Nat) (xs : List Nat) : (prefixSums acc xs).Pairwise (· ≤ ·) := by
  sorry

theorem length_removeAll (a : Nat) (xs : List Nat) : (removeAll a xs).length + xs.count a = xs.length := by
  sorry

theorem foldl_add_eq_sum (xs : List Nat) : xs.foldl (· + ·) 0 = xs.sum := by
  sorry

theorem foldl_cons_eq_reverse (xs : List α) : xs.foldl (fun acc x => x :: acc) [] = xs.reverse := by
  sorry

theorem sum_map_mul (xs : List Nat) (c : Nat) : (xs.map (c * ·)).sum = c * xs.sum := by
  sorry

theorem length_filter_add (p : α → Bool) (xs : List α) : (xs.filter p).length + (xs.filter (!p ·)).length = xs.length := by
  sorry

theorem sum_take_le (xs : List Nat) (n : Nat) : (xs.take n).sum ≤ xs.sum := by
  sorry

theorem zip_map_fst_snd (xs : List (α × β)) : (xs.map Prod.fst).zip (xs.map Prod.snd) = xs := by
  sorry

theorem sum_filter_le (p : Nat → Bool) (xs : List Nat) : (xs.filter p).sum ≤ xs.sum := by
  sorry

theorem sum_eq_of_perm {xs ys : List Int} (h : xs.Perm ys) : xs.sum = ys.sum := by
  sorry

theorem zipWith_add_comm (xs ys : List Nat) : List.zipWith (· + ·) xs ys = List.zipWith (· + ·) ys xs := by
  sorry

theorem sum_zipWith_add (xs ys : List Nat) (h : xs.length = ys.length) : (List.zipWith (· + ·) xs ys).sum = xs.sum + ys.sum := by
  sorry

theorem le_foldl_max (xs : List Nat) (a : Nat) : ∀ x ∈ xs, x ≤ xs.foldl max a := by
  sorry

theorem takeWhile_length_le (p : α → Bool) (xs : List α) : (xs.takeWhile p).length ≤ xs.length := by
  sorry

theorem length_evens (xs : List α) : (evens xs).length = (xs.length + 1) / 2 := by
  sorry

theorem interleave_perm (xs ys : List Nat) : (interleave xs ys).Perm (xs ++ ys) := by
  sorry

theorem sum_range (n : Nat) : 2 * (List.range (n + 1)).sum = n * (n + 1) := by
  sorry

theorem take_drop_comm (xs : List α) (m n : Nat) : (xs.drop m).take n = (xs.take (m + n)).drop m := by
  sorry

