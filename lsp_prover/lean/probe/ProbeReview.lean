import ProbeSplit

/-! Finds the places in a statement where arithmetic may not mean what it seems to. -/

open Lean Elab Meta Tactic

namespace Probe.Review

def isNat (type : Expr) : Bool := type.isConstOf ``Nat

/-- Arithmetic on `Nat`, read over the integers. -/
partial def overIntegers (term : Expr) : MetaM Expr := do
  match_expr term with
  | HAdd.hAdd _ _ _ _ a b => return mkIntAdd (← overIntegers a) (← overIntegers b)
  | HSub.hSub _ _ _ _ a b => return mkIntSub (← overIntegers a) (← overIntegers b)
  | HMul.hMul _ _ _ _ a b => return mkIntMul (← overIntegers a) (← overIntegers b)
  | _ => if let some value := term.nat? then return mkIntLit value else return mkIntNatCast term

/-- A comparison of natural numbers, as a proposition and as it reads over the integers. -/
def comparison? (term : Expr) : MetaM (Option (Expr × Expr)) := do
  let some name := term.getAppFn.constName? | return none
  let arguments := term.getAppArgs
  unless [``Eq, ``Ne, ``LT.lt, ``LE.le, ``GT.gt, ``GE.ge, ``BEq.beq].contains name do return none
  unless arguments.size == (if name == ``Eq || name == ``Ne then 3 else 4) && isNat arguments[0]! do return none
  let (name, sides) := (if name == ``BEq.beq then ``Eq else name, arguments.extract (arguments.size - 2))
  return some (← mkAppM name sides, ← mkAppM name (← sides.mapM overIntegers))

/-- Functions that take a count, for which stopping at zero is what people mean. -/
def takesCount (name : Name) : Bool :=
  name matches .str _ "range" | .str _ "range'" | .str _ "take" | .str _ "drop" | .str _ "replicate" | .str _ "extract"

abbrev ReviewM := StateRefT (Array Json) TermElabM

/-- Records the claim that an operation is harmless, under all that is known there, unless it is evident. -/
def ask (kind : String) (operation harmless : Expr) : ReviewM Unit := do
  let isEvident : TermElabM Bool := withoutModifyingState do
    let left ← bounded 1000 (Tactic.run (← mkFreshExprMVar harmless).mvarId! (runTactic "first | omega | grind"))
    return left matches .ok []
  if ← isEvident then return
  let goal ← mkFreshExprMVar harmless
  let term ← Split.withNames fun _ => Split.print operation
  if let .ok statement ← (bounded 50000 (Split.lift goal.mvarId! false) : TermElabM _) then
    modify (·.push (json% { kind: $kind, term: $term, statement: $statement }))

