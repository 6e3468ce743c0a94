import ProbeBase

/-!
Values of the user's types: how to make, vary and shrink them, and how to turn one into a term or into
an object that compiled code can take.
-/

open Lean Meta

namespace Probe.Values

inductive Value
  | number (value : Int)
  | list (items : Array Value)
  | node (constructor : Nat) (fields : Array Value)
  /-- A function: its value at a few points, and elsewhere a constant or, with none, its argument. -/
  | table (points : Array (Value × Value)) (elsewhere : Option Value)
  deriving BEq, Inhabited

/-- Each `Nat` here is an index into `Domains.all`, and each `maker` one into `Domains.makers`. -/
inductive Shape
  | number (low high : Option Int) (maker : Option Nat)
  | character
  | sequence (kind : Name) (item : Nat)
  | data (constructors : Array (Expr × Nat × Array Nat))
  | function (argument result : Nat) (equality : Option Nat)
  /-- A type of which we know one value. -/
  | single (value : Expr) (maker : Nat)
  deriving Inhabited

structure Domain where
  type : Expr
  shape : Shape
  deriving Inhabited

structure Domains where
  all : Array Domain := #[]
  /-- Terms to compile, with which objects are built. -/
  makers : Array Expr := #[]

/-! ## From types to domains -/

def wordTypes : List (Name × Nat) :=
  [(``UInt8, 8), (``UInt16, 16), (``UInt32, 32), (``UInt64, 64), (``USize, 32)]

def signedTypes : List (Name × Nat) := [(``Int8, 8), (``Int16, 16), (``Int32, 32), (``Int64, 64), (``ISize, 32)]

