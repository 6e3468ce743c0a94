import ProbeFacts
import ProbeConstants

/-!
Elaborates a text command by command from a saved state, and reports what each command did.

A command is looked at before it runs, and the reader stops at the first that the caller's policy does not
let through. The text never becomes a document, so nothing that it logs or drops reaches the report. Every
new constant goes to the kernel again. Steps are remembered, so texts that begin alike share the work.
-/

open Lean Elab Command Probe.Facts Probe.Constants

namespace Probe.Reader

structure Request where
  text : String
  /-- The byte at which a command begins, and up to which the document has the same text. -/
  start : Nat
  afterHeader : Bool
  /-- Commands that begin at or after this byte are not read. -/
  stop : Nat
  policy : Policy
  /-- Whether to stand placeholders in for code inside declarations, and to show statements. -/
  audit : Bool
  /-- The folder of the package's own compiled modules. -/
  package : Option String
  deriving FromJson

structure Step where
  tail : String.Pos.Raw
  facts : Array Fact
  /-- Facts that show only once the command has run. -/
  laterFacts : Array Fact
  errors : Array (Position × String)
  constants : Array Description
  state : Command.State

structure Run where
  text : String
  audit : Bool
  steps : Std.HashMap Nat Step

initialize recentRuns : IO.Ref (List Run) ← IO.mkRef []

/-! ## One command -/

/-- The values of a map that an earlier version of it lacks. Parts that the two share are not visited. -/
unsafe def addedTo (old new : PersistentHashMap Name ConstantInfo) : Array ConstantInfo :=
  go old.root new.root #[]
where
  go (was now : PersistentHashMap.Node Name ConstantInfo) (found : Array ConstantInfo) : Array ConstantInfo :=
    let keep (found : Array ConstantInfo) (info : ConstantInfo) :=
      if (old.find? info.name).any (ptrEq info) then found else found.push info
    if ptrEq was now then found else
    match now with
    | .collision _ values _ => values.foldl keep found
    | .entries entries => entries.zipIdx.foldl (init := found) fun found (entry, index) =>
      match entry, was with
      | .entry _ info, _ => keep found info
      | .ref node, .entries before => go (if let some (.ref child) := before[index]? then child else was) node found
      | .ref node, _ => go was node found
      | .null, _ => found

/-- An example leaves nothing to look at, so it becomes a definition whose name no source can spell. -/
partial def nameExamples (stx : Syntax) : Syntax :=
  if stx.isOfKind ``Parser.Command.declaration && stx[1].isOfKind ``Parser.Command.example then
    let (modifiers, written) := (stx[0], stx[1])
    let name := addMacroScope `probe `_example (written.getPos?.getD 0).byteIdx
    let id := mkNode ``Parser.Command.declId #[mkIdentFrom written[0] name (canonical := true), mkNullNode]
    stx.setArgs #[modifiers.setArg 2 (mkNullNode #[mkNode ``Parser.Command.private #[mkAtomFrom written[0] "private"]]),
      mkNode ``Parser.Command.definition #[written[0].setAtomVal "def", id, written[1], written[2], mkNullNode]]
  else if stx.isQuot then stx else stx.modifyArgs (·.map nameExamples)

partial def withoutCode (env : Environment) (stx : Syntax) : Syntax :=
  let hole (kind : Name) := mkNode kind #[mkAtomFrom stx "sorry"]
  if stx.isQuot then stx
  else if inCategory env `tactic stx && runsCode env stx then hole ``Parser.Tactic.tacticSorry
  else if stx.isOfKind ``Lean.byElab then hole ``Parser.Term.sorry
  else stx.modifyArgs (·.map (withoutCode env))

def isEval (stx : Syntax) : Bool := stx.isOfKind ``Parser.Command.eval || stx.isOfKind ``Parser.Command.evalBang

partial def innermost (stx : Syntax) : Syntax :=
  if stx.isOfKind ``Parser.Command.in || stx.isOfKind ``Lean.guardMsgsCmd then innermost stx.getArgs.back! else stx

inductive Evaluation | pure | io | metaprogram

def evaluationOf (term : Syntax) : CommandElabM Evaluation := do
  let unknown := if (← getEnv).contains ``CoreM then Evaluation.metaprogram else .io
  let saved ← get
  try
    if term.isOfKind ``Parser.Term.do then return unknown
    runTermElabM fun _ => Term.withoutErrToSorry do
      let value ← Term.elabTermAndSynthesize term none
      let type ← instantiateMVars (← Meta.inferType value)
      if [``IO, ``EIO, ``BaseIO].any type.isAppOf then return .io
      let isAction := type.getAppFn.isMVar || (← Meta.withTransparency .all (Meta.whnf type)).isForall
      return if isAction || value.getUsedConstants.any (isUnsafeConstant (← getEnv)) then unknown else .pure
  catch _ => return unknown
  finally set saved

/-- Elaborates a command, and returns its errors. -/
def elaborate (stx : Syntax) : CommandElabM (Array (Position × String)) := do
  modifyScope fun scope => { scope with opts := Elab.async.set scope.opts false }
  modify ({ · with messages := {}, infoState := { enabled := true }, snapshotTasks := #[] })
  discard <| IO.FS.withIsolatedStreams <| withLogging (elabCommandTopLevel stx)
  -- A command that was interrupted must not be remembered as one that failed, or passed.
  if ← (← read).cancelTk?.elim (pure false) (·.isSet) then throwError "cancelled"
  let late := (← get).snapshotTasks.flatMap (·.get.getAll.flatMap (·.diagnostics.msgLog.toArray))
  let messages := (← get).messages.toArray ++ late
  modify ({ · with messages := {}, infoState := { enabled := false }, snapshotTasks := #[], traceState := {} })
  messages.filterMapM fun message => do
    if !(message.severity matches .error) || message.data.hasTag (· == `hasSorry) then return none
    return (message.pos, ← message.data.toString)

