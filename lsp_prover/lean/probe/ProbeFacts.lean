import ProbeBase

/-!
Lists what a piece of parsed syntax does besides stating terms and tactics: its commands, options,
attributes and modifiers, and every place where it would run code. Nothing here elaborates anything.
Which of these facts are allowed is for the caller to say.
-/

open Lean Elab

namespace Probe.Facts

structure Fact where
  /-- Such as `command:theorem`, `option:maxHeartbeats` or `code:run_tac`. -/
  name : String
  /-- The source that tells it from others of its name. -/
  text : String
  deriving ToJson, FromJson, BEq, Inhabited

structure Policy where
  /-- Patterns for names, which may end in `*`. -/
  plain : Array String
  /-- Whether the patterns say what to stop at, and not what to let through. -/
  inverted : Bool
  /-- Facts to let through once each, whatever their name. -/
  cleared : Array Fact
  deriving FromJson

/-- The policy for what follows these facts, or the first one that it does not let through. -/
def Policy.pass (policy : Policy) (facts : Array Fact) : Except Fact Policy :=
  facts.foldlM (init := policy) fun policy fact =>
    let listed := policy.plain.any fun pattern =>
      pattern == fact.name || pattern.endsWith "*" && fact.name.startsWith (pattern.replace "*" "")
    if listed != policy.inverted then pure policy
    else if policy.cleared.contains fact then pure { policy with cleared := policy.cleared.erase fact }
    else throw fact

def inCategory (env : Environment) (category : Name) (stx : Syntax) : Bool :=
  (Parser.parserExtension.getState env).categories.find? category |>.any (·.kinds.contains stx.getKind)

/-- The first token, past any doc comment, attributes and modifiers. -/
partial def leadingToken : Syntax → Option String
  | .atom _ token => some token.trimAscii.toString
  | .ident _ _ name _ => some (toString name)
  | .node _ kind children =>
    let skipped := [``Parser.Command.declModifiers, ``Parser.Command.docComment, ``Parser.Term.attributes,
      ``Parser.Term.attrKind]
    if skipped.contains kind then none else children.findSome? leadingToken
  | .missing => none

/-- Whether the elaborator that a library gave this syntax evaluates its argument or starts a program. -/
partial def elaboratorRunsCode (env : Environment) (kind : SyntaxNodeKind) : Bool :=
  let isLeans (name : Name) := (env.getModuleIdxFor? name).any fun index =>
    [`Init, `Std, `Lean].contains env.header.modules[index.toNat]!.module.getRoot
  let terms := (Term.termElabAttribute.getEntries env kind).filter (!isLeans ·.declName)
  let tactics := (Tactic.tacticElabAttribute.getEntries env kind).filter (!isLeans ·.declName)
  let effects := [``Term.evalTerm, ``IO.Process.spawn, ``IO.Process.output, ``IO.Process.run, ``IO.FS.writeFile]
  -- A tactic's configuration goes through `evalExpr`, and is looked at where it is written.
  terms.any (reaches (``Meta.evalExpr :: effects) ·.declName |>.run' {} |>.run) ||
    tactics.any (reaches effects ·.declName |>.run' {} |>.run)
where
  reaches (effects : List Name) (name : Name) : StateM NameSet Bool := do
    if (← get).contains name then return false
    modify (·.insert name)
    let used := ((env.find? name).bind (·.value?)).elim #[] (·.getUsedConstants) ++
      (Compiler.getImplementedBy? env name).toArray
    used.anyM fun other => pure (effects.contains other) <||>
      (pure (env.getModuleIdxFor? other == env.getModuleIdxFor? name) <&&> reaches effects other)

/-- Terms and tactics of Lean itself that run the code they are given, wait, or touch files. -/
def effectfulKinds : List Name :=
  [`Lean.byElab, `Lean.includeStr, `Lean.Parser.Tactic.runTac, `Lean.Parser.Tactic.sleep, `Lean.Parser.Term.unsafe,
    `Lean.Parser.Term.idbg, `Lean.Parser.Term.doIdbg, `Lean.Parser.Tactic.bvCheck, `Lean.Parser.Tactic.bvTrace]

