import ProbeReader

/-! States the negation of a statement as text, and checks that a claim is exactly that negation. -/

open Lean Elab Meta Command

namespace Probe.Negation

/-- Reads the request's text, and finds the constants that some of its fields name. -/
def readConstants (json : Json) (keys : Array String) : CommandElabM (Array ConstantInfo) := do
  let (_, progress) ← Reader.read (← ofExcept (fromJson? json))
  keys.mapM fun key => do
    let name : String ← field json key
    let some found := progress.constants.find? (toString ·.name == name) | throwError "`{name}` was not declared"
    withoutExporting (getConstInfo found.name)

/-- A statement for every universe is false if it is false for one. -/
def negates (claim : Expr) (target : ConstantInfo) : MetaM Bool := do
  let levels ← mkFreshLevelMVars target.levelParams.length
  isDefEq claim (mkNot (target.instantiateTypeLevelParams levels))

/-- Puts the smallest universe of data for each universe variable. -/
def inSmallUniverses (statement : Expr) : Expr :=
  let parameters := (collectLevelParams {} statement).params.toList
  let isSort (name : Name) := (statement.find? (· == mkSort (.param name))).isSome
  statement.instantiateLevelParams parameters (parameters.map fun name => if isSort name then 1 else 0)

/-- Whether a text elaborates to this term. -/
def readsAs (text : String) (term : Expr) : TermElabM Bool := withoutModifyingState do
  let result ← bounded 20000 <| Term.withoutErrToSorry <| Term.withoutAutoBoundImplicit do
    let read ← instantiateMVars (← Term.elabTermAndSynthesize (← parseTerm text) (← inferType term))
    pure (!read.hasMVar) <&&> isDefEq read term
  return result.toOption.getD false

def print (term : Expr) (flags : List Name) : MetaM String := do
  let options (options : Options) :=
    (`pp.deepTerms :: `pp.proofs :: `pp.funBinderTypes :: flags).foldl (·.setBool · true) (pp.maxSteps.set options 1000000)
  return (← withOptions options (ppExpr term)).pretty 96

/-- The plainest text that elaborates to this term again. -/
def printExactly (term : Expr) : TermElabM (Option String) :=
  [[], [`pp.numericTypes, `pp.coercions.types, `pp.structureInstanceTypes, `pp.letVarTypes], [`pp.all]].findSomeM?
    fun flags => do
      let text ← print term flags
      return if ← readsAs text term then some text else none

/-- The section variables that a theorem here would take as hypotheses. -/
def includedVariables : CommandElabM (Array String) := do
  let scope ← getScope
  let names ← scope.varDecls.flatMapM (getBracketedBinderIds ·)
  let binders := scope.varDecls.flatMap fun binder =>
    if binder.raw.isOfKind ``Parser.Term.instBinder then #[Facts.sourceOf binder] else binder.raw[1].getArgs.map fun _ => ""
  return (names.zip scope.varUIds |>.zip binders).filterMap fun ((name, id), binder) =>
    if scope.includedVars.contains id then some (if name.isAnonymous then binder else toString name) else none

initialize onCommand "negation.included" fun _ => toJson <$> includedVariables

initialize onCommand "negation.state" fun json => do
  let target := (← readConstants json #["target"])[0]!
  return toJson (← liftTermElabM (printExactly (inSmallUniverses target.type)))

initialize onCommand "negation.check" fun json => do
  let #[claim, target] ← readConstants json #["claim", "target"] | unreachable!
  return toJson (← Reader.inspect (isProp target.type <&&> negates claim.type target))

end Probe.Negation
