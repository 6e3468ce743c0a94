import ProbeBase

/-!
Describes a constant: what it means, with proofs erased, and what it rests on.
A description holds no position or name of a bound variable in its `shape`.
-/

open Lean Elab Meta

namespace Probe.Constants

structure Sorry where
  /-- Where the placeholder stands, if it came from one in this file. -/
  position : Option Position
  goal : UInt64
  deriving ToJson, BEq

structure Description where
  name : Name
  /-- The name as it is written, of this constant or the one that it was generated for. -/
  label : String
  /-- Where `label` is declared, if in this file. -/
  position : Option Position
  generated : Bool
  kind : String
  isProof : Bool
  /-- Whether it is a type or a predicate. -/
  isSpecification : Bool
  /-- Its type and then any definition, with each constant given as an index into `names`. -/
  shape : String
  signature : String
  names : Array Name
  /-- How many of `names` the type mentions. -/
  signatureNames : Nat
  /-- The constants in it, proofs included, that are from this file or rest on an unusual axiom. -/
  uses : Array Name
  sorries : Array Sorry
  instanceOf : Option Name
  shown : String
  deriving ToJson

def isLocal (env : Environment) (name : Name) : Bool := (env.getModuleIdxFor? name).isNone

def unusualAxioms (name : Name) : CoreM (Array Name) := do
  return (← collectAxioms name).filter (![``propext, ``Classical.choice, ``Quot.sound].contains ·)

/-! ## Shapes -/

