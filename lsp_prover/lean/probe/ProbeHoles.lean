import ProbeBase

/-! Describes the goal of a hole, and tries whole proofs of it. -/

open Lean Elab Meta Tactic

namespace Probe.Holes

/-- A term as text that holds no position, module name, proof or name of a bound variable. -/
partial def shape (term : Expr) : MetaM String := do
  let rec go (term : Expr) : StateRefT (String × Std.HashMap ExprStructEq Nat) MetaM Unit := do
    let say (text : String) := modify fun (said, seen) => (said ++ text ++ " ", seen)
    if let some number := (← get).2[ExprStructEq.mk term]? then return ← say s!"^{number}"
    modify fun (said, seen) => (said, seen.insert term seen.size)
    if let .const name _ := term.getAppFn then
      if name == ``sorryAx || ((← getEnv).findAsync? name).any (·.kind matches .thm) then return ← say "proof"
    match term with
    | .app f a => say "@"; go f; go a
    | .lam _ type body _ => say "fun"; go type; go body
    | .forallE _ type body _ => say "all"; go type; go body
    | .letE _ type value body _ => say "let"; go type; go value; go body
    | .mdata _ inner => go inner
    | .proj _ index inner => say s!".{index}"; go inner
    | .const name _ => say (toString (privateToUserName? name |>.getD name).eraseMacroScopes)
    | .mvar _ | .fvar _ => say "?"
    | .sort level => say (if level.isZero then "Prop" else "Sort")
    | other => say (toString other)
  return (← (go term).run ("", {})).2.1

/-- The definitions of this file that a term reaches, each with its type and value. -/
partial def localDefinitions (term : Expr) : StateRefT NameSet MetaM (Array String) := do
  let mut found := #[]
  for name in term.getUsedConstants do
    if (← get).contains name || ((← getEnv).getModuleIdxFor? name).isSome then continue
    modify (·.insert name)
    let some info := (← getEnv).findAsync? name | continue
    if info.kind matches .thm then continue
    let parts := match info.toConstantInfo with
      | .defnInfo info => [info.type, info.value]
      | .inductInfo info => info.type :: info.ctors.map mkConst
      | info => [info.type]
    for part in parts do
      found := found.push (← shape part) ++ (← localDefinitions part)
  return found

/-- Whether a term of this type is a type or a predicate, and so says what something means. -/
def describesMeaning (type : Expr) : MetaM Bool :=
  forallTelescopeReducing type fun _ result => return result.isSort

initialize onHole "hole.describe" fun _ => withMainContext do
  let goal ← getMainGoal
  let type ← goal.getType
  let locals := (← getLCtx).foldl (init := #[]) fun found hypothesis =>
    if hypothesis.isImplementationDetail then found else found.push hypothesis.toExpr
  let closed ← instantiateMVars (← mkForallFVars locals type (usedLetOnly := false))
  let role ← if ← isProp type then pure "proof" else if ← describesMeaning type then pure "specification" else pure "code"
  let meaning := #[← shape closed] ++ (← (localDefinitions closed).run' {})
  return json% { goal: $(toString (← ppGoal goal)), role: $role, meaning: $meaning }

end Probe.Holes
