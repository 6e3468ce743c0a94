import ProbeFacts

/-! Runs a proof at a hole, or a few commands, each only after the caller's policy has let it through. -/

open Lean Elab Command

namespace Probe.Attempt

def describe (message : Message) : IO Json :=
  return json% { position: $message.pos, severity: $message.severity, text: $(← message.data.toString) }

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
    let found ← liftCoreM (Facts.collect stx (isCommand := true))
    match (← policy.get).pass found with
    | .ok rest => policy.set rest
    | .error fact => throwError "refused {(toJson fact).compress}"
    facts.modify (· ++ found)
    elaborate
    goals.modify (· ++ (← placeholders))
  return json% { messages: $(← messages.mapM (describe ·)), goals: $(← goals.get), facts: $(← facts.get) }

/--
Runs a proof on the goal of a hole, and has the kernel check its term. The answer is null where that does
not settle what the whole declaration would do: the caller then runs that.
-/
def tryProof (request proof : Json) : Tactic.TacticM Json := Tactic.withMainContext do
  let (text, goal) := ((← field proof "text" : String), ← Tactic.getMainGoal)
  if (← goal.getType).hasExprMVar then return .null
  let .ok stx ← bounded 0 do
      discard <| parseWith (Parser.categoryParserFn `command) (← field proof "declaration")
      if (← field request "isTactic" : Bool) then parseTactic text else `(tactic| exact $(← parseTerm text))
    | return .null
  Facts.vet request stx
  withTheReader Core.Context ({ · with fileMap := text.toFileMap, ref := stx }) <| withOptions (Elab.async.set · false) do
    tryCatchRuntimeEx
      (do
        Term.withSynthesize (Tactic.evalTactic stx)
        let left ← Tactic.getUnsolvedGoals
        unless left.isEmpty do Term.reportUnsolvedGoals left)
      fun error => unless isAbortTacticException error do logException error
    let messages ← Core.getMessageLog
    unless messages.hasErrors do
      let (proof, context) := (← instantiateMVars (.mvar goal), ← getLCtx)
      let recurses := proof.hasAnyFVar fun id => (context.find? id).all (·.isAuxDecl)
      if proof.hasSorry || proof.hasMVar || recurses then return .null
      unless Kernel.check (← getEnv) context (← Meta.mkExpectedTypeHint proof (← goal.getType)) matches .ok _ do
        return .null
    return json% { messages: $(← messages.toArray.mapM (describe ·)), goals: [], facts: [] }

initialize onHole "attempt.hole" fun request => do
  let (start, limit) := (← Tactic.saveState, (← readThe Core.Context).maxHeartbeats / 1000)
  let answers ← (← field request "proofs" : Array Json).mapM fun proof => do
    let answer ← bounded limit (tryProof request proof)
    start.restore
    return answer.toOption.getD .null
  return toJson answers

end Probe.Attempt