def inspect (action : MetaM α) : CommandElabM α := do
  let saved ← get
  try
    liftCoreM <| withReader ({ · with maxHeartbeats := 0, maxRecDepth := 100000 }) <|
      withOptions (maxRecDepth.set · 100000) <| withoutExporting action.run'
  finally set saved

def isMetaprogramming (name : Name) : Bool :=
  [`Lean.Elab, `Lean.Meta, `Lean.Core, `Lean.Environment, `Lean.PrettyPrinter.Delaborator].any (·.isPrefixOf name)

def runStep (written : Syntax) (facts : Array Fact) (skip audit : Bool) : CommandElabM Step := do
  let before ← get
  let hasCode := audit && facts.any (·.name.startsWith "code:")
  let stx := if hasCode then withoutCode before.env written else written
  let hasExample := facts.any (·.name == "command:example")
  let mut errors ← if skip then pure #[] else elaborate (if hasExample then nameExamples stx else stx)
  if hasExample && !errors.isEmpty then
    let named ← modifyGet (·, before)
    errors ← elaborate stx
    set named
  let added := unsafe addedTo before.env.toKernelEnv.constants.map₂ (← getEnv).toKernelEnv.constants.map₂
  let constants ← inspect (added.mapM (describe · audit))
  let text := (facts.find? (·.name.startsWith "command:")).elim "" (·.text)
  let mut laterFacts := #[]
  if constants.any (·.names.any isMetaprogramming) then laterFacts := #[{ name := "defines:metaprogram", text }]
  else if constants.any (·.names.any [``IO, ``EIO, ``BaseIO].contains) then
    laterFacts := #[{ name := "defines:io", text }]
  let replayed := before.env.replay (.ofList (added.toList.map fun info => (info.name, info)))
  if let .error error ← replayed.toBaseIO then
    if errors.isEmpty then
      errors := #[((← getFileMap).toPosition (written.getPos?.getD 0), s!"The kernel rejects this: {error}")]
      laterFacts := laterFacts.push { name := "kernel:skipped", text }
  return { tail := written.getTailPos?.getD 0, facts, laterFacts, errors, constants, state := ← get }

/-! ## The text -/

structure Progress where
  policy : Policy
  steps : Std.HashMap Nat Step := {}
  constants : Array Description := #[]
  report : Array Json := #[]

abbrev ReadM := ExceptT Fact (StateRefT Progress CommandElabM)

def pass (facts : Array Fact) : ReadM Unit := do
  let policy ← ExceptT.mk (pure ((← getThe Progress).policy.pass facts))
  modifyThe Progress ({ · with policy })

def freshStep (stx : Syntax) (audit : Bool) : ReadM Step := do
  let mut facts ← inspect (collect stx (isCommand := true))
  pass facts
  let mut evaluation := Evaluation.pure
  if let some command := (if facts.any (·.name.endsWith ":#eval") || facts.any (·.name.endsWith ":#eval!")
      then stx.find? isEval else none) then
    evaluation ← if !isEval (innermost stx) || (innermost stx).getPos? != command.getPos? ||
        facts.any (·.name.startsWith "code:") then pure .metaprogram
      else evaluationOf command[1]
    unless evaluation matches .pure do
      facts := facts.push { name := "code:#eval", text := sourceOf stx }
      pass #[facts.back!]
  -- Input and output cannot change what a file means, so they are never run.
  runStep stx facts (skip := evaluation matches .io) audit

partial def readFrom (request : Request) (input : Parser.InputContext) (known : List (Run × String.Pos.Raw))
    (before : Parser.ModuleParserState) : ReadM Unit := do
  let { opts, currNamespace, openDecls, .. } ← getScope
  let (stx, after, unparsed) :=
    Parser.parseCommand input { env := ← getEnv, options := opts, currNamespace, openDecls } before {}
  let start := stx.getPos?.getD before.pos
  let tail := stx.getTailPos?.getD after.pos
  if (start.byteIdx ≥ request.stop || stx.isOfKind ``Parser.Command.eoi) && !unparsed.hasErrors then return
  let remembered := known.findSome? fun (run, shared) =>
    run.steps[start.byteIdx]?.filter fun step => step.tail == tail && tail ≤ shared && !unparsed.hasErrors
  let step ← match remembered with
    | some step => pass step.facts *> (set step.state : CommandElabM Unit) *> pure step
    | none => withTheReader Command.Context ({ · with cmdPos := start }) (freshStep stx request.audit)
  unless unparsed.hasErrors do modifyThe Progress fun p => { p with steps := p.steps.insert start.byteIdx step }
  pass step.laterFacts
  let errors := (← unparsed.toArray.mapM fun message => return (message.pos, ← message.data.toString)) ++ step.errors
  let entry := json% {
    start: $(input.fileMap.toPosition start), stop: $(input.fileMap.toPosition tail), errors: $errors,
    facts: $(step.facts ++ step.laterFacts), constants: $step.constants }
  modifyThe Progress fun progress =>
    { progress with report := progress.report.push entry, constants := progress.constants ++ step.constants }
  unless Parser.isTerminalCommand stx do readFrom request input known after

/-- Reads a text, and leaves the state as it is after the last command. -/
def read (request : Request) : CommandElabM (Except Fact Unit × Progress) := do
  unless request.afterHeader || (← readThe Command.Context).cmdPos.byteIdx == request.start do
    throwError "no command begins here"
  let input := Parser.mkInputContext request.text (← getFileName) (normalizeLineEndings := false)
  let known := (← recentRuns.get).filter (·.audit == request.audit)
    |>.map fun run => (run, run.text.firstDiffPos request.text)
  let (result, progress) ← withReader ({ · with fileMap := input.fileMap }) <|
    (readFrom request input known { pos := ⟨request.start⟩ }).run.run { policy := request.policy }
  recentRuns.modify fun runs =>
    let (same, others) := runs.partition fun run => run.audit == request.audit && run.text == request.text
    let steps := same.foldl (·.insertMany ·.steps) progress.steps
    { text := request.text, audit := request.audit, steps } :: others.take 5
  return (result, progress)

/-! ## What the text reaches -/

initialize packageModules : IO.Ref (Option NameSet) ← IO.mkRef none

def modulesUnder (folder : Option String) : CoreM NameSet := do
  let some folder := folder | return {}
  if let some known ← packageModules.get then return known
  let mut found : NameSet := {}
  for module in (← getEnv).header.moduleNames do
    if [`Init, `Std, `Lean].contains module.getRoot then continue
    if let .ok file ← (findOLean module >>= IO.FS.realPath).toBaseIO then
      let inside := file.toString.startsWith folder && !(file.toString.drop folder.length).toString.contains "packages"
      if inside then found := found.insert module
  packageModules.set found
  return found