/-- The bounds of a type of numbers, and its conversion from `Int`. -/
def numberType? (type : Expr) : MetaM (Option (Option Int × Option Int × Expr)) :=
  withLocalDeclD `n (mkConst ``Int) fun n => do
    let natural := mkApp (mkConst ``Int.toNat) n
    let found (low high : Option Int) (value : Expr) := return some (low, high, ← mkLambdaFVars #[n] value)
    let name := type.getAppFn.constName
    if let some bits := wordTypes.lookup name then
      return ← found (some 0) (some (2 ^ bits - 1)) (mkApp (mkConst (name ++ `ofNat)) natural)
    if let some bits := signedTypes.lookup name then
      return ← found (some (-2 ^ (bits - 1))) (some (2 ^ (bits - 1) - 1)) (mkApp (mkConst (name ++ `ofInt)) n)
    if name == ``Float then return ← found none none (mkApp (mkConst ``Float.ofInt) n)
    if name == ``Fin || name == ``BitVec then
      let some size := (← whnfD type.appArg!).rawNatLit? <|> (← evalNat type.appArg!) | return none
      let count : Int := if name == ``Fin then size else 2 ^ size
      if count == 0 then return none
      return ← found (some 0) (some (count - 1)) (← mkAppM (name ++ `ofNat) #[type.appArg!, natural])
    try found none none (← mkAppOptM ``IntCast.intCast #[type, none, n]) catch _ => return none

partial def domainOf (written : Expr) : StateRefT Domains MetaM Nat := do
  let type ← whnfD written
  if let some known := (← get).all.findIdx? (·.type == type) then return known
  if type.hasFVar || (← get).all.size > 40 || (← isTypeFormerType type) || (← isProp type) then
    throwError "no values of type `{written}` can be made"
  let saved ← get
  let index := saved.all.size
  modify fun domains => { domains with all := domains.all.push { type, shape := .character } }
  let shape ← try shapeOf type catch _ =>
    set { saved with all := saved.all.push { type, shape := .character } }
    let some value ← (observing? (mkDefault written) : MetaM _)
      | set saved; throwError "no values of type `{written}` can be made"
    pure (.single value (← maker value))
  modify fun domains => { domains with all := domains.all.set! index { type, shape } }
  return index
where
  maker (term : Expr) : StateRefT Domains MetaM Nat :=
    modifyGet fun domains => (domains.makers.size, { domains with makers := domains.makers.push term })
  shapeOf (type : Expr) : StateRefT Domains MetaM Shape := do
    match_expr type with
    | Nat => return .number (some 0) none none
    | Int => return .number none none none
    | Char => return .character
    | String => return .sequence ``String (← domainOf (mkConst ``Char))
    | List item => return .sequence ``List (← domainOf item)
    | Array item => return .sequence ``Array (← domainOf item)
    | _ => pure ()
    if let some (argument, result) := type.arrow? then
      let equality ← liftM (m := MetaM) <| observing? <| withLocalDeclD `a argument fun a => withLocalDeclD `b argument fun b => do
        mkLambdaFVars #[a, b] (← mkDecide (← mkEq a b))
      return .function (← domainOf argument) (← domainOf result) (← equality.mapM maker)
    if let some (low, high, convert) ← numberType? type then return .number low high (← maker convert)
    let info ← getConstInfoInduct type.getAppFn.constName
    if info.numIndices > 0 || info.ctors.isEmpty then failure
    return .data <| ← info.ctors.toArray.mapM fun name => do
      let constructor := mkAppN (mkConst name type.getAppFn.constLevels!) type.getAppArgs
      let fields ← forallTelescopeReducing (← inferType constructor) fun fields _ => fields.mapM (inferType ·)
      return (constructor, ← maker (← etaExpand constructor), ← fields.mapM domainOf)

/-! ## Terms and objects -/

partial def toTerm (domains : Array Domain) (index : Nat) (value : Value) : MetaM Expr := do
  let { type, shape } := domains[index]!
  match shape, value with
  | .number .., .number n =>
    let literal ← mkNumeral type n.natAbs
    if n < 0 then mkAppM ``Neg.neg #[literal] else pure literal
  | .character, .number n => return toExpr (Char.ofNat n.toNat)
  | .sequence ``String _, .list items => return mkStrLit (text items)
  | .sequence kind item, .list items =>
    let terms ← items.toList.mapM (toTerm domains item)
    (if kind == ``List then mkListLit else mkArrayLit) domains[item]!.type terms
  | .data constructors, .node which fields =>
    let (constructor, _, kinds) := constructors[which]!
    return mkAppN constructor (← (kinds.zip fields).mapM fun (kind, field) => toTerm domains kind field)
  | .function argument result _, .table points elsewhere =>
    withLocalDeclD `x domains[argument]!.type fun x => do
      let rest ← elsewhere.elim (pure x) (toTerm domains result)
      mkLambdaFVars #[x] <| ← points.foldrM (init := rest) fun (point, answer) rest => do
        mkAppM ``ite #[← mkEq x (← toTerm domains argument point), ← toTerm domains result answer, rest]
  | .single term _, _ => return term
  | _, _ => throwError "a value does not fit its type"
where
  text (items : Array Value) : String :=
    items.foldl (init := "") fun text item => if let .number n := item then text.push (.ofNat n.toNat) else text

/-- Any value of compiled code, boxed as it is when it is passed to a polymorphic function. -/
abbrev Object := NonScalar

@[noinline, nospecialize] unsafe def box (value : α) : Object := unsafeCast value
@[noinline, nospecialize] unsafe def unbox (value : Object) : α := unsafeCast value
@[noinline] unsafe def call (function argument : Object) : Object := (unbox function : Object → Object) argument

unsafe def toObject (domains : Array Domain) (makers : Array Object) (index : Nat) (value : Value) : Object :=
  let made (maker : Nat) := makers.getD maker (box ())
  match domains[index]!.shape, value with
  | .number _ _ (some maker), .number n => call (made maker) (box n)
  | .number (some _) _ none, .number n => box n.toNat
  | .number .., .number n => box n
  | .character, .number n => box (Char.ofNat n.toNat)
  | .sequence ``String _, .list items => box (toTerm.text items)
  | .sequence kind item, .list items =>
    let objects := items.map (toObject domains makers item)
    if kind == ``List then box objects.toList else box objects
  | .data constructors, .node which fields =>
    let (_, maker, kinds) := constructors[which]!
    (kinds.zip fields).foldl (fun built (kind, field) => call built (toObject domains makers kind field)) (made maker)
  | .function argument result equality, .table points elsewhere =>
    let points := points.map fun (point, answer) =>
      (toObject domains makers argument point, toObject domains makers result answer)
    let elsewhere := elsewhere.map (toObject domains makers result)
    box fun (x : Object) =>
      let hit := points.find? fun (point, _) => unbox (call (call (made (equality.getD 0)) x) point)
      (hit.map (·.2) <|> elsewhere).getD x
  | .single _ maker, _ => made maker
  | _, _ => box ()

/-- What the kernel makes of a closed term, if it gets as far as a value of modest size. -/
partial def ofTerm (domains : Array Domain) (index : Nat) (term : Expr) : MetaM Value := do
  let reduce (term : Expr) : MetaM Expr := do ofExceptKernelException (Kernel.whnf (← getEnv) {} term)
  let rec natural (term : Expr) : MetaM Nat := do
    let reduced ← reduce (mkNatAdd term (mkRawNatLit 0))
    reduced.rawNatLit?.getDM failure
  let integer (term : Expr) : MetaM Value := do
    let reduced ← reduce term
    match_expr reduced with
    | Int.ofNat n => return .number (← natural n)
    | Int.negSucc n => return .number (.negSucc (← natural n))
    | _ => failure
  let { type, shape } := domains[index]!
  let name := type.getAppFn.constName
  match shape with
  | .number none _ none => integer term
  | .number _ _ none => return .number (← natural term)
  | .number .. | .character =>
    if (signedTypes.lookup name).isSome then integer (← mkAppM (name ++ `toInt) #[term])
    else return .number (← natural (← mkAppM (name ++ `toNat) #[term]))
  | .sequence kind item =>
    let mut rest ← reduce (← if kind == ``List then pure term else mkAppM (kind ++ `toList) #[term])
    let mut items := #[]
    while rest.isAppOfArity ``List.cons 3 && items.size < 200 do
      items := items.push (← ofTerm domains item rest.appFn!.appArg!)
      rest ← reduce rest.appArg!
    if rest.isAppOf ``List.nil then return .list items else failure
  | .data constructors =>
    let reduced ← reduce term
    let some which := constructors.findIdx? (reduced.isAppOf ·.1.getAppFn.constName) | failure
    let kinds := constructors[which]!.2.2
    let fields := reduced.getAppArgs.extract (reduced.getAppNumArgs - kinds.size)
    return .node which (← (kinds.zip fields).mapM fun (kind, field) => ofTerm domains kind field)
  | _ => failure

/-- A closed term as a literal. -/
def evaluate? (term : Expr) : MetaM (Option Expr) := observing? do
  let (index, domains) ← (domainOf (← inferType term)).run {}
  toTerm domains.all index (← ofTerm domains.all index term)

/-! ## Making values -/

structure Source where
  domains : Array Domain
  /-- Numbers and characters that the statement and its definitions mention. -/
  numbers : Array Int := #[]
  characters : Array Int := #[]
  /-- The largest number and the longest list that are known not to take long. -/
  reach : Nat := 4
  length : Nat := 3

structure Chance where
  seed : Nat := 1
  /-- The numbers and lengths in the values at hand, since hypotheses and bugs like coincidences. -/
  recent : Array Int := #[]

abbrev MakeM := ReaderT Source (StateM Chance)

def below (bound : Nat) : MakeM Nat := modifyGet fun chance =>
  let seed := (chance.seed * 48271) % 2147483647
  (seed / 8 % max bound 1, { chance with seed })

def pick [Inhabited α] (choices : Array α) : MakeM α := return choices[← below choices.size]!

def clamp (low high : Option Int) (n : Int) : MakeM Value := do
  let reach : Int := (← read).reach
  let n := max (-reach) (min reach n)
  let n := low.elim n fun low => if n < low then max low (-n) else n
  return .number (high.elim n (min n))

/-- How many constructors deep the smallest value of a domain is, up to `fuel`. -/
def depth (domains : Array Domain) (index : Nat) : (fuel : Nat) → Nat
  | 0 => 100
  | fuel + 1 => match domains[index]!.shape with
    | .data constructors => 1 + constructors.foldl (init := 100) fun least (_, _, kinds) =>
      min least (kinds.foldl (fun most kind => max most (depth domains kind fuel)) 0)
    | _ => 0

partial def least (domains : Array Domain) (index : Nat) (fuel := 6) : Value :=
  match domains[index]!.shape with
  | .number .. | .single .. => .number 0
  | .character => .number 'a'.toNat
  | .sequence .. => .list #[]
  | .function _ result _ => .table #[] (least domains result fuel)
  | .data constructors =>
    let cost (kinds : Array Nat) := kinds.foldl (fun most kind => max most (1 + depth domains kind 3)) 0
    let which := constructors.findIdx? (·.2.2.isEmpty) |>.getD <| (Array.range constructors.size).foldl (init := 0)
      fun best other => if cost constructors[other]!.2.2 < cost constructors[best]!.2.2 then other else best
    if fuel == 0 then .number 0 else .node which (constructors[which]!.2.2.map (least domains · (fuel - 1)))

partial def random (index size : Nat) : MakeM Value := do
  let source ← read
  match source.domains[index]!.shape with
  | .number low high _ =>
    let near (centres : Array Int) : MakeM Int := return (← pick centres) + (← pick #[0, 0, 0, 1, -1])
    let recent := (← get).recent
    let n ← match ← below 16 with
      | 0 | 1 => near (if source.numbers.isEmpty then #[0] else source.numbers)
      | 2 | 3 | 4 => near (if recent.isEmpty then #[1] else recent)
      | 5 => if high.isSome then near #[low.getD 0, high.getD 0, high.getD 0 / 2] else pure ↑(← below (size * size * size + 1))
      | 6 => if high.isSome then pure ↑(← below (high.getD 0).toNat) else pure ↑(← below (4 * size + 1))
      | _ => if low == some 0 then pure ↑(← below (size + 2)) else pure ((← below (2 * size + 3) : Int) - size - 1)
    clamp low high n
  | .character =>
    let usual := "abcabAZz019 Bm?_,.é".toList.toArray.map fun letter => (letter.toNat : Int)
    if !source.characters.isEmpty && (← below 2) == 0 then return .number (← pick source.characters)
    return .number usual[← below (if (← below 2) == 0 then 2 else min usual.size (3 + 3 * size))]!
  | .sequence _ item =>
    let length ← below (min size source.length + 1)
    let spread ← pick #[1, size / 2 + 1, size]
    let mut items := #[]
    for _ in [0:length] do
      items := items.push (← if !items.isEmpty && (← below 6) == 0 then pick items else random item spread)
    return .list items
  | .data constructors =>
    let which ← below constructors.size
    let which ← if size > 1 && constructors[which]!.2.2.isEmpty then below constructors.size else pure which
    let kinds := constructors[which]!.2.2
    if size == 0 && !kinds.isEmpty then return least source.domains index
    return .node which <| ← kinds.mapM fun kind =>
      let isNested := source.domains[kind]!.shape matches .data .. | .sequence ..
      random kind (if isNested && kind ≤ index || isNested && constructors.size > 1 then size * 2 / 3 else size)
  | .function argument result equality =>
    let count ← if equality.isSome then below (size + 1) else pure 0
    let points ← (Array.range count).mapM fun _ => return (← random argument (size / 2), ← random result (size / 2 + 1))
    return .table points (← if argument == result && (← below 3) == 0 then pure none else some <$> random result size)
  | .single .. => return .number 0

/-- The numbers in a value, and the lengths of its lists. -/
partial def Value.numbers : Value → Array Int
  | .number n => #[n]
  | .list items => (items.flatMap numbers).push items.size
  | .node _ fields => fields.flatMap numbers
  | .table points _ => points.flatMap fun (point, answer) => point.numbers ++ answer.numbers

/-- A value near this one, moved in a way that hypotheses often ask for. -/
partial def vary (index size : Nat) (value : Value) : MakeM Value := do
  let source ← read
  if (← below 5) == 0 then return ← random index size
  let wanted ← pick ((← get).recent ++ source.numbers ++ #[1])
  match source.domains[index]!.shape, value with
  | .number low high _, .number n =>
    clamp low high (← pick #[n + 1, n - 1, n + (← below 12), wanted, wanted + 1, wanted - 1, wanted + (← below 12), n * wanted])
  | .sequence _ item, .list items =>
    let place ← below items.size
    let key (item : Value) := item.numbers.getD 0 0
    match ← below 9 with
    | 0 | 1 => return .list (items.qsort (key · < key ·))
    | 2 => return .list items.toList.eraseDups.toArray
    | 3 | 4 =>
      let length := min source.length (wanted.toNat + (← below 2))
      return .list <| ← (Array.range length).mapM fun at' => items[at']?.getDM (random item size)
    | 5 => return .list (items.eraseIdxIfInBounds place)
    | 6 =>
      if items.size ≥ source.length then return value
      let added ← if items.isEmpty || (← below 2) == 0 then random item size else pick items
      return .list (items.insertIdxIfInBounds (← below (items.size + 1)) added)
    | _ => return .list (← items.modifyM place (vary item size))
  | .data constructors, .node which fields =>
    if fields.isEmpty then return ← random index size
    let place ← below fields.size
    return .node which (← fields.modifyM place (vary constructors[which]!.2.2[place]! size))
  | _, _ => random index size

/-- Smaller values, the smallest first. -/
partial def shrink (domains : Array Domain) (index : Nat) (value : Value) : Array Value :=
  let within (parts : Array Value) (kind : Nat → Nat) := (Array.range parts.size).flatMap fun place =>
    (shrink domains (kind place) parts[place]!).map (parts.set! place)
  let smaller : Array Value := match domains[index]!.shape, value with
    | .number _ high _, .number n =>
      let steps := (Array.range (n.natAbs.log2 + 1)).map fun power => n - n.tdiv (2 ^ power)
      let nearer := (#[1, 2, 3, -1] ++ steps ++ (Array.range 12).map fun (step : Nat) => n - n.sign * (step + 1))
      let fits (m : Int) := m.natAbs < n.natAbs && (m ≥ 0 || n < 0) || m == -n && m > 0 && high.all (m ≤ ·)
      (#[0] ++ nearer |>.push (-n)).filter fits |>.toList.eraseDups.toArray.map .number
    | .character, .number n =>
      #[97, 98].filter (fun m => n != 97 && n != m) |>.map .number
    | .sequence _ item, .list items =>
      ((Array.range items.size).map items.eraseIdxIfInBounds ++ within items fun _ => item).map .list
    | .data constructors, .node which fields =>
      let kinds := constructors[which]!.2.2
      let simplest := least domains index
      (if simplest == value then #[] else #[simplest]) ++ ((kinds.zip fields).filter (·.1 == index)).map (·.2) ++
        (within fields (kinds[·]!)).map (.node which)
    | .function argument result _, .table points elsewhere =>
      (Array.range points.size).flatMap (fun place =>
        let (point, answer) := points[place]!
        let changed := (shrink domains argument point).map (·, answer) ++ (shrink domains result answer).map (point, ·)
        (#[points.eraseIdxIfInBounds place] ++ changed.map (points.set! place)).map (.table · elsewhere)) ++
      (elsewhere.toArray.flatMap (shrink domains result)).map (.table points ∘ some)
    | _, _ => #[]
  smaller

/-- Every value of a small finite domain. -/
partial def everyValue? (domains : Array Domain) (index : Nat) (fuel := 3) : Option (Array Value) := do
  let values ← match domains[index]!.shape with
    | .number (some low) (some high) _ =>
      guard (high - low < 256 && !domains[index]!.type.isConstOf ``USize)
      pure <| (Array.range (high - low + 1).toNat).map fun (step : Nat) => Value.number (low + step)
    | .data constructors =>
      guard (fuel > 0)
      constructors.zipIdx.flatMapM fun ((_, _, kinds), which) => do
        let rows ← kinds.foldlM (init := #[#[]]) fun rows kind => do
          let choices ← everyValue? domains kind (fuel - 1)
          guard (rows.size * choices.size ≤ 256)
          pure (rows.flatMap fun (row : Array Value) => choices.map row.push)
        pure (rows.map (Value.node which))
    | _ => none
  guard (values.size ≤ 256)
  return values

end Probe.Values