def erased : Name := `Probe.erased

/-- Marks the proofs in a term, and drops those that are only given a name. -/
def markProofs (term : Expr) : MetaM Expr :=
  transform term (skipConstInApp := true) fun term => do
    if term.isSort || term.isLit then return .done term
    if ← try isProof term catch _ => pure false then return .done (mkAnnotation erased term)
    if let .letE _ type value body _ := term then
      if ← isProp type then return .visit (body.instantiate1 value)
    return .continue

structure Table where
  seen : Std.HashMap ExprStructEq Nat := {}
  rows : Std.HashMap String Nat := {}
  text : String := ""
  names : Array Name := #[]

def levelShape (parameters : List Name) : Level → String
  | .zero => "0"
  | .succ level => "+" ++ levelShape parameters level
  | .max a b => "m" ++ levelShape parameters a ++ levelShape parameters b
  | .imax a b => "i" ++ levelShape parameters a ++ levelShape parameters b
  | .param name => s!"u{parameters.idxOf name}."
  | .mvar _ => "?"

def row (text : String) : StateM Table Nat := modifyGet fun table =>
  match table.rows[text]? with
  | some number => (number, table)
  | none =>
    let number := table.rows.size
    (number, { table with rows := table.rows.insert text number, text := table.text ++ text ++ ";" })

def mention (name : Name) : StateM Table Nat := modifyGet fun table =>
  match table.names.idxOf? name with
  | some index => (index, table)
  | none => (table.names.size, { table with names := table.names.push name })

/-- Writes each distinct subterm once, so the text is linear in the size of the term as it is stored. -/
partial def write (parameters : List Name) (term : Expr) : StateM Table Nat := do
  if let some number := (← get).seen[ExprStructEq.mk term]? then return number
  let go := write parameters
  let number ← match term with
    | .mdata _ inner => if (annotation? erased term).isSome then row "proof" else go inner
    | .app f a =>
      if term.getSorry? == some term then row (if term.isSyntheticSorry then "error" else "sorry")
      else row s!"@{← go f},{← go a}"
    | .lam _ type body _ => row s!"f{← go type},{← go body}"
    | .forallE _ type body binder => row s!"A{binder.toUInt64},{← go type},{← go body}"
    | .letE _ type value body _ => row s!"l{← go type},{← go value},{← go body}"
    | .proj name index inner => row s!"p{← mention name},{index},{← go inner}"
    | .const name levels => row s!"c{← mention name},{levels.map (levelShape parameters)}"
    | .sort level => row s!"S{levelShape parameters level}"
    | .bvar index => row s!"#{index}"
    | .lit (.natVal value) => row s!"n{value}"
    | .lit (.strVal value) => row s!"t{value.toUTF8.data}"
    | .fvar _ | .mvar _ => row "error"
  modify fun table => { table with seen := table.seen.insert term number }
  return number

/-- A recursive definition as it was written, so that its measure and its proof of termination do not count. -/
def definitionOf (env : Environment) (info : ConstantInfo) : Array Expr :=
  let constant (name : Name) := mkConst name (info.levelParams.map mkLevelParam)
  match info with
  | .defnInfo { name, value, .. } =>
    #[(Structural.eqnInfoExt.find? env name).map (·.value) <|> (WF.eqnInfoExt.find? env name).map (·.value)
      |>.getD value]
  | .opaqueInfo { value, .. } => #[value]
  | .inductInfo { name, ctors, numParams, .. } =>
    let fields := (getStructureInfo? env name).elim #[] (·.fieldInfo.map (·.projFn))
    let defaults := fields.map mkDefaultFnOfProjFn |>.filter env.contains
    #[mkRawNatLit numParams] ++ (ctors.toArray ++ fields ++ defaults).map constant
  | _ => #[]

def kindOf (env : Environment) (info : ConstantInfo) : String :=
  let kind := match info with
    | .axiomInfo _ => "axiom" | .thmInfo _ => "theorem" | .defnInfo _ => "def" | .opaqueInfo _ => "opaque"
    | .inductInfo _ => if isClass env info.name then "class" else "inductive"
    | .ctorInfo _ => "constructor" | .recInfo _ => "recursor" | .quotInfo _ => "quotient"
  if info.isUnsafe then s!"unsafe {kind}" else if info.isPartial then s!"partial {kind}" else kind

/-! ## Descriptions -/

def sorriesIn (term : Expr) : CoreM (Array Sorry) := do
  let module ← getMainModule
  let visit : StateRefT (Array Sorry) CoreM Unit := term.forEach' fun part => do
    let some placeholder := part.getSorry? | return true
    let source := (isLabeledSorry? placeholder).bind (·.module?) |>.filter (·.module == module)
    let found := { position := source.map (·.range.pos), goal := (placeholder.getArgD 0 placeholder).hash }
    modify fun all => if all.contains found then all else all.push found
    return placeholder != part
  return (← visit.run #[]).2

/-- The nearest prefix of a name that was declared in so many words. -/
partial def homeOf (name : Name) : CoreM (Option (Name × Position)) := do
  if name.isAnonymous then return none
  if let some ranges := declRangeExt.find? (level := .server) (← getEnv) name then
    return (name, ranges.selectionRange.pos)
  homeOf name.getPrefix

/-- The name that Lean makes up for an instance depends on the module and on the other instances. -/
def isUnderUnnamedInstance : Name → CoreM Bool
  | name@(.str parent last) => (pure (last.startsWith "inst") <&&> isInstance name) <||> isUnderUnnamedInstance parent
  | _ => pure false

def showConstant (info : ConstantInfo) (definition : Option Expr) : MetaM String := do
  let signature ← if info.name.hasMacroScopes then ppExpr info.type else
    pure (← PrettyPrinter.ppSignature info.name).fmt
  let some value := definition | return signature.pretty 100
  -- The signature has named these already.
  let named := (info.type.getForallBinderNames.takeWhile (!·.hasMacroScopes)).length
  let body ← lambdaBoundedTelescope value named fun _ body => ppExpr body
  return (f!"{signature} :={Format.nest 2 (.line ++ body)}").group.pretty 100

def describe (info : ConstantInfo) (shown : Bool) : MetaM Description := do
  let env ← getEnv
  let name := info.name
  let isProof ← isProp info.type
  let definition := if isProof then #[] else definitionOf env info
  let (statement, table) := (write info.levelParams (← markProofs info.type)).run {}
  let (roots, whole) := ((← definition.mapM markProofs).mapM (write info.levelParams)).run table
  let parts := #[info.type] ++ (info.value? (allowOpaque := true)).toArray
  let constructors := if let .inductInfo { ctors, .. } := info then ctors.toArray else #[]
  let used := parts.flatMap (·.getUsedConstants) ++ constructors
  let home ← homeOf name
  let instanceOf ← if ← isInstance name then isClass? info.type else pure none
  let generated := home.all (·.1 != name) || name.hasMacroScopes || (← isUnderUnnamedInstance name)
  let written := home.elim name (·.1)
  return {
    name, generated, isProof, instanceOf, names := whole.names, signatureNames := table.names.size
    isSpecification := ← try isTypeFormerType info.type catch _ => pure false
    label := toString (privateToUserName written.eraseMacroScopes)
    position := if isLocal env name && isLocal env written then home.map (·.2) else none
    kind := (if !isProof && isNoncomputable env name then "noncomputable " else "") ++ kindOf env info
    signature := s!"{table.text}={statement}", shape := s!"{whole.text}={statement}{roots}"
    uses := ← used.filterM fun other =>
      pure (other != ``sorryAx) <&&> (pure (isLocal env other) <||> return !(← unusualAxioms other).isEmpty)
    sorries := ← if used.contains ``sorryAx then parts.flatMapM (sorriesIn ·) else pure #[]
    shown := ← if shown && home.any (·.1 == name) then
      showConstant info (if info.isDefinition then definition[0]? else none) else pure "" }

/-! ## Constants from before the text in hand -/

structure Earlier where
  info : ConstantInfo
  description : Description
  axioms : Array Name

initialize earlier : IO.Ref (Std.HashMap Name Earlier) ← IO.mkRef {}

/-- The module system hides the proof of an imported theorem, and keeps only the list of its axioms. -/
def describeEarlier (name : Name) : MetaM Earlier := do
  let hidden : ConstantInfo := .axiomInfo { name, levelParams := [], type := mkConst ``True, isUnsafe := false }
  let info := ((← getEnv).find? name).getD hidden
  if let some known := (← earlier.get)[name]? then
    if unsafe ptrEq known.info info then return known
  let axioms ← if (← getEnv).contains name then unusualAxioms name else pure #[name]
  let mut description ← describe info (shown := false)
  if info.isAxiom && !axioms.contains name then
    description := { description with
      kind := if description.isProof then "theorem" else "def"
      uses := description.uses ++ axioms.erase ``sorryAx
      sorries := if axioms.contains ``sorryAx then #[{ position := none, goal := 0 }] else #[] }
  earlier.modify (·.insert name { info, description, axioms })
  return { info, description, axioms }

end Probe.Constants
