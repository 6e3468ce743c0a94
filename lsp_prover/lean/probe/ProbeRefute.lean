import ProbeCertificate

/-! Tests a statement, or the goal of a hole, and reports a witness with its values and its certificate. -/

open Lean Elab Meta Probe.Values Probe.Truth Probe.Testing Probe.Certificate

namespace Probe.Refute

/-- Why the code that a statement reaches must not be run, if it must not. The libraries are trusted. -/
partial def hazard? (statement : Expr) (package : NameSet) : MetaM (Option String) := do
  (statement.getUsedConstants.findSomeM? visit).run' {}
where
  visit (name : Name) : StateRefT NameSet MetaM (Option String) := do
    let env ← getEnv
    if (← get).contains name then return none
    modify (·.insert name)
    if name == ``Lean.Loop then return "it has a `while` or `repeat` loop, which may never end"
    unless (env.getModuleIdxFor? name).all (package.contains env.header.modules[·.toNat]!.module) do return none
    let some info := env.findAsync? name | return none
    if info.kind matches .thm then return none
    let info := info.toConstantInfo
    let shown := privateToUserName name
    if ← isProp info.type then return none
    if info matches .opaqueInfo _ | .axiomInfo _ then return s!"`{shown}` is opaque or partial"
    if info.isUnsafe || isExtern env name || (Reader.replacementOf env name).isSome then
      return s!"`{shown}` runs other code than its definition"
    if (WF.eqnInfoExt.find? env name).isSome && (← collectAxioms name).contains ``sorryAx then
      return s!"`{shown}` is not yet known to terminate"
    let body := (info.value?.elim #[] (·.getUsedConstants))
    if body.contains ``sorryAx && (← Constants.describe info false).shape.contains "sorry;" then
      return s!"`{shown}` is not written yet"
    (body.push (← Compiler.CSimp.replaceConstant env (mkConst name)).constName).findSomeM? visit

def shown (term : Expr) : MetaM String := do
  return (← withOptions (·.setBool `pp.deepTerms true) (ppExpr term)).pretty 100

/-- Goes on under the first `count` binders of a statement. -/
partial def underBinders (statement : Expr) (count : Nat) (xs : Array Expr)
    (next : Array Expr → Expr → MetaM α) : MetaM α := do
  match count, ← asBinder? statement with
  | left + 1, some (.forallE name type body binder) =>
    withLocalDecl ((← getLCtx).getUnusedName name.eraseMacroScopes) binder type fun x =>
      underBinders (body.instantiate1 x) left (xs.push x) next
  | _, _ => next xs statement

/-- Each variable with its value. Proofs are left out, and so are the instances that Lean would find. -/
def assignments (xs values : Array Expr) : MetaM (Array (String × String)) :=
  (xs.zip values).filterMapM fun (x, value) => do
    let binder ← x.fvarId!.getDecl
    if ← isProof x then return none
    if (← isClass? binder.type).isSome then
      if (← synthInstance? (← inferType value)).isSome then return none
    return some (toString binder.userName, ← inline value)

/-- The values of the parts of a false proposition that tell why it is false. `close` puts in the witness. -/
partial def explain (close : Expr → Expr) (proposition : Expr) (depth := 0) :
    StateRefT (Array (String × String)) MetaM Unit := do
  let note (part : Expr) (value : String) : StateRefT (Array (String × String)) MetaM Unit := do
    let text ← shown part
    unless text == value || text.length > 200 || text.contains '\n' do
      modify fun all => if all.any (·.1 == text) || all.size ≥ 6 then all else all.push (text, value)
  let proposition := proposition.consumeMData.headBeta
  if depth > 12 then return
  let inner (part : Expr) := explain close part (depth + 1)
  let atInstance (universal : Expr) : StateRefT (Array (String × String)) MetaM Unit := do
    let some { arguments, isSure := true } := (← test (close universal) 20).witness | return
    let known ← get
    set <| ← underBinders universal arguments.size #[] fun xs body => do
      let close (term : Expr) := close (term.replaceFVars xs arguments)
      return (← (explain close body (depth + 1)).run (known ++ (← assignments xs arguments))).2
  match proposition with
  | .letE _ _ value body _ => inner (body.instantiate1 value)
  | .forallE _ type body _ =>
    if !(← isProp type) then atInstance proposition else inner (body.instantiate1 (proofOf type))
  | _ => match_expr proposition with
    | And a b =>
      let part := if ← seemsTrue (close a) then b else a
      unless ← pure part.and?.isSome <||> seemsTrue (close part) do note part "False"
      inner part
    | Or a b => inner a; inner b
    | Iff a b => for side in [a, b] do note side (if ← seemsTrue (close side) then "True" else "False"); inner side
    | Not a =>
      let some (type, .lam name _ body _) := a.app2? ``Exists | inner a
      atInstance (mkForall name .default type (mkNot body))
    | _ =>
      let kinds := (← getFunInfoNArgs proposition.getAppFn proposition.getAppNumArgs).paramInfo
      for part in proposition.getAppArgs, kind in kinds do
        if kind.isExplicit && !part.isFVar then
          if let some value ← evaluate? (close part) then note part (← inline value)
      let name := proposition.getAppFn.constName
      if ((← getEnv).getModuleIdxFor? name).isNone && !(← isRecursive name) then
        if let some body ← unfolded? proposition then inner body

def describe (statement : Expr) (witness : Witness) : MetaM Json :=
  underBinders statement witness.arguments.size #[] fun xs conclusion => do
    let close (term : Expr) := term.replaceFVars xs witness.arguments
    let variables ← assignments xs witness.arguments
    let values := (← bounded 10000 ((explain close conclusion).run #[])).toOption.elim #[] (·.2)
    let code := conclusion.getUsedConstants
    let given ← xs.flatMapM fun x => return (← inferType x).getUsedConstants
    return json% { witness: $variables, values: $values, claim: $(← shown conclusion), code: $code, given: $given }

/-- A tactic that derives `False` from the hypotheses alone, unless that is what the statement says. -/
def contradiction? (statement : Expr) : TermElabM (Option String) :=
  forallTelescope statement fun xs conclusion => do
    if (← whnfR conclusion).isFalse then return none
    let goal ← mkFreshExprSyntheticOpaqueMVar (mkConst ``False)
    let env ← getEnv
    let own := (← xs.flatMapM fun x => return (← inferType x).getUsedConstants).filter fun name =>
      (env.getModuleIdxFor? name).isNone && (env.find? name).any (·.isDefinition) && !(privateToUserName name).isInternalDetail
    let names := ", ".intercalate (own.toList.eraseDups.map (toString <| privateToUserName ·))
    let lemmas := if own.isEmpty then "" else s!" [{names}]"
    ["omega", s!"simp_all{lemmas}", s!"grind{lemmas}"].findSomeM? fun text => attempt? do
      let [] ← Certificate.runOn goal.mvarId! text (heartbeats := 1000) | failure
      let used := (← instantiateMVars goal).getUsedConstants
      if used.contains ``sorryAx || (← used.anyM fun name => return !(← Constants.unusualAxioms name).isEmpty) then failure
      return text

def examine (request : Json) (statement : Expr) : TermElabM Json :=
  withLCtx {} #[] <| withoutExporting <| withReader ({ · with sectionFVars := {} }) <|
  withTheReader Core.Context ({ · with openDecls := [], maxHeartbeats := 0 }) do
    modifyEnv (·.unlockAsync)
    let statement := Negation.inSmallUniverses statement
    let package ← Reader.modulesUnder (← field request "package")
    if statement.hasMVar || statement.hasSyntheticSorry then return json% { untested: "it has an error" }
    if let some reason ← hazard? statement package then return json% { untested: $reason }
    let outcome ← match ← bounded 0 (test statement (← field request "effort")) with
      | .ok outcome => pure outcome
      | .error reason => return json% { untested: $reason }
    let counts := json% { tried: $outcome.tried, met: $outcome.met, unknown: $outcome.unknown }
    let some witness := outcome.witness | return counts
    let proof ← refutation? statement witness
    unless proof.isSome || witness.isSure do return counts
    let stated := json% { proof: $proof, statement: $(← Negation.printExactly statement) }
    return counts.mergeObj stated |>.mergeObj (← describe statement witness)

initialize onHole "refute.step" fun request => Tactic.withMainContext do
  let goal ← Tactic.getMainTarget
  unless ← isProp goal do return json% { untested: "it is not a proposition" }
  let locals := (← getLCtx).foldl (init := #[]) fun found hypothesis =>
    if hypothesis.isImplementationDetail then found else found.push hypothesis.toExpr
  let rec named : Expr → Expr
    | .forallE name type body binder => .forallE name.eraseMacroScopes type (named body) binder
    | .letE name type value body isPlain => .letE name.eraseMacroScopes type value (named body) isPlain
    | other => other
  let closed ← instantiateMVars (← mkForallFVars locals goal)
  if closed.hasFVar then return json% { untested: "it mentions the declaration that it is part of" }
  examine request (named closed)

initialize onCommand "refute.statement" fun request => do
  let target := (← Negation.readConstants request #["target"])[0]!
  Command.liftTermElabM do
    let report ← examine request target.type
    if (report.getObjValAs? Nat "met").toOption.any (· > 0) then return report
    return report.mergeObj (json% { contradiction: $(← contradiction? target.type) })

initialize onCommand "refute.hypotheses" fun request => do
  let target := (← Negation.readConstants request #["target"])[0]!
  return toJson (← Command.liftTermElabM (contradiction? target.type))

end Probe.Refute
