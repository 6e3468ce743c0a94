import ProbeTerms

/-!
Goals that outlive a request, so that a search can try many tactics on each.

A search is named by its caller. It holds numbered goals, each with the whole state that it lives in, until
`search.close`. Nothing here is trusted: the kernel is off, and a conjecture is added as an axiom.
-/

open Lean Meta Elab Tactic

namespace Probe.Search

structure Saved where
  goal : MVarId
  coreState : Core.State
  metaState : Meta.State
  termState : Term.State
  currNamespace : Name

initialize searches : IO.Ref (Std.HashMap String (Array Saved)) ← IO.mkRef {}

/-- Keeps a goal. Its key is the same for goals that read the same. -/
def save (request : Json) (goal : MVarId) : TacticM Json := goal.withContext do
  let search : String ← field request "search"
  let locals := (← getLCtx).foldl (init := #[]) fun all x => if x.isImplementationDetail then all else all.push x
  let statement ← instantiateMVars (← mkForallFVars (locals.map (·.toExpr)) (← goal.getType) (usedLetOnly := false))
  let names := locals.map fun x => if x.userName.hasMacroScopes then .anonymous else x.userName
  let saved : Saved := {
    goal, coreState := ← getThe Core.State, metaState := ← getThe Meta.State, termState := ← getThe Term.State
    currNamespace := ← getCurrNamespace }
  let number ← searches.modifyGet fun all =>
    match all[search]? with
    | some goals => (goals.size, (all.erase search).insert search (goals.push saved))
    | none => (0, all)
  return json% { number: $number, key: $(s!"{hash statement}.{hash names}"), settled: $(!statement.hasExprMVar),
    tag: $((← goal.getTag).eraseMacroScopes.toString) }

def withGoal (request : Json) (action : TacticM α) : TacticM α := do
  let number : Nat ← field request "goal"
  let some saved := (← searches.get)[(← field request "search" : String)]? >>= (·[number]?)
    | throwError "the search is closed"
  set saved.coreState; set saved.metaState; set saved.termState
  setGoals [saved.goal]
  withTheReader Core.Context ({ · with currNamespace := saved.currNamespace }) <|
    withOptions (Elab.async.set · false |>.setBool `debug.skipKernelTC true) <| saved.goal.withContext action

initialize onHole "search.open" fun request => do
  let search : String ← field request "search"
  searches.modify (·.insertIfNew search #[])
  let known ← (← field request "tactics" : Array String).filterM fun tactic =>
    try parseTactic tactic *> pure true catch _ => pure false
  return (← save request (← getMainGoal)).setObjVal! "tactics" (toJson known)

initialize onHole "search.close" fun request => do
  let search : String ← field request "search"
  searches.modify (·.erase search)
  return .null

/-- The constants of a proof, and of the auxiliary theorems that were made for it. -/
partial def constantsOf (before : Environment) (proof : Expr) : CoreM (Array Name) := do
  proof.getUsedConstants.flatMapM fun name => do
    if before.contains name || !name.isInternalDetail then return #[name]
    let some (.thmInfo { value, .. }) := (← getEnv).find? name | return #[name]
    return (← constantsOf before value).push name

def attempt (request : Json) (tactic : String) (heartbeats : Nat) : TacticM Json := withGoal request do
  let (goal, before, start) := (← getMainGoal, ← getEnv, ← IO.getNumHeartbeats)
  -- To print why `grind` failed takes about as long as the failure did.
  let result ← bounded heartbeats <| tryCatchRuntimeEx (runTactic tactic *> pure true) fun _ => pure false
  let cost := ((← IO.getNumHeartbeats) - start) / 1000
  unless result matches .ok true do return json% { cost: $cost }
  let used ← constantsOf before (← instantiateMVars (.mvar goal))
  if used.contains ``sorryAx then return json% { cost: $cost }
  let warnings := (← Core.getMessageLog).toList.countP (·.severity matches .warning)
  modifyThe Core.State ({ · with messages := {} })
  return json% { cost: $cost, used: $(used.map (·.toString)), warnings: $warnings,
    goals: $(← (← getUnsolvedGoals).mapM (save request)) }

-- Tries each tactic on the goal, up to the first that closes it.
initialize onHole "search.run" fun request => withTheReader Core.Context ({ · with maxHeartbeats := 0 }) do
  let mut results := #[]
  for tactic in (← field request "tactics" : Array String) do
    let result ← attempt request tactic (← field request "heartbeats")
    results := results.push result
    if (result.getObjValAs? (Array Json) "goals").toOption.any (·.isEmpty) then break
  return .arr results

def inScope (request : Json) (action : TacticM α) : TacticM α := do
  let scope := (← field request "namespace" : String).toName
  withTheReader Core.Context ({ · with currNamespace := scope }) action

-- States a lemma above the declaration. Gives its own goal, or with a `name` this goal with the lemma at hand.
initialize onHole "search.state" fun request => withGoal request do
  let text ← parseTerm (← field request "statement")
  let statement ← inScope request <| withLCtx {} #[] <| Term.withoutErrToSorry do
    let statement ← Term.withSynthesize (Term.elabType text)
    Term.levelMVarToParam (← instantiateMVars statement)
  if statement.hasMVar || statement.hasSorry then throwError "the statement does not elaborate"
  let .ok (name : String) := request.getObjValAs? String "name"
    | inScope request <| withLCtx {} #[] do
        let (_, goal) ← (← mkFreshExprSyntheticOpaqueMVar statement).mvarId!.introNP (← field request "binders")
        save request goal
  modifyEnv (·.unlockAsync)
  let levelParams := (collectLevelParams {} statement).params.toList
  addDecl (.axiomDecl { name := name.toName, levelParams, type := statement, isUnsafe := false })
  save request (← getMainGoal)

initialize onHole "search.show" fun request => withGoal request do
  return .str (toString (← ppGoal (← getMainGoal)))

/-! ## What a goal is about -/

def isLibrary (env : Environment) (library : Array Name) (name : Name) : Bool :=
  (env.getModuleIdxFor? name).any fun index => library.contains env.header.moduleNames[index.toNat]!.getRoot

/-- A short name that means the constant both at the hole and above its declaration. -/
def spelling (request : Json) (name : Name) : TacticM String := do
  let short ← inScope request (unresolveNameGlobal name)
  let isClear := (← resolveLocalName short).isNone && (← resolveGlobalName short).all (·.1 == name)
  return (if isClear then short else privateToUserName name).toString

/-- The user's constants that these reach through definitions, each after those it mentions. -/
partial def reach (library : Array Name) (names : Array Name) : StateRefT (NameSet × Array Name) MetaM Unit :=
  for name in names do
    if isLibrary (← getEnv) library name || (← get).1.contains name then continue
    modify fun (seen, order) => (seen.insert name, order)
    match (← getEnv).find? name with
    | some (.defnInfo { value, .. }) => reach library value.getUsedConstants
    | some (.inductInfo { ctors, .. }) => for c in ctors do reach library (← getConstInfo c).type.getUsedConstants
    | _ => continue
    modify fun (seen, order) => (seen, order.push name)

def kindOf (name : Name) : MetaM (Option String) := do
  let env ← getEnv
  if (privateToUserName name).isInternalDetail || isAuxRecursor env name || isNoConfusion env name then return none
  if (← isMatcher name) || (← isInstance name) then return none
  if let some projection ← getProjectionFnInfo? name then return if projection.fromClass then "method" else none
  if isClass env name then return "class"
  if ← isInductivePredicate name then return "predicate"
  if ← isInductive name then return "type"
  if ← isRecursiveDefinition name then return "recursive"
  return if ← isReducible name then "reducible" else "definition"

def libraryOf (request : Json) : TacticM (Array Name) :=
  return (← field request "library" : Array String).map (·.toName)

initialize onHole "search.describe" fun request => withGoal request do
  let locals := (← getLCtx).foldl (init := #[]) fun all x => if x.isImplementationDetail then all else all.push x
  let target ← getMainTarget
  let constants ← (locals.map (·.type) ++ locals.filterMap (·.value?) |>.push target).flatMapM fun e =>
    return (← instantiateMVars e).getUsedConstants
  let (_, _, own) ← (reach (← libraryOf request) constants).run ({}, #[])
  let own ← own.filterMapM fun name => do
    (← kindOf name).mapM fun kind => return toJson [name.toString, ← spelling request name, kind]
  StateRefT'.run' (s := ({} : Terms.Encoder)) (m := MetaM) do
    return json% { locals: $(← locals.mapM Terms.describeLocal), target: $(← Terms.tree target), own: $own }

/-! ## Premises -/

/-- A theorem's name, its constants, and the heads of the sides of its conclusion and of their arguments. -/
def outline (name : Name) (type : Expr) : Json :=
  let conclusion := type.getForallBody
  let sides := match conclusion.eq?, conclusion.iff? with
    | some (_, left, right), _ | _, some (left, right) => #[left, right]
    | _, _ => #[conclusion]
  let heads (side : Expr) := (#[side] ++ side.getAppArgs).map (·.getAppFn.constName?.getD .anonymous)
  Json.arr #[toJson name, toJson type.getUsedConstants, toJson (sides.map heads)]

def isCitable (env : Environment) (name : Name) : Bool :=
  !((privateToUserName name).isInternalDetail || isReservedName env name || Linter.isDeprecated env name)

initialize onHole "search.library" fun request => do
  let (env, library) := (← getEnv, ← libraryOf request)
  let root := (← field request "root" : String).toName
  let mut found := #[]
  for module in env.header.moduleNames, data in env.header.moduleData do
    if library.contains module.getRoot then
      for info in data.constants do
        if root.isPrefixOf info.name && wasOriginallyTheorem env info.name && isCitable env info.name then
          found := found.push (outline info.name info.type)
  return .arr found

-- The user's own theorems that mention one of the `about`, and a stamp that changes with the library.
initialize onHole "search.nearby" fun request => do
  let (env, library) := (← getEnv, ← libraryOf request)
  let about := NameSet.ofArray ((← field request "about" : Array String).map (·.toName))
  let mut names := (← env.getLocalConstantInfos (skipTheoremSubDecls := true)).map (·.name)
  let mut stamp := hash Lean.githash
  for module in env.header.moduleNames, data in env.header.moduleData do
    if library.contains module.getRoot then stamp := mixHash stamp (mixHash (hash module) (hash data.constNames.size))
    else names := names ++ data.constNames
  let theorems ← names.filterMapM fun name => do
    unless wasOriginallyTheorem env name && isCitable env name do return none
    let some { type, .. } := env.findConstVal? name | return none
    unless type.getUsedConstants.any about.contains do return none
    return some (json% { outline: $(outline name type), spelling: $(← spelling request name) })
  return json% { theorems: $theorems, stamp: $(toString stamp) }

-- Which of the names are theorems of the user that rest on a `sorry`.
initialize onHole "search.unfinished" fun request => do
  let (env, library) := (← getEnv, ← libraryOf request)
  let names := (← field request "names" : Array String).map (·.toName)
  toJson <$> names.filterM fun name =>
    if isLibrary env library name || !wasOriginallyTheorem env name then pure false
    else return (← collectAxioms name).contains ``sorryAx

end Probe.Search
