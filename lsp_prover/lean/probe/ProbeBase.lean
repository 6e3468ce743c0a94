import Lean

/-!
Lean's own LSP file worker, with one more request: `$/probe`.

`lean --run` starts this program, so the probe is loaded into the process and never into the user's
environment: the document elaborates exactly as it does without us. Other probe modules register named
handlers. Each request starts from the state saved at a hole or after a command, and changes nothing.
-/

open Lean Elab Server

namespace Probe

initialize holeHandlers : IO.Ref (List (String × (Json → Tactic.TacticM Json))) ← IO.mkRef []
initialize commandHandlers : IO.Ref (List (String × (Json → Command.CommandElabM Json))) ←
  IO.mkRef [("ready", pure)]

/-- Registers a handler whose main goal is that of a `sorry`. -/
def onHole (name : String) (handler : Json → Tactic.TacticM Json) : IO Unit :=
  holeHandlers.modify ((name, handler) :: ·)

/-- Registers a handler that runs between two commands. Its `cmdPos` is where the next one starts. -/
def onCommand (name : String) (handler : Json → Command.CommandElabM Json) : IO Unit :=
  commandHandlers.modify ((name, handler) :: ·)

def field [Monad m] [MonadError m] [FromJson α] (request : Json) (key : String) : m α :=
  ofExcept <| (request.getObjValAs? α key).mapError (s!"field `{key}`: " ++ ·)

def parseWith (parser : Parser.ParserFn) (text : String) : CoreM Syntax := do
  let env ← getEnv
  let input := Parser.mkInputContext text "<proof>"
  let module := { env, options := ← getOptions, currNamespace := ← getCurrNamespace, openDecls := ← getOpenDecls }
  let state := (Parser.andthenFn Parser.whitespace parser).run input module (Parser.getTokenTable env)
    (Parser.mkParserState text)
  unless state.allErrors.isEmpty do throwError state.toErrorMsg input
  unless input.atEnd state.pos do throwError (state.mkError "end of input").toErrorMsg input
  return state.stxStack.back

/-- Parses a block of tactics. -/
def parseTactic (text : String) : CoreM Syntax := parseWith Parser.Tactic.tacticSeq.fn text

