import ProbeBase

/-! Says how a goal can be taken apart, and writes goals out as statements that Lean reads back. -/

open Lean Elab Meta Tactic

namespace Probe.Split

def isUsers (env : Environment) (name : Name) : Bool :=
  match env.getModuleIdxFor? name with
  | none => true
  | some index => env.header.moduleNames[index.toNat]!.getRoot == env.mainModule.getRoot

def freshName (taken : Name → Bool) (wanted : Name) (isProof : Bool) : Name := Id.run do
  let text := wanted.eraseMacroScopes.toString
  let base :=
    if isProof then (if text.endsWith "_ih" then `ih else if text.startsWith "h" || text.startsWith "ih" then .mkSimple text else `h)
    else if text.startsWith "_" || wanted.isAnonymous then `x else .mkSimple text
  let mut (name, count) := (base, 0)
  while taken name do
    count := count + 1
    name := base.appendAfter (Nat.toSubscriptString count)
  return name

/-- Gives every hypothesis a name that can be typed, and returns the new names as `rename_i` takes them. -/
def withNames (action : Array (FVarId × Name) → TermElabM α) : TermElabM α := do
  let mut context ← getLCtx
  let mut renamed := #[]
  for hypothesis in ← getLCtx do
    let isShadowed := ((← getLCtx).findFromUserName? hypothesis.userName).any (·.fvarId != hypothesis.fvarId)
    if !hypothesis.isImplementationDetail && (hypothesis.userName.hasMacroScopes || isShadowed) then
      let name := freshName context.usesUserName hypothesis.userName (← isProp hypothesis.type)
      context := context.setUserName hypothesis.fvarId name
      renamed := renamed.push (hypothesis.fvarId, name)
  withLCtx context (← getLocalInstances) (action renamed)

/-- The hypotheses, the instances, and the variables that these or the claim mention. -/
def relevant (claim : Expr) : MetaM (Array LocalDecl) := do
  let mut (used, kept) := (collectFVars {} claim, #[])
  for hypothesis in (← getLCtx).decls.toArray.reverse.filterMap id do
    if hypothesis.isImplementationDetail || (hypothesis.isLet && !(← isProp hypothesis.type)) then continue
    let type ← zetaReduce (← instantiateMVars hypothesis.type)
    if used.fvarSet.contains hypothesis.fvarId || (← isProp type) || (← isClass? type).isSome then
      used := collectFVars used type
      kept := kept.push (.cdecl 0 hypothesis.fvarId hypothesis.userName type hypothesis.binderInfo .default)
  return kept.reverse

/-- Each set of options says more than the one before. -/
def printingOptions : List (List Name) :=
  let types := [`pp.funBinderTypes, `pp.coercions.types, `pp.letVarTypes, `pp.structureInstanceTypes]
  [[], [`pp.coercions.types], types, `pp.numericTypes :: types, `pp.analyze :: `pp.proofs :: types,
   `pp.proofs :: `pp.numericTypes :: types, [`pp.explicit, `pp.proofs, `pp.funBinderTypes], [`pp.all]]

def print (term : Expr) : MetaM String := return (← ppExpr term).pretty 96

def readsBackAs (text : String) (expected : Expr) : TermElabM Bool := withoutModifyingState do
  let read ← bounded 20000 <| Term.withoutErrToSorry <| Term.withoutAutoBoundImplicit do
    let term ← Term.withSynthesize <| Term.elabType (← parseTerm text)
    return !(← instantiateMVars term).hasExprMVar && (← isDefEq term expected)
  return read matches .ok true

/--
A goal as the binders and claim of a lemma, with the arguments that apply it here. Local definitions are
unfolded. With `keepSection`, implicit section variables are left for Lean to include.
-/
def lift (goal : MVarId) (keepSection : Bool) : TermElabM Json := goal.withContext <| withNames fun renamed => do
  let claim ← zetaReduce (← instantiateMVars (← goal.getType)).headBeta
  let all ← relevant claim
  let sectionVariables := (← read).sectionFVars.toList.map (·.2)
  let (ambient, bound) := all.partition fun hypothesis =>
    keepSection && !hypothesis.binderInfo.isExplicit && sectionVariables.contains hypothesis.toExpr
  let context := all.foldl (init := ({} : LocalContext)) fun context it =>
    context.mkLocalDecl it.fvarId it.userName it.type it.binderInfo
  let outer := bound.foldr (·.fvarId |> flip LocalContext.erase) context
  let expected := context.mkForall (bound.map (·.toExpr)) claim
  if expected.hasExprMVar then throwError "the goal has parts that are not determined yet"
  let instances ← getLocalInstances
  let styles ← bound.mapM fun it => do
    if (← isClass? it.type).isSome then return "instance"
    return if it.binderInfo.isExplicit || !(← isType it.toExpr) then "explicit" else "implicit"
  for switches in printingOptions do
    let options (known : Options) := (`pp.deepTerms :: switches).foldl (·.setBool · true) known |>.set `pp.maxSteps (100000 : Nat)
    let (types, shown) ← withOptions options do return (← bound.mapM (print ·.type), ← print claim)
    let needsInstanceNames := switches.contains `pp.explicit || switches.contains `pp.all
    let binders := (bound.zip (types.zip styles)).map fun (it, type, style) =>
      (if style == "instance" && !needsInstanceNames then "" else it.userName.toString, type, style)
    let text := binders.foldr (init := shown) fun (name, type, style) rest =>
      if style != "instance" then s!"∀ ({name} :\n{type}),\n{rest}"
      else s!"∀ [{if name.isEmpty then "" else name ++ " :"}\n{type}],\n{rest}"
    if ← withLCtx outer (instances.filter fun it => ambient.any (·.toExpr == it.fvar)) (readsBackAs text expected) then
      let passed := (bound.zip styles).filterMap fun (it, style) => guard (style == "explicit") *> some it.fvarId
      let names := renamed.map fun (id, name) => if passed.contains id then name.toString else "_"
      let binders := binders.map fun (name, type, style) => json% { name: $name, type: $type, style: $style }
      let levels := (collectLevelParams {} expected).params.map toString
      let tag := (← goal.getTag).eraseMacroScopes.components.getLast?.elim "" toString
      return json% { binders: $binders, claim: $shown, renames: $names, levels: $levels, tag: $tag }
  throwError "the goal cannot be written so that Lean reads it back"

initialize onHole "split.lift" fun request => do
  runTactic (← field request "tactics")
  let keepSection ← field request "keepSection"
  return toJson (← (← getUnsolvedGoals).mapM (lift · keepSection))

initialize onCommand "split.scope" fun _ => do
  let scope ← Command.getScope
  return json% {
    universes: $(scope.levelNames.map toString), included: $(scope.includedVars.map (·.eraseMacroScopes.toString)) }

/-- Unfolds the user's definitions at the head of a proposition. -/
partial def exposed (claim : Expr) : MetaM Expr := do
  let claim ← whnfCore claim
  let some name := claim.getAppFn.constName? | return claim
  unless isUsers (← getEnv) name && !(← isRecursiveDefinition name) do return claim
  let some body ← unfoldDefinition? claim | return claim
  exposed body

partial def conjuncts (claim : Expr) : MetaM Nat := do
  let some (_, rest) := (← whnfCore claim).and? | return 1
  return 1 + (← conjuncts rest)

partial def disjuncts (claim : Expr) : Nat := if claim.isAppOfArity ``Or 2 then 1 + disjuncts claim.appArg! else 1

/-- What the goal offers once its leading binders are introduced. -/
initialize onHole "split.describe" fun _ => withMainContext do
  let mut (goal, introduced) := (← getMainGoal, #[])
  repeat
    let claim ← goal.withContext do exposed (← goal.getType)
    let .forallE wanted type .. := claim | break
    let name ← goal.withContext do return freshName (← getLCtx).usesUserName wanted (← isProp type)
    let written := (← instantiateMVars (← goal.getType)).consumeMData
    -- `intro` would take a `let` for the binder.
    if written.isLet then break
    unless written.isForall do goal ← goal.replaceTargetDefEq claim
    goal := (← goal.intro name).2
    introduced := introduced.push name.toString
  goal.withContext do
    let target ← instantiateMVars (← goal.getType)
    let claim ← exposed target
    let env ← getEnv
    let functions ← target.getUsedConstants.filterM fun name => do
      let some (.defnInfo info) := env.find? name | return false
      return isUsers env name && !(← isInstance name) && !(← isMatcher name) && !info.type.getForallBody.isSort
    let functions ← functions.mapM fun name => do
      return json% { name: $((← unresolveNameGlobal name).toString), recursive: $(← isRecursiveDefinition name) }
    let mut (values, choices) := (#[], #[])
    for it in ← getLCtx do
      if it.isImplementationDetail || it.isLet || it.userName.hasMacroScopes then continue
      let type ← whnfR it.type
      if ← isProp type then
        if disjuncts type > 1 then
          choices := choices.push (json% { name: $it.userName.toString, count: $(disjuncts type) })
      else if let (true, some (.inductInfo info)) := (target.containsFVar it.fvarId, type.getAppFn.constName?.bind env.find?) then
        unless isClass env info.name do
          values := values.push (json% {
            name: $it.userName.toString, recursive: $info.isRec, cases: $info.numCtors, own: $(isUsers env info.name) })
    return json% { introduced: $introduced, conjuncts: $(← conjuncts claim), iff: $(claim.isAppOfArity ``Iff 2),
      functions: $functions, values: $values, choices: $choices }

end Probe.Split
