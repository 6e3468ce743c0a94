import ProbeValues

/-!
Turns a proposition into code that estimates its truth, whether or not it is decidable.

A quantifier whose guard bounds it is run through; any other is sampled, and the answer is then marked as
a guess. Definitions are unfolded, and recursive and inductive predicates become recursive code. The code
mentions no constant of ours: it takes the few operations that it needs as arguments.
-/

open Lean Meta Probe.Values

namespace Probe.Truth

/-- From 0 to 3: false, probably false, probably true, true. So "and" is `min` and "or" is `max`. -/
abbrev Truth := Nat

inductive Range
  | below (bound : Expr)
  | between (low high : Expr)
  | among (list : Expr)

def proofOf (proposition : Expr) : Expr := mkApp (mkConst ``lcProof) proposition

/-! ## Bounds -/

/-- Puts `≠`, `>`, `≥` and redexes out of the way. -/
partial def plain (proposition : Expr) : MetaM Expr := do
  let proposition := proposition.consumeMData.headBeta
  if let .letE _ _ value body _ := proposition then return ← plain (body.instantiate1 value)
  match_expr proposition with
  | Ne type a b => return mkNot (mkApp3 (mkConst ``Eq proposition.getAppFn.constLevels!) type a b)
  | GT.gt type order a b => return mkApp4 (mkConst ``LT.lt proposition.getAppFn.constLevels!) type order b a
  | GE.ge type order a b => return mkApp4 (mkConst ``LE.le proposition.getAppFn.constLevels!) type order b a
  | _ => return proposition