/-- The code that runs in place of a constant's definition, if that is not made from the definition. -/
def replacementOf (env : Environment) (name : Name) : Option Name :=
  let twin := Compiler.mkUnsafeRecName name
  let generated := (WF.eqnInfoExt.find? env name).isSome || (Structural.eqnInfoExt.find? env name).isSome
  Compiler.getImplementedBy? env name <|>
    if env.contains twin && (!generated || (declRangeExt.find? env twin).isSome) then some twin else none

/-- The earlier constants that these ones mean or rest on, and what is compiled in place of any of them. -/
def reached (own : Array Description) (package : NameSet) : MetaM Json := do
  let env ← getEnv
  let inPackage (name : Name) := (env.getModuleIdxFor? name).all (package.contains env.header.modules[·.toNat]!.module)
  let mut seen : Std.HashSet Name := .ofArray (own.map (·.name))
  let mut (todo, found, replaced) := (own.toList, #[], #[])
  while true do
    let description :: rest := todo | break
    todo := rest
    let inside := inPackage description.name
    let replacement := if inside && !description.isProof then replacementOf env description.name else none
    if let some other := replacement then replaced := replaced.push (description.name, other)
    let meant := if inside then (description.names ++ replacement.toArray).filter inPackage else #[]
    for name in meant ++ description.uses do
      if seen.contains name then continue
      let other ← describeEarlier name
      if other.axioms.isEmpty && !meant.contains name then continue
      seen := seen.insert name
      found := found.push (other.description, inPackage name)
      todo := other.description :: todo
  return json% { earlier: $found, replaced: $replaced }

/-- The imported modules of the package that define a metaprogram, which may run while this file is read. -/
def importedMetaprograms (env : Environment) (package : NameSet) : Array Name :=
  (env.header.moduleNames.zip env.header.moduleData).filterMap fun (module, data) =>
    if package.contains module && (data.constants.any (·.type.getUsedConstants.any isMetaprogramming) ||
      data.constNames.any (hasInitAttr env)) then some module else none

initialize onCommand "reader.read" fun json => do
  let request : Request ← ofExcept (fromJson? json)
  let (result, progress) ← read request
  if let .error fact := result then return json% { stopped: $fact }
  inspect do
    let package ← modulesUnder request.package
    let env ← getEnv
    let metaprograms := if request.audit then importedMetaprograms env package else #[]
    return (← reached progress.constants package).mergeObj (json% { steps: $progress.report, metaprograms: $metaprograms })

end Probe.Reader
