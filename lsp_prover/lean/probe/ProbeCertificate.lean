import ProbeTesting
import ProbeNegation

/-!
Writes a tactic proof of a closed proposition that testing has found true, such as the negation of a
statement at a witness.

The kernel decides what is decidable. The rest is taken apart by its connectives, with testing to say
which way to go. Each tactic is run as it is written, so the text is known to work.
-/

open Lean Elab Meta Probe.Values Probe.Truth Probe.Testing

namespace Probe.Certificate

abbrev Script := Array String

def attempt? (action : TermElabM α) : TermElabM (Option α) := do
  let saved ← saveState
  tryCatchRuntimeEx (some <$> action) fun _ => do saved.restore; return none

def firstOf (actions : List (TermElabM α)) : TermElabM α := do
  (← actions.findSomeM? attempt?).getDM (throwError "no proof was found")

def runOn (goal : MVarId) (text : String) (heartbeats := 8000) : TermElabM (List MVarId) := do
  ofExcept (← bounded heartbeats (Tactic.run goal (runTactic text)))

/-- On one line, with `_` for each proof. -/
def inline (term : Expr) : MetaM String := do
  -- Lean prints a proof that is a bare constant, and the one that `decide +kernel` adds has no lasting name.
  let term ← Meta.transform term (skipConstInApp := true) fun part => do
    if ← pure part.isConst <&&> isProof part then return .done (proofOf (← inferType part)) else return .continue
  let options (options : Options) :=
    pp.maxSteps.set (options.setBool `pp.deepTerms true |>.setBool `pp.proofs false |>.setBool `pp.fieldNotation false) 100000
  let text := (← withOptions options (ppExpr term)).pretty 1000000
  return if text.contains '"' then text else text.replace "⋯" "_"

def parenthesised (text : String) : String :=
  let isWhole := !text.contains ' ' && !text.startsWith "-" || ["[", "#[", "⟨", "(by"].any (text.startsWith ·) && ["]", "⟩", ")"].any (text.endsWith ·)
  if isWhole then text else s!"({text})"

def byScript (script : Script) : String :=
  if script.size == 1 && !script[0]!.contains '\n' then s!"(by {script[0]!})"
  else s!"(by\n    {("\n".intercalate script.toList).replace "\n" "\n    "})"

/-- What the kernel says of a closed proposition, if it is decidable and the kernel gets to the end. -/
def decided? (proposition : Expr) : MetaM (Option Bool) := do
  let some decision ← decision? proposition | return none
  let .ok value := Kernel.whnf (← getEnv) {} decision | return none
  return if value.isConstOf ``true then some true else if value.isConstOf ``false then some false else none

def seemsTrue (proposition : Expr) : MetaM Bool := do
  (← decided? proposition).getDM (return (← estimate proposition) ≥ 2)

/-- The largest closed parts of a term that are data and not yet literals, with their values. -/
partial def unevaluated (term : Expr) : MetaM (Array (Expr × Expr)) := do
  let visit : StateRefT (Array (Expr × Expr)) MetaM Unit := term.forEach' fun part => do
    if part.hasLooseBVars || part.hasFVar || part.hasMVar then return true
    unless part.isApp || part.isConst || part.isProj do return true
    if part.int?.isSome || (← isProof part) then return false
    let type ← whnfD (← inferType part)
    if (← isClass? type).isSome then return false
    if type.isSort || type.isForall then return true
    let some value ← evaluate? part | return true
    unless value == part do modify (·.push (part, value))
    return false
  return (← visit.run #[]).2

/-- Rewrites closed data in the goal to literals. The goal is gone if that settles it. -/
def evaluateIn (goal : MVarId) (within : Array Expr) : TermElabM (Script × List MVarId) := do
  let mut (script, goals) := (#[], [goal])
  for (part, value) in (← within.flatMapM (unevaluated ·)).qsort (·.1.approxDepth > ·.1.approxDepth) do
    let [goal] := goals | break
    let equation := s!"{← inline part} = {← inline value}"
    let texts := ["decide +kernel", "with_unfolding_all rfl"].map (s!"rw [show {equation} by {·}]")
    if let some (text, left) ← texts.findSomeM? fun text => attempt? (return (text, ← runOn goal text)) then
      (script, goals) := (script.push text, left)
  return (script, goals)

def automation (goal : MVarId) : TermElabM Script := do
  let env ← getEnv
  let own := (← instantiateMVars (← goal.getType)).getUsedConstants.filter fun name =>
    (env.getModuleIdxFor? name).isNone && (env.find? name).any (·.isDefinition) && !(privateToUserName name).isInternalDetail
  let names := ", ".intercalate (own.toList.map (toString <| privateToUserName ·))
  let lemmas := if own.isEmpty then "" else s!" [{names}]"
  firstOf <| ["(intros; omega)", s!"simp_all +decide{lemmas}", s!"grind{lemmas}"].map fun text => do
    let [] ← runOn goal text (heartbeats := 2500) | failure
    return #[text]

/-- The values of `x` outside which a `∀` is trivial, or else a few small ones. -/
def pointsOf (type : Expr) (body : Expr) : MetaM (Array Expr) := withLocalDeclD `x type fun x => do
  let (index, domains) ← (domainOf type).run {}
  let integer (term : Expr) : MetaM Int := do ((← evaluate? term).bind (·.int?)).getDM failure
  let values ← match ← rangeOf x (body.instantiate1 x) with
    | some (.below bound) => pure <| (Array.range (← integer bound).toNat).map fun (n : Nat) => Value.number n
    | some (.between low high) =>
      let low ← integer low
      pure <| (Array.range ((← integer high) - low + 1).toNat).map fun (n : Nat) => Value.number (low + n)
    | some (.among list) =>
      let (kind, lists) ← (domainOf (← inferType list)).run domains
      let .list items ← ofTerm lists.all kind list | failure
      pure items.toList.eraseDups.toArray
    | none => pure <| (everyValue? domains.all index).getD <|
      if domains.all[index]!.shape matches .number .. then (Array.range 4).map fun (n : Nat) => Value.number n else #[]
  if values.size > 24 then failure
  values.mapM (toTerm domains.all index)

mutual

/-- Runs a tactic, and proves each goal that it leaves. -/
partial def step (fuel : Nat) (goal : MVarId) (text : String) (isAbsurd := false) :
    TermElabM Script := do
  let next := if isAbsurd then contradict else prove
  let goals ← runOn goal text
  let scripts ← goals.toArray.filterMapM fun goal => do if ← goal.isAssigned then pure none else some <$> next fuel goal
  if scripts.size ≤ 1 then return #[text] ++ scripts.flatten
  return #[text] ++ scripts.map fun script => "· " ++ ("\n".intercalate script.toList).replace "\n" "\n  "

partial def prove (fuel : Nat) (goal : MVarId) : TermElabM Script := goal.withContext do
  let fuel + 1 := fuel | throwError "the proof is too deep"
  let written ← instantiateMVars (← goal.getType)
  if written.hasFVar || written.hasMVar then return ← automation goal
  let proposition ← plain written
  match ← decided? proposition with
  | some true => step fuel goal "decide +kernel"
  | some false => throwError "the kernel finds this false"
  | none =>
    -- The kernel gets stuck on well-founded recursion that rewriting by its equations gets through.
    if (← decision? proposition).isSome then
      if let some [] ← attempt? (runOn goal "decide_cbv") then return #["decide_cbv"]
    let go := step fuel goal
    let orElseNext (test : Expr) (yes no : String) : TermElabM Script := do go (if ← seemsTrue test then yes else no)
    if let .forallE _ type body _ := proposition then
      unless ← isProp type do return ← everywhere fuel goal type body
      unless ← seemsTrue type do return ← go "refine fun h => absurd h ?_"
      unless body.hasLooseBVars do return ← go "refine fun _ => ?_"
      return ← go s!"refine (forall_prop_of_true {(← argument fuel type (proofOf type)).1}).mpr ?_"
    match_expr proposition with
    | And _ _ => go "refine ⟨?_, ?_⟩"
    | Or a _ => orElseNext a "left" "right"
    | Iff a _ => orElseNext a "refine iff_of_true ?_ ?_" "refine iff_of_false ?_ ?_"
    | Exists type body =>
      let some { arguments, .. } := (← test (mkForall `x .default type (mkNot (body.beta #[.bvar 0]))) 20 1).witness
        | automation goal
      go s!"refine ⟨{(← argument fuel type arguments[0]!).1}, ?_⟩"
    | Not inner =>
      let inner ← plain inner
      if inner.isForall then
        let some { arguments, .. } := (← test inner 20).witness | return ← automation goal
        return ← refuteAt fuel goal inner arguments
      match_expr inner with
      | And a _ => orElseNext a "refine mt And.right ?_" "refine mt And.left ?_"
      | Or _ _ => go "refine not_or.mpr ⟨?_, ?_⟩"
      | Iff a _ => orElseNext a "refine mt Iff.mp ?_" "refine mt Iff.mpr ?_"
      | Not _ => go "refine not_not_intro ?_"
      | Exists _ _ => go "refine not_exists.mpr ?_"
      | _ => openUp fuel goal inner (holds := false)
    | _ => openUp fuel goal proposition (holds := true)

/-- For an atom: a conditional, a `match`, a definition or an inductive predicate. -/
partial def openUp (fuel : Nat) (goal : MVarId) (atom : Expr) (holds : Bool) : TermElabM Script := do
  let go := step fuel goal
  let evaluated (within : Array Expr) (next : MVarId → TermElabM Script) : TermElabM Script := do
    let (script, goals) ← evaluateIn goal within
    return script ++ (← goals.toArray.flatMapM next)
  let name := atom.getAppFn.constName
  if name == ``ite || name == ``dite then
    let condition := atom.getArg! 1
    let (suffix, known) := if ← seemsTrue condition then ("pos", condition) else ("neg", mkNot condition)
    let proof := (← argument fuel known (proofOf known)).1
    return ← go s!"rw [{if name == ``ite then "if" else "dif"}_{suffix} {proof}]"
  if let some matcher ← matchMatcherApp? atom then
    return ← evaluated matcher.discrs (step fuel · "dsimp only")
  if let some (type, _, _) := atom.eq? then
    if (← whnfD type).isForall then return ← go (if holds then "apply funext" else "refine mt congrFun ?_")
    if type.isProp then return ← go (if holds then "apply propext" else "refine mt Iff.of_eq ?_")
    return ← if holds then go "with_unfolding_all rfl" else evaluated #[atom] automation
  if let some (.inductInfo { ctors, .. }) := (← getEnv).find? name then
    return ← evaluated #[atom] fun goal => do
      unless holds do return ← step fuel goal "intro h; cases h" (isAbsurd := true)
      firstOf (ctors.map (fun rule => step fuel goal s!"apply {privateToUserName rule}") ++ [automation goal])
  if ← isProjectionFn name then
    return ← firstOf [do go s!"show {if holds then "" else "¬"}({← inline (← (← unfolded? atom).getDM failure)})", evaluated #[atom] automation]
  let unfold (goal : MVarId) := step fuel goal s!"unfold {privateToUserName name}"
  if name.isAnonymous then go "dsimp only" else if ← isRecursive name then evaluated #[atom] unfold else unfold goal

/-- Closes a goal by the hypothesis, the last if there are several, that is false. -/
partial def contradict (fuel : Nat) (goal : MVarId) : TermElabM Script := goal.withContext do
  for hypothesis in (← getLocalHyps).reverse do
    let type ← instantiateMVars (← inferType hypothesis)
    if !type.hasFVar && !(← seemsTrue type) then return ← step fuel goal s!"refine absurd ‹{← inline type}› ?_"
  automation goal

/-- A true `∀`: each point of its range on its own, and automation for the rest. -/
partial def everywhere (fuel : Nat) (goal : MVarId) (type body : Expr) : TermElabM Script := do
  let byPoints (goal : MVarId) : TermElabM Script := do
    let points ← (← pointsOf type body).mapM (inline ·)
    let x := s!"x{fuel}"
    let mut (script, goal) := (#[s!"intro {x}"], (← runOn goal s!"intro {x}").head!)
    for point in points do
      let [same, other] ← runOn goal s!"by_cases h : {x} = {point}" | failure
      let inner ← same.withContext (step fuel same "subst h")
      script := script ++ #[s!"by_cases h : {x} = {point}", "· " ++ ("\n".intercalate inner.toList).replace "\n" "\n  "]
      goal := other
    goal.withContext do
      let (rewrites, goals) ← evaluateIn goal #[← instantiateMVars (← goal.getType)]
      return script ++ rewrites ++ (← goals.toArray.flatMapM automation)
  let whole : TermElabM Script := do
    let (rewrites, goals) ← evaluateIn goal #[← instantiateMVars (← goal.getType)]
    return rewrites ++ (← goals.toArray.flatMapM automation)
  let isBounded ← withLocalDeclD `x type fun x => return (← rangeOf x (body.instantiate1 x)).isSome
  firstOf (if isBounded then [byPoints goal, whole] else [whole, byPoints goal])

/-- The text for an argument of this type, and the term that it stands for. Placeholders become proofs. -/
partial def argument (fuel : Nat) (type value : Expr) : TermElabM (String × Expr) := do
  if value.isAppOf ``lcProof then
    let goal ← mkFreshExprSyntheticOpaqueMVar type
    let script ← prove fuel goal.mvarId!
    return (byScript script, ← instantiateMVars goal)
  if (← isClass? type).isSome then
    if let some found ← synthInstance? type then return ("inferInstance", found)
  if (value.find? (·.isConstOf ``lcProof)).isSome then
    let some (constructor, fields) ← constructorApp? value | failure
    let start := mkAppN value.getAppFn (← whnfD type).getAppArgs
    let (texts, built) ← (fields.extract constructor.numParams).foldlM (init := (#[], start)) fun (texts, built) field => do
      let (text, term) ← argument fuel (← whnfD (← inferType built)).bindingDomain! field
      return (texts.push text, mkApp built term)
    return (s!"⟨{", ".intercalate texts.toList}⟩", built)
  return (parenthesised (← inline value), value)

/-- Proves `¬ statement` from the statement at these arguments. -/
partial def refuteAt (fuel : Nat) (goal : MVarId) (statement : Expr) (arguments : Array Expr) : TermElabM Script := do
  if arguments.isEmpty then return ← prove fuel goal
  let (texts, _) ← arguments.foldlM (init := (#[], statement)) fun (texts, rest) value => do
    let some (.forallE _ type body _) ← asBinder? rest | failure
    let (text, term) ← argument fuel type value
    return (texts.push text, body.instantiate1 term)
  step fuel goal s!"refine mt (fun claim => @claim {" ".intercalate texts.toList}) ?_"

end

/-- A proof that the statement is false, which the kernel has checked and which rests on no unusual axiom. -/
def refutation? (statement : Expr) (witness : Witness) : TermElabM (Option Script) := attempt? do
  ofExcept <| ← bounded (if witness.isSure then 60000 else 12000) do
    let goal ← mkFreshExprSyntheticOpaqueMVar (mkNot statement)
    let script ← refuteAt 60 goal.mvarId! statement witness.arguments
    let name ← withOptions (debug.skipKernelTC.set · false) (mkAuxLemma [] (mkNot statement) (← instantiateMVars goal))
    unless (← Constants.unusualAxioms name).isEmpty do failure
    return script

end Probe.Certificate