def assuming (fact : Expr) (action : ReviewM Unit) : ReviewM Unit := do
  withLocalDeclD (← mkFreshUserName `h) fact fun _ => action

def isTrue (test : Expr) : MetaM Expr := mkEq test (toExpr true)
def isFalse (test : Expr) : MetaM Expr := mkEq test (toExpr false)

/--
Walks a statement and the user's predicates that it names, with the guards that hold at each place.
`around` is the comparison that the term is an arithmetic part of. Where a variable comes from a pattern
or a fold, too little is known of it to blame anything, so the walk stops.
-/
partial def visit (term : Expr) (around : Option (Expr × Expr) := none) : ReviewM Unit := withIncRecDepth do
  if ← isProof term then return
  match term with
  | .mdata _ inner => visit inner around
  | .letE _ _ value body _ => visit (body.instantiate1 value)
  | .forallE name type body info =>
    if ← isProp type then visit type
    withLocalDecl name info type fun x => visit (body.instantiate1 x)
  | .app .. => visitApplication term.headBeta around
  | _ => return
where
  both (first second : Expr) (givenFirst givenSecond : Expr) : ReviewM Unit := do
    assuming givenSecond (visit first)
    assuming givenFirst (visit second)
  under (function : Expr) (guard : Expr → MetaM (Option Expr)) : ReviewM Unit := do
    let .lam name type body _ := function | return
    withLocalDeclD name type fun x => do
      let some fact ← guard x | visit (body.instantiate1 x)
      assuming fact (visit (body.instantiate1 x))
  visitApplication (term : Expr) (around : Option (Expr × Expr)) : ReviewM Unit := do
    -- Outside a comparison, what counts is the value of the whole sum or product.
    let mut around := around
    if around.isNone && [``HAdd.hAdd, ``HSub.hSub, ``HMul.hMul].any term.isAppOf && isNat (← inferType term) then
      around := some (← mkEq (mkIntNatCast term) (← overIntegers term), mkConst ``True)
    match_expr term with
    | And a b => both a b a b
    | Or a b => both a b (mkNot a) (mkNot b)
    | Bool.and a b => both a b (← isTrue a) (← isTrue b)
    | Bool.or a b => both a b (← isFalse a) (← isFalse b)
    | Exists _ body => under body fun _ => pure none
    | ite _ test _ a b => visit test; assuming test (visit a); assuming (mkNot test) (visit b)
    | dite _ test _ a b => visit test; under a (fun _ => pure none); under b fun _ => pure none
    | HAdd.hAdd _ _ _ _ a b => visit a around; visit b around
    | HMul.hMul _ _ _ _ a b => visit a around; visit b around
    | HSub.hSub type _ _ _ a b =>
      if isNat type then
        let exact ← mkLE b a
        ask "subtraction" term (around.elim exact fun (written, meant) => mkOr exact (mkIff written meant))
      visit a around; visit b around
    | HDiv.hDiv _ type _ _ a b => divides term type a b
    | HMod.hMod _ type _ _ a b => divides term type a b
    | _ => visitOther term
  divides (term type a b : Expr) : ReviewM Unit := do
    if b.int?.all (· == 0) && !type.isConstOf ``Float then
      if let some zero ← (observing? (mkNumeral type 0) : MetaM _) then ask "division" term (mkNot (← mkEq b zero))
    visit a; visit b
  visitOther (term : Expr) : ReviewM Unit := do
    let some name := term.getAppFn.constName? | term.getAppArgs.forM visit
    if ← isMatcherApp term then return
    if Split.isUsers (← getEnv) name && (← isProp term) && !(← isRecursiveDefinition name) then
      if let some body ← unfoldDefinition? term then return ← visit body
    let around ← comparison? term
    let arguments := term.getAppArgs
    let collection ← arguments.findM? fun it => do
      return (← inferType it).getAppFn.constName?.any [``List, ``Array].contains
    for argument in arguments, parameter in (← getFunInfoNArgs term.getAppFn arguments.size).paramInfo do
      unless parameter.isExplicit do continue
      if let (.lam .., some collection) := (argument, collection) then
        if name matches .str _ "all" | .str _ "any" | .str _ "map" | .str _ "filter" | .str _ "countP" then
          under argument fun x => observing? (mkAppM ``Membership.mem #[collection, x])
      else unless takesCount name && isNat (← inferType argument) do visit argument around

/-- The whole statement of the theorem whose proof this hole is. -/
def statement : TacticM Expr := withMainContext do
  let locals := (← getLCtx).foldl (init := #[]) fun found it =>
    if it.isImplementationDetail then found else found.push it.toExpr
  instantiateMVars (← mkForallFVars locals (← getMainTarget))

initialize onHole "review.arithmetic" fun _ => do
  let closed ← statement
  withLCtx {} #[] <| forallTelescope closed fun locals claim => do
    let walk : ReviewM Unit := do
      for it in locals do
        -- Every hypothesis guards every other, whatever their order.
        if ← isProof it then visit (← inferType it)
      visit claim
    return toJson (← (walk.run #[] : TermElabM _)).2

/-- Replaces each call of the user's code in the claim by an arbitrary value, unless a hypothesis names it. -/
def forgetCode (goal : MVarId) : MetaM (MVarId × Array Name) := goal.withContext do
  let (env, target) := (← getEnv, ← instantiateMVars (← goal.getType))
  let named ← (← getLCtx).foldlM (init := #[]) fun found it => do
    if it.isImplementationDetail then return found
    return found ++ (← instantiateMVars it.type).getUsedConstants
  let mut (goal, forgotten) := (goal, #[])
  for name in target.getUsedConstants do
    let some (.defnInfo info) := env.find? name | continue
    if !Split.isUsers env name || named.contains name || info.type.getForallBody.isSort then continue
    if (← isInstance name) || (← isMatcher name) || env.isProjectionFn name then continue
    let some call := (← goal.getType).find? fun it => it.isAppOf name && !it.hasLooseBVars | continue
    goal := (← goal.generalize #[{ expr := call, xName? := `result }]).2
    forgotten := forgotten.push (← unresolveNameGlobal name)
  return (goal, forgotten)

/-- The first of the tactics that proves the claim: as it stands, or for any result of the user's code. -/
initialize onHole "review.trivial" fun request => do
  let (_, goal) ← (← getMainGoal).intros
  let forgets : Bool ← field request "forgetCode"
  let (goal, code) ← if forgets then forgetCode goal else pure (goal, #[])
  if forgets && code.isEmpty then return .null
  let goal ← goal.withContext do goal.replaceTargetDefEq (← Split.exposed (← goal.getType))
  for tactic in (← field request "tactics" : Array String) do
    let saved ← saveState
    setGoals [goal]
    if (← bounded 5000 (runTactic tactic)) matches .ok _ then
      if (← getUnsolvedGoals).isEmpty && !(← instantiateMVars (.mvar goal)).hasSorry then
        return json% { tactic: $tactic, code: $(code.map toString) }
    saved.restore
  return .null

initialize onHole "review.binders" fun _ => withMainContext do
  let mut found := #[]
  for it in ← getLCtx do
    let isSectionVariable := (← readThe Term.Context).sectionFVars.any fun _ other => other == it.toExpr
    unless it.isImplementationDetail || it.binderInfo.isExplicit || isSectionVariable do
      found := found.push (json% {
        name: $it.userName.toString, type: $(← Split.print it.type), isType: $(← isTypeFormer it.toExpr) })
  return toJson found

end Probe.Review
