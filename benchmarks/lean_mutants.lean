/-! The judge of lean_mutants.py, which is put below a task. It shares no code with the refuter. -/

class Drawn (α : Type) where
  draw : (size : Nat) → IO α

instance : Drawn Nat := ⟨fun size => IO.rand 0 (2 * size)⟩
instance : Drawn Int := ⟨fun size => return (← IO.rand 0 (3 * size)) - (size : Int)⟩
instance : Drawn UInt8 := ⟨fun _ => return .ofNat (← IO.rand 0 255)⟩
instance : Drawn Float := ⟨fun size => return .ofInt (← Drawn.draw size)⟩
instance : Drawn Char := ⟨fun size => return "ab01 AZz,.?9".toList[← IO.rand 0 (min 11 (2 * size))]!⟩
instance [Drawn α] [Drawn β] : Drawn (α × β) := ⟨fun size => return (← Drawn.draw size, ← Drawn.draw size)⟩
instance [Drawn α] : Drawn (List α) where
  draw size := do
    let spread ← IO.rand 1 size
    (List.range (← IO.rand 0 size)).mapM fun _ => Drawn.draw spread
instance [Drawn α] : Drawn (Array α) := ⟨fun size => return List.toArray (← Drawn.draw size)⟩
instance : Drawn String := ⟨fun size => return .ofList (← Drawn.draw size)⟩

class Judged (α : Type) where
  holds : α → (size : Nat) → IO Bool

instance : Judged Bool := ⟨fun holds _ => pure holds⟩
instance [Drawn α] [Judged β] : Judged (α → β) := ⟨fun test size => do Judged.holds (test (← Drawn.draw size)) size⟩

-- Where Lean has no instance, a quantifier over numbers runs well past every index and value that is drawn.
def Drawn.integers : List Int := (List.range 81).map fun (n : Nat) => (n : Int) - 40
instance (priority := 1) {p : Nat → Prop} [DecidablePred p] : Decidable (∀ n, p n) :=
  decidable_of_iff (∀ n ∈ List.range 24, p n) sorry
instance (priority := 1) {p : Nat → Prop} [DecidablePred p] : Decidable (∃ n, p n) :=
  decidable_of_iff (∃ n ∈ List.range 24, p n) sorry
instance (priority := 1) {p : Int → Prop} [DecidablePred p] : Decidable (∀ n, p n) :=
  decidable_of_iff (∀ n ∈ Drawn.integers, p n) sorry
instance (priority := 1) {p : Int → Prop} [DecidablePred p] : Decidable (∃ n, p n) :=
  decidable_of_iff (∃ n ∈ Drawn.integers, p n) sorry

macro "decidable" predicates:ident* : tactic => `(tactic| (
  try delta $predicates*
  repeat' first
    | infer_instance
    | refine @forall_prop_decidable _ _ ?_ fun _ => ?_
    | refine @instDecidableAnd _ _ ?_ ?_
    | dsimp only
    | split))

def judge [Judged α] (test : α) : IO Unit := do
  IO.setRandSeed 1
  let (_, holds) ← IO.FS.withIsolatedStreams <|
    (List.range 2000).allM fun round => Judged.holds test (round / 250 + 1)
  IO.println s!"judged {holds}"

set_option synthInstance.maxSize 2000
