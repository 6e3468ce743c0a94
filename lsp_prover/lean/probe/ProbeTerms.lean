import ProbeBase

/-!
Expressions as small JSON trees, for the search to read, test and rewrite.

A tree is `[head, type, arguments…]`. Only explicit arguments are kept, `let`s are expanded and proofs are
erased. The one binder is `fun`, with de Bruijn indices. A head that is no constant begins with `%`, and
what follows a colon in it is its payload.
-/

open Lean Meta

namespace Probe.Terms

structure Encoder where
  types : Std.HashMap Expr Json := {}
  /-- Expanding `let`s can take exponential space. -/
  fuel : Nat := 4000
  /-- The reader recurses over the tree. -/
  depth : Nat := 0

abbrev EncodeM := StateRefT Encoder MetaM

def node (head : String) (type : Json) (arguments : Array Json := #[]) : Json :=
  .arr (#[.str head, type] ++ arguments)

mutual

partial def encodeType (bound : Array Expr) (type : Expr) : EncodeM Json := do
  if let some known := (← get).types[type]? then return known
  let reduced ← whnfR type
  let tree ←
    if reduced.isAppOfArity ``Id 1 then encodeType bound reduced.appArg!
    else if let .sort level := reduced then pure (node (if level.isZero then "%Prop" else "%Type") .null)
    else if let .forallE name domain body info := reduced then
      withLocalDecl name info domain fun x => do
        let result ← encodeType bound (body.instantiate1 x)
        if ← isProp domain then pure result else pure (node "%arrow" .null #[← encodeType bound domain, result])
    else if reduced.isFVar then encodeWith bound reduced .null
    else if let .const name _ := reduced.getAppFn then
      pure <| node name.toString .null (← (← explicitArguments reduced).mapM (encode bound))
    else pure (node "%unknown" .null)
  unless type.hasFVar && bound.any (type.containsFVar ·.fvarId!) do
    modify fun state => { state with types := state.types.insert type tree }
  return tree

partial def encode (bound : Array Expr) (e : Expr) : EncodeM Json := do
  if (← get).fuel == 0 then throwError "the term is too large"
  modify fun state => { state with fuel := state.fuel - 1 }
  let e := e.consumeMData.headBeta
  if let .letE _ _ value body _ := e.getAppFn then
    return ← encode bound ((body.instantiate1 value).beta e.getAppArgs)
  let type ← inferType e
  if ← isProp type then
    let isHypothesis := e.isFVar && !bound.contains e
    return node "%proof" .null (← if isHypothesis then (#[·]) <$> encodeWith bound e .null else pure #[])
  if let .fvar id := e.getAppFn then
    if let some value ← id.getValue? (allowNondep := true) then return ← encode bound (value.beta e.getAppArgs)
  if type.isSort && !type.isProp then return ← encodeType bound e
  unless e.isLambda || e.isFVar do
    if let .forallE name domain _ info ← whnfR type then
      return ← encode bound (.lam name domain (e.app (.bvar 0)) info)
  let depth := (← get).depth
  if depth > 90 then return node "%unknown" (← encodeType bound type)
  modify ({ · with depth := depth + 1 })
  encodeWith bound e (← encodeType bound type) <* modify ({ · with depth })

partial def encodeFunction (bound : Array Expr) (x : Expr) (name : Name) (body : Array Expr → EncodeM Json) :
    EncodeM Json := do
  let domain ← inferType x
  if ← isProp domain then body bound
  else return node s!"%fun:{name.eraseMacroScopes}" (← encodeType bound domain) #[← body (bound.push x)]

partial def encodeWith (bound : Array Expr) (e : Expr) (type : Json) : EncodeM Json := do
  match e with
  | .fvar id =>
    if let some position := bound.idxOf? e then return node s!"%bound:{bound.size - 1 - position}" type
    return node s!"%local:{(← id.getDecl).index}" type
  | .lit (.natVal n) => return node s!"%number:{n}" type
  | .lit (.strVal text) => return node s!"%string:{text}" type
  | .lam name domain body info =>
    withLocalDecl name info domain fun x => encodeFunction bound x name (encode · (body.instantiate1 x))
  | .forallE name domain body info =>
    if ← isProp domain then
      let premise ← encode bound domain
      withLocalDecl name info domain fun x =>
        return node "%implies" type #[premise, ← encode bound (body.instantiate1 x)]
    else return node "%forall" type #[← encode bound (.lam name domain body info)]
  | .proj name index value =>
    let some info := getStructureInfo? (← getEnv) name | return node "%unknown" type
    return node (name ++ info.fieldNames[index]!).toString type #[← encode bound value]
  | _ =>
    if let some matcher ← matchMatcherApp? e then return ← encodeMatch bound matcher type
    match_expr e with
    | OfNat.ofNat _ n _ => if n.isRawNatLit then return ← encodeWith bound n type
    | Char.ofNat n => if let some code := n.rawNatLit? then return node s!"%char:{code}" type
    | namedPattern _ _ pattern _ => return ← encode bound pattern
    | Exists domain body =>
      if ← isProp domain then return node "And" type #[← encode bound domain, ← encode bound body]
    | _ => pure ()
    let arguments ← (← explicitArguments e).mapM (encode bound)
    match e.getAppFn with
    | .const name _ => return node name.toString type arguments
    | function@(.fvar _) => return node "%call" type (#[← encode bound function] ++ arguments)
    | _ => return node "%unknown" type

/-- `%match` has the discriminants, then for each arm `fun`s around `%arm` of the patterns and the result. -/
partial def encodeMatch (bound : Array Expr) (matcher : MatcherApp) (type : Json) : EncodeM Json := do
  let head := mkAppN (.const matcher.matcherName matcher.matcherLevels.toList) matcher.params
  let arms ← forallBoundedTelescope (← inferType head) (1 + matcher.discrs.size + matcher.alts.size) fun xs _ =>
    (xs.extract (1 + matcher.discrs.size)).zip matcher.alts |>.mapM fun (parameter, alternative) => do
      forallTelescope (← inferType parameter) fun fields motive =>
        let arm (bound : Array Expr) : EncodeM Json := do
          let result := alternative.beta (fields ++ matcher.remaining)
          return node "%arm" type (← (motive.getAppArgs.push result).mapM (encode bound))
        let bind (x : Expr) (inner : Array Expr → EncodeM Json) (bound : Array Expr) : EncodeM Json := do
          encodeFunction bound x (← x.fvarId!.getUserName) inner
        (fields.toList.foldr bind arm) bound
  return node s!"%match:{matcher.discrs.size}" type ((← matcher.discrs.mapM (encode bound)) ++ arms)

partial def explicitArguments (e : Expr) : EncodeM (Array Expr) := do
  let arguments := e.getAppArgs
  let { paramInfo, .. } ← getFunInfoNArgs e.getAppFn arguments.size
  return arguments.zipIdx.filterMap fun (argument, index) =>
    if paramInfo[index]?.all (·.isExplicit) then some argument else none

end

def tree (e : Expr) : EncodeM Json := do
  modify fun state => { types := state.types }
  try encode #[] (← instantiateMVars e) catch _ => return node "%unknown" .null

/-- A local with its type, or its statement if it is a hypothesis. -/
def describeLocal (declaration : LocalDecl) : EncodeM Json := do
  let type ← instantiateMVars declaration.type
  let (isHypothesis, isInstance) := (← isProp type, (← isClass? type).isSome)
  -- `DecidableEq α` must not be unfolded, or it could not be stated again.
  let described ←
    if isHypothesis then tree type
    else if isInstance && type.getAppFn.isConst then encodeWith #[] type .null
    else encodeType #[] type
  return json% {
    index: $declaration.index, name: $(declaration.userName.eraseMacroScopes.toString),
    hidden: $(declaration.userName.hasMacroScopes ||
      ((← getLCtx).findFromUserName? declaration.userName).any (·.index != declaration.index)),
    explicit: $declaration.binderInfo.isExplicit, defined: $(declaration.isLet (allowNondep := true)),
    "instance": $isInstance, hypothesis: $isHypothesis,
    type: $described }

def describeLocals (locals : Array Expr) : EncodeM (Array Json) :=
  locals.mapM fun x => do describeLocal (← x.fvarId!.getDecl)

/-- The parameters and right side of a definition. A class method is taken at `Nat`, where it can be run. -/
def describeDefinition (info : ConstantInfo) : EncodeM Json := do
  let describe (parameters : Array Expr) (body : Expr) : EncodeM Json :=
    return json% { parameters: $(← describeLocals parameters), body: $(← tree body) }
  if let some projection ← getProjectionFnInfo? info.name then
    unless projection.fromClass do return json% { field: $projection.i }
    let method ← mkAppOptM info.name ((Array.replicate projection.numParams (some Nat.mkType)).push none)
    let some body ← withTransparency .instances (unfoldDefinition? method) | return .null
    forallTelescopeReducing (← inferType method) fun xs _ => describe xs (body.beta xs)
  else if ← isRecursiveDefinition info.name then
    let some equation ← getUnfoldEqnFor? info.name | return .null
    forallTelescope (← getConstInfo equation).type fun xs equality => do
      forallTelescope (← inferType equality.appArg!) fun ys _ => describe (xs ++ ys) (equality.appArg!.beta ys)
  else if let .defnInfo { value, type, .. } := info then
    forallTelescope type fun xs _ => describe xs (value.beta xs)
  else if let .inductInfo { ctors, numParams, .. } := info then
    let constructors ← ctors.mapM fun name => do
      forallTelescope (← getConstInfo name).type fun xs result =>
        return json% { name: $name.toString, locals: $(← describeLocals xs), parameters: $numParams,
          result: $(← tree result) }
    return json% { constructors: $constructors }
  else if let .ctorInfo { induct, .. } := info then return json% { constructs: $induct.toString }
  else if ← isProp info.type then return json% { statement: $(← tree info.type) }
  else return .null

initialize onHole "terms.definitions" fun request => withLCtx {} #[] do
  let names : Array String ← field request "names"
  toJson <$> names.mapM fun name => do
    try (describeDefinition (← getConstInfo name.toName)).run' {} catch _ => pure Json.null

end Probe.Terms
