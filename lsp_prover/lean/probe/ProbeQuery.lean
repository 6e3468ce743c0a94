import ProbeFacts

/-! Looks things up in the environment. Every text is vetted before it is elaborated. -/

open Lean Elab Meta

namespace Probe.Query

def signature (name : Name) : MetaM String := return (← PrettyPrinter.ppSignature name).fmt.pretty 110

def isVisible (env : Environment) (name : Name) : Bool :=
  if name matches .str _ "inj" | .str _ "injEq" | .str _ "sizeOf_spec" | .str _ "ctorIdx" | .str _ "congr_simp" then false
  else if isPrivateName name then (env.getModuleIdxFor? name).isNone && !(privateToUserName name).isInternalDetail
  else !name.isInternalDetail && !(`Lean).isPrefixOf name && !Linter.isDeprecated env name &&
    !isAuxRecursor env name && !isNoConfusion env name

/-- The best few, by rank: the user's own before the library's, and then the shortest. -/
def best (found : Array (Nat × ConstantInfo)) (limit : Nat) : MetaM Json := do
  let env ← getEnv
  let keyed := found.map fun (rank, info) =>
    let own := if (env.getModuleIdxFor? info.name).isNone then 0 else 1
    ((rank * 2 + own) * 1000 + info.name.toString.length, info.name)
  let sorted := keyed.qsort fun a b => a.1 < b.1 || (a.1 == b.1 && Name.quickLt a.2 b.2)
  return json% { total: $found.size, results: $(← (sorted.extract 0 limit).mapM (signature ·.2)) }

def constants : CoreM (Array ConstantInfo) := return (← getEnv).constants.fold (fun all _ info => all.push info) #[]

def byName (request : Json) : TermElabM Json := do
  let (env, words) := (← getEnv, (← field request "words" : Array String))
  let phrase := "_" ++ "_".intercalate words.toList
  let mut found := #[]
  for info in ← constants do
    let text := info.name.toString (escape := false) |>.toLower
    let missing := words.countP fun word => !text.contains word
    if missing * 3 ≤ words.size && missing ≤ 1 && isVisible env info.name then
      let spelled := "_" ++ text.replace "." "_"
      found := found.push (if spelled.endsWith phrase then 0 else if spelled.contains phrase then 1 else 2 + missing, info)
  best found (← field request "limit")

def vetted (request : Json) (text : String) : CoreM Term := do
  let term ← parseTerm text
  Facts.vet request term
  return term

/-- A term in which `_`, `?x`, unknown names and local variables each stand for anything. -/
def pattern (request : Json) (text : String) : TermElabM AbstractMVarsResult := Term.withoutErrToSorry do
  let stx ← (← vetted request text).raw.replaceM fun part => do
    -- The plain name could be that of a goal.
    let anything (name : Name) : TermElabM (Option Syntax) := return some (← `(?$(mkIdent (`pattern ++ name)):ident))
    if part.isOfKind ``Parser.Term.syntheticHole && part[1].isIdent then return ← anything part[1].getId
    unless part.isIdent && part.getId.isAtomic && !part.getId.isAnonymous do
      return if part.isOfKind ``Parser.Term.proj then some part else none
    if (← resolveLocalName part.getId).isSome || !(← resolveGlobalName part.getId).isEmpty then return none
    anything part.getId
  let term ← Term.withoutErrToSorry (Term.elabTerm stx none)
  Term.synthesizeSyntheticMVars (postpone := .partial) (ignoreStuckTC := true)
  let term ← instantiateMVars term
  let locals ← sortFVarIds (← (collectFVars {} term).addDependencies).fvarIds
  let (unknowns, _, _) ← lambdaMetaTelescope (← mkLambdaFVars (locals.map .fvar) (mkConst ``Unit.unit)) locals.size
  abstractMVars (term.replaceFVars (locals.map .fvar) unknowns)

def occursIn (pattern : AbstractMVarsResult) (term : Expr) : MetaM Bool := withoutModifyingMCtx do
  let (_, _, opened) ← openAbstractMVarsResult pattern
  return (← withReducibleAndInstances (kabstract term opened)).hasLooseBVars

def byShape (request : Json) : TermElabM Json := do
  let patterns ← (← field request "patterns" : Array String).mapM (pattern request)
  let env ← getEnv
  let needed ← (patterns.flatMap (·.expr.getUsedConstants)).filterM fun name => do
    let result := (← getConstInfo name).type.getForallBody
    return !(← isInstance name) && (result.isProp || !result.isSort)
  let mut found := #[]
  for info in ← constants do
    unless info.isTheorem do continue
    let used := info.type.getUsedConstants
    unless needed.all used.contains && isVisible env info.name do continue
    Core.checkInterrupted
    let rank ← bounded 500 <| forallTelescope info.type fun locals claim => do
      if ← patterns.allM (occursIn · claim) then return some 0
      let parts := (← locals.mapM (inferType ·)).push claim
      if ← patterns.allM (fun it => parts.anyM (occursIn it ·)) then return some 2
      -- A lemma about any type fits a pattern about one.
      let (_, _, general) ← forallMetaTelescope (← inferType (← mkConstWithFreshMVarLevels info.name))
      return if ← patterns.allM (occursIn · general) then some 1 else none
    if let .ok (some rank) := rank then found := found.push (rank, info)
  best found (← field request "limit")

def describe (request : Json) : TermElabM Json := do
  let stx ← parseWith Parser.identFn (← field request "name")
  let .ok (name :: _) ← bounded 20000 (realizeGlobalConst stx) | return .null
  let info ← getConstInfo name
  let mut parts := #[]
  if let .inductInfo info := info then parts ← info.ctors.toArray.mapM (signature ·)
  if let .defnInfo info := info then
    if let .ok (some equations) ← bounded 50000 (getEqnsFor? name) then
      parts ← equations.mapM fun it => do forallTelescope (← getConstInfo it).type fun _ body => toString <$> ppExpr body
    else parts := #[toString (← ppExpr info.value)]
  let claim ← forallTelescope info.type fun locals body => do
    toString <$> ppExpr (← mkForallFVars (← locals.filterM (isProof ·)) body)
  return json% {
    name: $((privateToUserName name).toString), signature: $(← signature name), claim: $claim, parts: $parts,
    doc: $((← findDocString? (← getEnv) name).getD ""), unproved: $((← collectAxioms name).contains ``sorryAx) }

/-- Something that running the term could reach and that is not Lean's own pure code. -/
partial def impurity (term : Expr) : StateRefT NameSet MetaM (Option Name) := do
  let env ← getEnv
  for name in term.getUsedConstants do
    if (← get).contains name then continue
    modify (·.insert name)
    let info ← getConstInfo name
    if info.isUnsafe || [``IO, ``EIO, ``BaseIO, ``dbgSleep].contains name then return name
    let module := (env.getModuleIdxFor? name).map (env.header.moduleNames[·.toNat]!.getRoot)
    if module == `Lean && !info.isTheorem then return name
    if module == `Init || module == `Std || info.isTheorem then continue
    if isExtern env name || hasInitAttr env name then return name
    let twin := Compiler.mkUnsafeRecName name
    let replacement := (Compiler.getImplementedBy? env name).bind env.find?
    -- The body of a `partial def` is an unsafe twin, which Lean has checked like any safe definition.
    if let some other := replacement then
      if other.isUnsafe && other.name != name ++ `_impl && !other.name.isInternalDetail then return other.name
    for part in [some info, env.find? twin, replacement].filterMap id do
      modify (·.insert part.name)
      if let some culprit ← (part.value? (allowOpaque := true)).elim (pure none) impurity then return culprit
  return none

/-- Why a term may not be evaluated, if there is a reason. -/
def refusal (request : Json) : TermElabM Json := Term.withoutErrToSorry do
  let term ← Term.elabTermAndSynthesize (← vetted request (← field request "term")) none
  let type ← instantiateMVars (← inferType term)
  if type.hasExprMVar then return "Its type is not determined. Add a type ascription."
  if (← withTransparency .all (whnf type)).isForall then return "It is a function or an action, and not a value."
  let some name ← (impurity (mkApp term type)).run' {} | return .null
  return s!"It reaches `{name}`, which is not pure Lean code."

initialize
  for (name, handler) in [("name", byName), ("shape", byShape), ("describe", describe), ("refusal", refusal)] do
    let unlimited (request : Json) := withTheReader Core.Context ({ · with maxHeartbeats := 0 }) (handler request)
    onHole s!"query.{name}" fun request => Tactic.withMainContext (unlimited request)
    onCommand s!"query.{name}" fun request => Command.liftTermElabM (unlimited request)

end Probe.Query