def runsCode (env : Environment) (stx : Syntax) : Bool :=
  let isDoBlock (child : Syntax) :=
    child.isOfKind ``Parser.Term.doSeqIndent || child.isOfKind ``Parser.Term.doSeqBracketed
  effectfulKinds.contains stx.getKind ||
    stx.getArgs.any isDoBlock && [`tactic, `conv, `command].any (inCategory env · stx) ||
    elaboratorRunsCode env stx.getKind

def isUnsafeConstant (env : Environment) (name : Name) : Bool :=
  -- A theorem is never unsafe, and looking at one may mean waiting for its proof.
  (env.findAsync? name).any fun info => !(info.kind matches .thm) && info.toConstantInfo.isUnsafe

/-- A tactic's configuration is compiled and run, with unsafe code allowed, so only constants may stand in it. -/
partial def isPlainData (stx : Syntax) : CoreM Bool := do
  match stx with
  | .ident _ _ name _ => return name.isAtomic || (← resolveGlobalName name).any (·.2.isEmpty)
  | .node _ kind children =>
    let hidesNames := [``Parser.Term.proj, ``Parser.Term.pipeProj, ``Parser.Term.open, ``Parser.Term.byTactic,
      ``Parser.Term.typeAscription, ``Parser.Term.letDecl, ``Parser.Term.fun, ``Parser.Term.show]
    pure (!hidesNames.contains kind) <&&> children.allM isPlainData
  | _ => return true

/-- Whether a macro may build syntax that is not written out in it. -/
def computesSyntax (stx : Syntax) : Bool :=
  if stx.isOfKind ``Parser.Command.macroRhs then !stx[0].isQuot
  else if stx.isOfKind ``Parser.Command.macro_rules then
    stx.getArgs.back!.getArg 0 |>.getArgs.any fun alternative => !alternative[3].isQuot
  else stx.isOfKind `antiquotNestedExpr && !stx[1].isIdent

def sourceOf (stx : Syntax) : String :=
  (stx.getSubstring? (withLeading := false) (withTrailing := false)).elim "" (·.toString)

/-- A declaration's name; or else a command's own text, without that of a command which it wraps. -/
def labelOf (env : Environment) (stx : Syntax) (keyword : String) : String :=
  let near := stx.getArgs ++ stx.getArgs.flatMap fun child => child.getArgs ++ child.getArgs.flatMap (·.getArgs)
  if stx.getArgs.any (inCategory env `command) then
    sourceOf (mkNullNode (stx.getArgs.filter (!inCategory env `command ·)))
  else if let some name := near.find? (·.isOfKind ``Parser.Command.declId) then sourceOf name[0]
  else if stx.isOfKind ``Parser.Command.declaration then keyword
  else sourceOf stx

partial def collect (stx : Syntax) (isCommand := false) : CoreM (Array Fact) := do
  return (← (go (if isCommand then some "command" else none) stx).run #[]).2
where
  go (role : Option String) (stx : Syntax) : StateRefT (Array Fact) CoreM Unit := do
    let env ← getEnv
    let note (name : String) (text := sourceOf stx) : StateRefT (Array Fact) CoreM Unit :=
      modify (·.push { name, text })
    let keyword := fun () => (leadingToken stx).getD ""
    match stx with
    | .ident _ _ name _ =>
      let constants := (← resolveGlobalName name (enableLog := false)).map (·.1)
      if constants.any (isUnsafeConstant env) then note "code:unsafe"
      if constants.contains ``sorryAx || name.components.contains ``sorryAx then note "hole:sorryAx"
    | .node _ kind children =>
      if kind == nullKind || kind == choiceKind then return ← children.forM (go role)
      if kind == ``Parser.Command.in then go "prefix" stx[0]; return ← go "command" stx[2]
      if kind == ``Parser.Command.mutual then return ← go "command" stx[1]
      if role.isSome || inCategory env `command stx then
        note s!"{role.getD "command"}:{keyword ()}" (labelOf env stx (keyword ()))
      if [``Parser.Command.unsafe, ``Parser.Command.partial, `Lean.Parser.Command.meta].contains kind then
        note s!"modifier:{keyword ()}"
      if kind == ``Parser.Term.attrInstance || kind == ``Parser.Command.eraseAttr then
        note s!"attribute:{(leadingToken stx[1]).getD ""}"
      if stx[0].isToken "set_option" then
        note (if stx[1].isIdent then s!"option:{stx[1].getId}" else "code:set_option") (sourceOf stx[1])
      if runsCode env stx then note s!"code:{keyword ()}"
      if computesSyntax stx then note "code:macro"
      if kind matches .str _ "valConfigItem" | .str _ "config" then
        unless ← isPlainData stx[3] do note "code:config"
      children.forM (go none)
    | _ => return

/-- For handlers that run text of a model's: throws unless the request's `policy` lets all of it through. -/
def vet (request : Json) (stx : Syntax) : CoreM Unit := do
  let policy : Policy ← field request "policy"
  if let .error fact := policy.pass (← collect stx) then throwError "refused {(toJson fact).compress}"

end Probe.Facts
