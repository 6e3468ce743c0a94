import ProbeFacts

/-! Elaborates a few commands from a saved state, each only after the caller's policy has let it through. -/

open Lean Elab Command

namespace Probe.Attempt

/-- The goal of every placeholder in the command that has just run. -/
def placeholders : CommandElabM (Array Json) := do
  let holes := (← get).infoState.trees.foldl (init := #[]) fun found tree =>
    tree.foldInfo (init := found) fun context info found => Id.run do
      let .ofCustomInfo { stx, value } := info | found
      (value.get? Hole).elim found fun hole => found.push (stx, hole, context.mctx)
  holes.mapM fun (stx, hole, final) => do
    let goal ← hole.run final (← IO.CancelToken.new) do Meta.ppGoal (← Tactic.getMainGoal)
    return json% { position: $((← getFileMap).toPosition (stx.getPos?.getD 0)), text: $(toString goal) }

initialize onCommand "attempt.run" fun request => do
  let policy ← IO.mkRef (← field request "policy" : Facts.Policy)
  let (facts, goals) := (← IO.mkRef #[], ← IO.mkRef #[])
  -- Linters cost more than a short proof does.
  modifyScope fun scope => { scope with opts := scope.opts.setBool `linter.all false }
  let messages ← runCommands (← field request "text") fun stx elaborate => do
    let found ← liftCoreM (Facts.collect stx)
    match (← policy.get).pass found with
    | .ok rest => policy.set rest
    | .error fact => throwError "refused {(toJson fact).compress}"
    facts.modify (· ++ found)
    elaborate
    goals.modify (· ++ (← placeholders))
  let messages ← messages.mapM fun message => do
    return json% { position: $message.pos, severity: $message.severity, text: $(← message.data.toString) }
  return json% { messages: $messages, goals: $(← goals.get), facts: $(← facts.get) }

end Probe.Attempt
