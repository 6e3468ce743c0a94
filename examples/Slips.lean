/-! None of these says what its author meant. Try `lsp-prover review` and `lsp-prover refute`. -/

/-- Subtracting and adding again changes nothing. -/
theorem sub_add (a b : Nat) : a - b + b = a := by
  sorry

/-- A number between 3 and 5 is 4. -/
theorem between (a : Nat) (low : a < 3) (high : 5 < a) : a = 4 := by
  sorry