/-- Goes on with the atoms that must hold if a proposition is to have this truth value. -/
partial def withConditions (proposition : Expr) (holds : Bool) (found : Array Expr)
    (next : Array Expr → MetaM α) : MetaM α := do
  let proposition ← plain proposition
  match holds, proposition.getAppFnArgs, proposition with
  | _, (``Not, #[inner]), _ => withConditions inner (!holds) found next
  | true, (``And, #[a, b]), _ | false, (``Or, #[a, b]), _ =>
    withConditions a holds found (withConditions b holds · next)
  | true, (``Exists, #[type, body]), _ => under type body.beta
  | false, _, .forallE _ type body _ => under type (body.instantiate ·)
  | true, _, _ => next (found.push proposition)
  | _, _, _ => next found
where
  under (type : Expr) (body : Array Expr → Expr) : MetaM α := withLocalDeclD `y type fun y => do
    if ← isProp type then withConditions type true found (withConditions (body #[y]) holds · next)
    else withConditions (body #[y]) holds found next

/-- A range outside which `body`, which mentions the variable `x`, is surely true. -/
partial def rangeOf (x body : Expr) : MetaM (Option Range) := do
  let outer ← getLCtx
  let type ← whnfD (← inferType x)
  let isKnown (term : Expr) := !term.hasAnyFVar fun id => id == x.fvarId! || !outer.contains id
  withConditions body false #[] fun conditions => do
    for condition in conditions do
      if let some (_, a, b) := condition.eq? then
        for (a, b) in [(a, b), (b, a)] do
          if a == x && isKnown b then return some (.among (← mkListLit type [b]))
      if let (``Membership.mem, #[_, kind, _, collection, item]) := condition.getAppFnArgs then
        if item == x && isKnown collection then
          if (← whnfD kind).isAppOf ``List then return some (.among collection)
          if (← whnfD kind).isAppOf ``Array then return some (.among (← mkAppM ``Array.toList #[collection]))
    let orders := conditions.filterMap fun condition => match condition.getAppFnArgs with
      | (``LT.lt, #[kind, _, a, b]) | (``LE.le, #[kind, _, a, b]) | (``Eq, #[kind, a, b]) => some (kind, a, b)
      | _ => none
    let rec isAtLeast (term y : Expr) : Bool := term == y || match term.getAppFnArgs with
      | (``HAdd.hAdd, #[kind, _, _, _, a, b]) => kind.isConstOf ``Nat && (isAtLeast a y || isAtLeast b y)
      | (``HMul.hMul, #[kind, _, _, _, a, b]) => kind.isConstOf ``Nat &&
        (a == y && b == y || a.nat?.any (· > 0) && isAtLeast b y || b.nat?.any (· > 0) && isAtLeast a y)
      | (``Nat.cast, #[_, _, a]) | (``Int.ofNat, #[a]) => isAtLeast a y
      | _ => false
    let rec bound (y : Expr) (upper : Bool) (fuel : Nat) : Option (Expr × Expr) :=
      orders.findSome? fun (kind, a, b) => do
        guard (fuel > 0 && (kind.isConstOf ``Nat || kind.isConstOf ``Int) && if upper then isAtLeast a y else b == y)
        let other := if upper then b else a
        if isKnown other then some (kind, other) else if other.isFVar then bound other upper (fuel - 1) else none
    let some (kind, high) := bound x true 4 | return none
    if type.isConstOf ``Nat then
      return some (.below (mkNatSucc (if kind.isConstOf ``Nat then high else mkApp (mkConst ``Int.toNat) high)))
    let some (_, low) := bound x false 4 | return none
    return if type.isConstOf ``Int then some (.between low high) else none

/-! ## Code -/

/-- The operations that the code takes as arguments. `operations` gives them their meaning. -/
structure Kit where
  ofBool : Expr
  combine : Expr
  each : Expr
  span : Expr
  samples : Expr
  recurse : Expr

inductive Connective | and | or | implies | iff | hypothesis (left : Nat) (isNeeded : Bool)

def Connective.code : Connective → Nat
  | .and => 0 | .or => 1 | .implies => 2 | .iff => 3
  | .hypothesis left isNeeded => 4 + 2 * left + isNeeded.toNat

structure Scope where
  kit : Kit
  /-- The recursive predicates that we are inside, with their fixed arguments, and how to call each. -/
  recursions : Array (Array (Option Expr) × Expr) := #[]
  depth : Nat := 0

structure Notes where
  /-- Parts about which the code knows nothing. -/
  unknown : Array Expr := #[]
  deriving Inhabited

abbrev CodeM := ReaderT Scope (StateRefT Notes (StateRefT Domains MetaM))

def natural : Expr := mkConst ``Nat

def withKit [Inhabited α] (next : Array Expr → Kit → StateRefT Domains MetaM α) :
    StateRefT Domains MetaM α := do
  let arrows (types : List Expr) (result : Expr) := types.foldr (mkForall `a .default) result
  let generic (body : Expr) := mkForall `α .default (mkSort 1) body
  let listOf (item : Expr) := mkApp (mkConst ``List [0]) item
  let int := mkConst ``Int
  withLocalDeclsDND #[
    (`ofBool, arrows [mkConst ``Bool] natural),
    (`combine, arrows [natural, natural, arrows [mkConst ``Unit] natural] natural),
    (`each, generic (arrows [listOf (.bvar 0), arrows [.bvar 1] natural] natural)),
    (`span, arrows [int, int, arrows [int] natural] natural),
    (`samples, generic (arrows [natural, arrows [.bvar 1] natural] natural)),
    (`recurse, generic (arrows [arrows [arrows [.bvar 0] natural, .bvar 1] natural, .bvar 1] natural))]
    fun all => next all ⟨all[0]!, all[1]!, all[2]!, all[3]!, all[4]!, all[5]!⟩

def combine (connective : Connective) (left right : Expr) : CodeM Expr :=
  return mkApp3 (← read).kit.combine (mkRawNatLit connective.code) left (mkLambda `u .default (mkConst ``Unit) right)

def negate (code : Expr) : Expr := mkApp2 (mkConst ``Nat.sub) (mkRawNatLit 3) code

def decision? (proposition : Expr) : MetaM (Option Expr) := do
  let some found ← try synthInstance? (mkApp (mkConst ``Decidable) proposition) catch _ => pure none | return none
  let found ← instantiateMVars found
  let env ← getEnv
  let isClassical (name : Name) := name == ``Classical.propDecidable || !(`Nat).isPrefixOf name && isNoncomputable env name
  return if found.getUsedConstants.any isClassical then none else some (mkApp2 (mkConst ``decide) proposition found)

/-- A definition's body for these arguments, as it was written. -/
def unfolded? (term : Expr) : MetaM (Option Expr) := do
  let .const name levels := term.getAppFn | return none
  let env ← getEnv
  let some info@(.defnInfo { value, .. }) := env.find? name | return none
  if ← isProjectionFn name then return ← withDefault (unfoldDefinition? term)
  let written := (Elab.Structural.eqnInfoExt.find? env name).map (·.value) <|>
    (Elab.WF.eqnInfoExt.find? env name).map (·.value)
  return some (((written.getD value).instantiateLevelParams info.levelParams levels).beta term.getAppArgs)

def isRecursive (name : Name) : MetaM Bool := isRecursiveDefinition name <||> isInductivePredicate name

mutual

partial def code (proposition : Expr) : CodeM Expr := do
  checkSystem "code"
  if let .letE name type value body _ := proposition then
    unless ← isTypeFormerType type <||> isProp type <||> pure (← whnfR type).isForall do
      return ← withLetDecl name type value fun x => do mkLetFVars #[x] (← code (body.instantiate1 x))
  let proposition ← plain proposition
  if let .forallE name type body _ := proposition then
    if ← isProp type then return ← combine .implies (← code type) (← code (body.instantiate1 (proofOf type)))
    return ← universal proposition name type body.instantiate1
  match_expr proposition with
  | And a b => combine .and (← code a) (← code b)
  | Or a b => combine .or (← code a) (← code b)
  | Iff a b => combine .iff (← code a) (← code b)
  | Not a => return negate (← code a)
  | Exists type body => return negate (← code (mkForall `x .default type (mkNot (body.beta #[.bvar 0]))))
  | ite _ c _ a b => code (mkAnd (mkForall `h .default c a) (mkForall `h .default (mkNot c) b))
  | dite _ c _ a b =>
    code (mkAnd (mkForall `h .default c (a.beta #[.bvar 0])) (mkForall `h .default (mkNot c) (b.beta #[.bvar 0])))
  | _ => atom proposition

partial def atom (proposition : Expr) : CodeM Expr := do
  if let some (type, a, b) := proposition.eq? then
    if type.isProp then return ← code (mkIff a b)
  if let some matcher ← matchMatcherApp? proposition (alsoCasesOn := true) then
    if let some whole ← byCases matcher (fun body => code body) then return whole
  if let some decision ← decision? proposition then return mkApp (← read).kit.ofBool decision
  if let some (type, a, b) := proposition.eq? then
    if let some same ← equality type a b then return same
  let reduced ← whnfCore proposition
  if reduced != proposition then return ← code reduced
  if (← read).depth < 40 then
    if let .const name _ := proposition.getAppFn then
      if name != ``Eq && name != ``HEq && (← isRecursive name) then
        if let some call ← recursive proposition then return call
      else if let some body ← unfolded? proposition then
        return ← withReader (fun scope => { scope with depth := scope.depth + 1 }) (code body)
  unknown proposition

partial def unknown (proposition : Expr) : CodeM Expr := do
  modify fun notes => { notes with unknown := notes.unknown.push proposition }
  return mkRawNatLit 2

/-- The same `match`, giving the truth of each branch. -/
partial def byCases (matcher : MatcherApp) (branch : Expr → CodeM Expr) : CodeM (Option Expr) := do
  unless matcher.remaining.isEmpty do return none
  let motive ← lambdaBoundedTelescope matcher.motive matcher.discrs.size fun xs _ => mkLambdaFVars xs natural
  let alts ← (matcher.alts.zip matcher.altNumParams).mapM fun (alternative, count) => do
    forallBoundedTelescope (← inferType alternative) count fun xs _ => do
      mkLambdaFVars xs (← branch (alternative.beta xs))
  return some { matcher with motive, alts }.toExpr

/-- Equality on a type that has no instance for it: functions point by point, and data field by field. -/
partial def equality (type a b : Expr) : CodeM (Option Expr) := do
  let type ← whnfD type
  if let .forallE name argument _ _ := type then
    return ← withLocalDeclD name argument fun x => do code (← mkForallFVars #[x] (← mkEq (a.beta #[x]) (b.beta #[x])))
  if type.isConstOf ``Float then return mkApp (← read).kit.ofBool (← mkEqBits a b)
  if type.isAppOf ``Array then return ← code (← mkEq (← mkAppM ``Array.toList #[a]) (← mkAppM ``Array.toList #[b]))
  let some (.inductInfo info) := (← getEnv).find? type.getAppFn.constName | return none
  if info.numIndices > 0 then return none
  recursion #[some (mkConst ``Eq), some type] #[a, b] (← mkEq a b) fun both => do
    let cases ← info.ctors.mapM fun name => do
      let constructor := mkAppN (mkConst name type.getAppFn.constLevels!) type.getAppArgs
      forallTelescopeReducing (← inferType constructor) fun fields _ =>
        matching both[0]! (mkAppN constructor fields) fields #[] fun known => do
          matching both[1]! (mkAppN constructor fields) fields #[] fun others => do
            let sides ← (known.zip others).filterM fun ((_, left), _) => return !(← isProof left)
            code (mkAndN (← sides.toList.mapM fun ((_, left), (_, right)) => mkEqHEq left right))
    cases.foldrM (combine .or) (mkRawNatLit 0)
where
  mkEqBits (a b : Expr) : MetaM Expr :=
    mkAppM ``BEq.beq #[mkApp (mkConst ``Float.toBits) a, mkApp (mkConst ``Float.toBits) b]

partial def universal (proposition : Expr) (name : Name) (type : Expr) (body : Expr → Expr) : CodeM Expr := do
  let kit := (← read).kit
  let spanning (low high : Expr) (value : Expr → Expr) : CodeM Expr := withLocalDeclD name (mkConst ``Int) fun i => do
    return mkApp3 kit.span low high (← mkLambdaFVars #[i] (← code (body (value i))))
  let under (bound : Expr) (value : Expr → Expr) : CodeM Expr :=
    spanning (mkIntLit 0) (mkApp2 (mkConst ``Int.subNatNat) bound (mkRawNatLit 1)) (value <| mkApp (mkConst ``Int.toNat) ·)
  if let some size := (← whnfD type).app1? ``Fin then
    return ← under size fun i => mkApp3 (mkConst ``Fin.mk) size i (proofOf (mkApp2 (mkConst ``Nat.lt) i size))
  unless ← isDefEq (← inferType type) (mkSort 1) do return ← unknown proposition
  if type.isProp then return ← combine .and (← code (body (mkConst ``True))) (← code (body (mkConst ``False)))
  withLocalDeclD name type fun x => do
    let each : CodeM Expr := do mkLambdaFVars #[x] (← code (body x))
    match ← rangeOf x (body x) with
    | some (.below bound) => under bound id
    | some (.between low high) => spanning low high id
    | some (.among list) => return mkApp3 kit.each type list (← each)
    | none =>
      let some domain ← try some <$> domainOf type catch _ => pure none | unknown proposition
      return mkApp3 kit.samples type (mkRawNatLit domain) (← each)

/-- Calls the recursive code for `key`, which is defined here if we are not inside it already. -/
partial def recursion (key : Array (Option Expr)) (arguments : Array Expr) (whole : Expr)
    (body : Array Expr → CodeM Expr) : CodeM Expr := do
  let packed ← arguments.foldrM (fun argument rest => mkAppM ``Prod.mk #[argument, rest]) (mkConst ``Unit.unit)
  let type ← inferType packed
  if let some (_, self) := (← read).recursions.find? (·.1 == key) then return mkApp self packed
  unless (← read).recursions.size < 8 && (← isDefEq (← inferType type) (mkSort 1)) do return ← unknown whole
  withLocalDeclD `self (← mkArrow type natural) fun self => withLocalDeclD `arguments type fun all => do
    let (parts, _) ← arguments.foldlM (init := (#[], all)) fun (parts, rest) _ =>
      return (parts.push (← mkAppM ``Prod.fst #[rest]), ← mkAppM ``Prod.snd #[rest])
    let inner ← withReader (fun scope => { scope with recursions := scope.recursions.push (key, self) }) (body parts)
    return mkApp3 (← read).kit.recurse type (← mkLambdaFVars #[self, all] inner) packed

partial def recursive (proposition : Expr) : CodeM (Option Expr) := do
  let (head, arguments) := (proposition.getAppFn, proposition.getAppArgs)
  let kinds := (← getFunInfoNArgs head arguments.size).paramInfo
  let fixed ← (arguments.zip kinds).mapM fun (argument, kind) => do
    let varies := !kind.isInstImplicit && !kind.hasFwdDeps && !kind.isProp && !(← isTypeFormer argument)
    return if varies then none else some argument
  let varying := (arguments.zip fixed).filterMap fun (argument, fixed) => if fixed.isNone then some argument else none
  recursion (#[some head] ++ fixed) varying proposition fun parts => do
    let (filled, _) := fixed.foldl (init := (#[], 0)) fun (filled, next) fixed =>
      fixed.elim (filled.push parts[next]!, next + 1) (filled.push ·, next)
    let some (.inductInfo info) := (← getEnv).find? head.constName
      | do (← unfolded? (mkAppN head filled)).elim (unknown proposition) code
    let rules ← info.ctors.mapM fun name => do
      let rule := mkAppN (mkConst name head.constLevels!) (filled.extract 0 info.numParams)
      forallTelescope (← inferType rule) fun fields conclusion =>
        byRule ((filled.zip conclusion.getAppArgs).extract info.numParams).toList fields #[]
    rules.foldrM (combine .or) (mkRawNatLit 0)

/-- Whether a rule applies: its indices match, and its premises hold for some value of its other fields. -/
partial def byRule (indices : List (Expr × Expr)) (fields : Array Expr) (known : Array (Expr × Expr))
    (equations : List (Expr × Expr) := []) : CodeM Expr := do
  match indices with
  | (value, pattern) :: rest =>
    if ← isPattern pattern fields known then matching value pattern fields known (byRule rest fields · equations)
    else byRule rest fields known ((value, pattern) :: equations)
  | [] =>
    let mut claim := mkAndN (← equations.mapM fun (value, pattern) => mkEqHEq value pattern)
    for field in fields.reverse do
      if known.any (·.1 == field) then continue
      let type ← inferType field
      claim ← if ← isProp type then pure (mkAnd type (claim.replaceFVar field (proofOf type)))
        else mkAppM ``Exists #[← mkLambdaFVars #[field] claim]
    code (claim.replaceFVars (known.map (·.1)) (known.map (·.2)))

partial def isPattern (pattern : Expr) (fields : Array Expr) (known : Array (Expr × Expr)) : CodeM Bool := do
  return fields.contains pattern && !known.any (·.1 == pattern) ||
    pattern.hasAnyFVar (fields.contains <| .fvar ·) && (← constructorApp'? pattern).isSome

/-- False unless the value has the form of the pattern, whose variables are the `fields`. -/
partial def matching (value pattern : Expr) (fields : Array Expr) (known : Array (Expr × Expr))
    (next : Array (Expr × Expr) → CodeM Expr) : CodeM Expr := do
  if fields.contains pattern && !known.any (·.1 == pattern) then return ← next (known.push (pattern, value))
  let some (constructor, arguments) ← constructorApp'? pattern
    | combine .and (← code (← mkEq value (pattern.replaceFVars (known.map (·.1)) (known.map (·.2))))) (← next known)
  let type ← whnfD (← inferType value)
  let cases := mkAppN (mkConst (mkCasesOnName constructor.induct) (1 :: type.getAppFn.constLevels!))
    (type.getAppArgs ++ #[mkLambda `x .default type natural, value])
  let branches ← forallTelescope (← inferType cases) fun branches _ => branches.mapM (inferType ·)
  mkAppN cases <$> branches.mapIdxM fun which branch => forallTelescope branch fun parts _ => do
    if which != constructor.cidx then return ← mkLambdaFVars parts (mkRawNatLit 0)
    let go := (parts.zip (arguments.extract constructor.numParams)).foldr (init := next) fun (part, inner) next =>
      (matching part inner fields · next)
    mkLambdaFVars parts (← go known)

end

/-! ## Running it -/

structure Sampler where
  /-- The values to try for a quantifier over a domain, and whether they are all that there are. -/
  values : Nat → List Object × Bool
  /-- How many more steps of quantifiers and recursion one run may take. -/
  fuel : IO.Ref Nat
  /-- Whether to go on past a false hypothesis that no term depends on, to learn how long the rest takes. -/
  rehearsing : Bool

/-- What a run gives, plus the number of hypotheses left, when one of them is false. -/
def unmet : Nat := 4

@[noinline] unsafe def spend (fuel : IO.Ref Nat) (step : Unit → Truth) : Option Truth := unsafeBaseIO do
  if ← fuel.modifyGet fun left => (left == 0, left - 1) then return none else return some (step ())

unsafe def forAll (fuel : IO.Ref Nat) (test : Object → Truth) (sofar : Truth) : List Object → Truth
  | [] => sofar
  | value :: rest => match spend fuel fun _ => test value with
    | none => min sofar 2
    | some 0 => 0
    | some truth => forAll fuel test (min sofar truth) rest

unsafe def fixpoint (fuel : IO.Ref Nat) (body : (Object → Truth) → Object → Truth) (depth : Nat) (x : Object) : Truth :=
  if depth == 0 then 1 else (spend fuel fun _ => body (fixpoint fuel body (depth - 1)) x).getD 1

/-- The arguments for the fields of `Kit`, in order. -/
unsafe def operations (sampler : Sampler) : Array Object := #[
  box fun (holds : Bool) => if holds then 3 else 0,
  box fun (connective : Nat) (a : Truth) (rest : Unit → Truth) => match connective with
    | 0 => if a == 0 then 0 else min a (rest ())
    | 1 => if a == 3 then 3 else max a (rest ())
    | 2 => if a < 2 then 3 - a else max (3 - a) (rest ())
    | 3 => let b := rest (); min (max (3 - a) b) (max a (3 - b))
    | code + 4 =>
      if a ≥ 2 then let b := rest (); if a == 2 && b == 0 then 1 else b
      else if sampler.rehearsing && code % 2 == 0 then rest () else unmet + code / 2,
  box fun (_ : Object) (values : List Object) (test : Object → Truth) => forAll sampler.fuel test 3 values,
  box fun (low high : Int) (test : Object → Truth) =>
    let count := (high - low + 1).toNat
    forAll sampler.fuel test (if count > 1200 then 2 else 3) ((List.range (min count 1200)).map fun (step : Nat) => box (low + step)),
  box fun (_ : Object) (domain : Nat) (test : Object → Truth) =>
    let (values, isAll) := sampler.values domain
    forAll sampler.fuel test (if isAll then 3 else 2) values,
  box fun (_ : Object) (body : (Object → Truth) → Object → Truth) (x : Object) => fixpoint sampler.fuel body 60 x]

end Probe.Truth