def parseTerm (text : String) : CoreM Term := return ⟨← parseWith (Parser.categoryParserFn `term) text⟩

/-- Runs a block of tactics on the current goals. Any error, even one that was only logged, is thrown. -/
def runTactic (text : String) : Tactic.TacticM Unit := do
  let stx ← parseTactic text
  let known := (← Core.getMessageLog).toList.length
  -- Suggestion tactics panic if their positions do not fit the file map.
  withTheReader Core.Context ({ · with fileMap := text.toFileMap, ref := stx }) do
    try
      Term.withoutErrToSorry <| Tactic.withoutRecover <| Term.withSynthesize <| Tactic.evalTactic stx
    catch error =>
      unless isAbortTacticException error || isAbortExceptionId? error do throw error
      throwLogged known
      throwError "the tactic was aborted"
    throwLogged known
where
  isAbortExceptionId? : Exception → Bool
    | .internal id _ => isAbortExceptionId id
    | _ => false
  throwLogged (known : Nat) : CoreM Unit := do
    if let some message := (← Core.getMessageLog).toList.drop known |>.find? (·.severity matches .error) then
      throwError message.data

/--
Runs an action within `heartbeats` (in thousands, as `maxHeartbeats` counts), and returns the message of
any error but cancellation. The state is not restored.
-/
def bounded [Monad m] [MonadControlT CoreM m] (heartbeats : Nat) (action : m α) : m (Except String α) :=
  controlAt CoreM fun run => do
    let start ← IO.getNumHeartbeats
    tryCatchRuntimeEx
      (withReader ({ · with maxHeartbeats := heartbeats * 1000, initHeartbeats := start }) <|
        run (Except.ok <$> action))
      fun error => do run (pure (Except.error (← error.toMessageData.toString)))

/--
Elaborates commands and keeps their effect. The positions of the messages are in `text`. `around` is
given each parsed command, and the action that elaborates it.
-/
partial def runCommands (text : String)
    (around : Syntax → Command.CommandElabM Unit → Command.CommandElabM Unit := fun _ run => run) :
    Command.CommandElabM (Array Message) := do
  let input := Parser.mkInputContext text (← getFileName)
  let first := (Parser.whitespace.run input { env := ← getEnv, options := {} } {} (Parser.mkParserState text)).pos
  withReader ({ · with fileMap := input.fileMap }) (go input { pos := first } #[])
where
  go (input : Parser.InputContext) (before : Parser.ModuleParserState) (said : Array Message) := do
    -- Without this a proof would be checked on another thread, after we have answered.
    Command.modifyScope fun scope => { scope with opts := Elab.async.set scope.opts false }
    let { opts, currNamespace, openDecls, .. } ← Command.getScope
    let (stx, after, errors) :=
      Parser.parseCommand input { env := ← getEnv, options := opts, currNamespace, openDecls } before {}
    if stx.isOfKind ``Parser.Command.eoi then return said ++ errors.toArray
    modify ({ · with messages := {}, infoState := { enabled := true }, snapshotTasks := #[] })
    withReader ({ · with cmdPos := before.pos, suppressElabErrors := stx.hasMissing }) do
      around stx <| withLogging <| Command.elabCommandTopLevel stx
    if let some token := (← read).cancelTk? then
      if ← token.isSet then throwError "cancelled"
    let late := (← get).snapshotTasks.flatMap (·.get.getAll.flatMap (·.diagnostics.msgLog.toArray))
    go input after (said ++ errors.toArray ++ (← get).messages.toArray ++ late)

/-! ## Saving the state at each hole -/

structure Hole where
  type : Option Expr
  coreContext : Core.Context
  coreState : Core.State
  metaContext : Meta.Context
  metaState : Meta.State
  termContext : Term.Context
  termState : Term.State
  deriving TypeName

-- The info tree holds the state, so it is dropped on backtracking and kept by incremental elaboration.
-- Every placeholder tactic expands to the term `sorry`, which Lean's own elaborator then handles.
initialize Term.termElabAttribute.addBuiltin ``Parser.Term.sorry `Probe.saveHole fun stx type => do
  let hole : Hole := {
    type, coreContext := ← readThe Core.Context, metaContext := ← readThe Meta.Context
    coreState := { ← getThe Core.State with infoState := { enabled := false }, messages := {}, snapshotTasks := #[] }
    metaState := ← getThe Meta.State, termContext := { ← read with tacSnap? := none }, termState := ← get }
  let term ← Term.elabSorry stx type
  pushInfoLeaf <| .ofCustomInfo { stx, value := .mk hole }
  return term

/-- Each goal that the placeholder at `position` closed, with the metavariables as they were in the end. -/
def holesAt (tree : InfoTree) (position : String.Pos.Raw) : Array (Hole × MetavarContext) :=
  tree.foldInfo (init := #[]) fun context info found => Id.run do
    let .ofCustomInfo { stx, value } := info | found
    let some hole := value.get? Hole | found
    if stx.getPos? == some position then found.push (hole, context.mctx) else found

def Hole.run (hole : Hole) (final : MetavarContext) (token : IO.CancelToken) (action : Tactic.TacticM α) :
    EIO Exception α := do
  let start : TermElabM α := do
    let type ← hole.type.getDM Meta.mkFreshTypeMVar
    -- A term can be elaborated before its neighbours have settled its type.
    let types := (← getLCtx).foldl (·.push ·.type) #[type]
    let unsettled ← types.anyM fun type => return (← instantiateMVars type).hasMVar
    if unsettled && final.mvarCounter ≥ (← getMCtx).mvarCounter then
      setMCtx final
      Meta.resetCache
    instantiateLCtx do
      let goal ← Meta.mkFreshExprSyntheticOpaqueMVar (← instantiateMVars type)
      (action { elaborator := .anonymous }).run' { goals := [goal.mvarId!] }
  let context := { hole.coreContext with cancelTk? := token, initHeartbeats := ← IO.getNumHeartbeats }
  start.run' hole.termContext { hole.termState with pendingMVars := [] }
    |>.run' hole.metaContext hole.metaState |>.run' context hole.coreState
where
  instantiateLCtx (action : TermElabM α) : TermElabM α := do
    Meta.withLCtx (← instantiateLCtxMVars (← getLCtx)) (← Meta.getLocalInstances) action

/-! ## The request -/

structure Request where
  uri : String
  position : Lsp.Position
  handler : String
  request : Json
  /-- Which of the goals of the hole at `position`; absent for a command handler. -/
  goal? : Option Nat
  deriving FromJson

instance : Lsp.FileSource Request := ⟨(·.uri)⟩

def answer (request : Request) (snapshot : Snapshots.Snapshot) (position : String.Pos.Raw)
    (document : DocumentMeta) (token : IO.CancelToken) : EIO Exception Json := do
  let unknown := Exception.error .missing m!"no probe handler `{request.handler}`"
  match request.goal? with
  | some index =>
    let some handler := (← holeHandlers.get).lookup request.handler | throw unknown
    let holes := holesAt snapshot.infoTree position
    let some (hole, final) := holes[index]? | return json% { goals: $holes.size }
    return json% { goals: $holes.size, result: $(← hole.run final token (handler request.request)) }
  | none =>
    let some handler := (← commandHandlers.get).lookup request.handler | throw unknown
    let state := { snapshot.cmdState with messages := {}, infoState := { enabled := false }, snapshotTasks := #[] }
    let action := withReader ({ · with cancelTk? := token, cmdPos := snapshot.endPos }) (handler request.request)
    return json% { result: $(← { snapshot with cmdState := state }.runCommandElabM document action) }

def handle (request : Request) : RequestM (RequestTask Json) := do
  let document ← RequestM.readDoc
  let token := (← read).cancelTk.cancelledByCancelRequest
  let position := document.meta.text.lspPosToUtf8Pos request.position
  let reaches (snapshot : Snapshots.Snapshot) :=
    if request.goal?.isSome then snapshot.endPos > position else snapshot.endPos ≥ position
  RequestM.withWaitFindSnap document reaches (notFoundX := pure (json% { goals: 0 })) fun snapshot => do
    match ← (answer request snapshot position document.meta token).toBaseIO with
    | .ok result => return result
    | .error error => return json% { error: $(← error.toMessageData.toString) }

initialize registerLspRequestHandler "$/probe" Request Json handle

end Probe

unsafe def main : IO UInt32 := do
  enableInitializersExecution
  FileWorker.workerMain <| Options.empty.set `server.reportDelayMs (0 : Nat)
