import ProbeTruth

/-!
Looks for values on which a closed statement is false.

Values start small and grow for as long as the code stays quick, since compiled code cannot be
interrupted. While a hypothesis fails, the values at hand are varied and not thrown away.
-/

open Lean Meta Probe.Values Probe.Truth

namespace Probe.Testing

structure Hypothesis where
  proposition : Expr
  /-- Whether what follows takes its proof as an argument. -/
  isNeeded : Bool
  deriving Inhabited

/-- A statement taken apart. Each proof in it is a placeholder. -/
structure Plan where
  variables : Array (Expr × Nat) := #[]
  hypotheses : Array Hypothesis := #[]
  /-- What stands for each binder of the statement. -/
  arguments : Array Expr := #[]
  conclusion : Expr := default

abbrev PlanM := StateRefT Domains MetaM

/-! ## Taking a statement apart -/

partial def conjuncts (proposition : Expr) : MetaM (Array Expr) := do
  let proposition ← plain proposition
  if let some (a, b) := proposition.and? then return (← conjuncts a) ++ (← conjuncts b)
  if proposition.isTrue then return #[]
  if let .const name _ := proposition.getAppFn then
    unless name == ``Not || (← isProjectionFn name) || (← isRecursive name) do
      if let some body ← unfolded? proposition then
        let parts ← conjuncts body
        if parts.size != 1 || parts[0]!.isEq then return parts
  return #[proposition]

/-- The statement as a `∀`, if it is one or is defined as one. A negation is left whole. -/
def asBinder? (statement : Expr) : MetaM (Option Expr) := do
  let statement ← plain statement
  if statement.isForall then return statement
  let reduced ← whnfHeadPred statement fun term => pure !(term.isAppOf ``Not || term.isAppOf ``Ne)
  return if reduced.isForall then some reduced else none

mutual

/-- Goes on with a term of this type, made of new variables. -/
partial def withValue (standIn : Expr) (name : Name) (type : Expr) (isNeeded : Bool) (plan : Plan)
    (next : Plan → Expr → PlanM α) : PlanM α := do
  let type := type.cleanupAnnotations.headBeta
  let fresh (type : Expr) (domain : Nat) (wrap : Expr → MetaM Expr) := withLocalDeclD name type fun x => do
    next { plan with variables := plan.variables.push (x, domain) } (← wrap x)
  if ← isProp type then
    let parts := (← conjuncts type).map ({ proposition := ·, isNeeded })
    return ← next { plan with hypotheses := plan.hypotheses ++ parts } (proofOf type)
  if ← isPropFormerType type then
    let test ← forallTelescopeReducing type fun xs _ => mkForallFVars xs (mkConst ``Bool)
    return ← fresh test (← domainOf test) fun f => forallTelescopeReducing type fun xs _ => do
      mkLambdaFVars xs (← mkEq (mkAppN f xs) (mkConst ``true))
  if ← isTypeFormerType type then
    let value ← forallTelescopeReducing type fun xs _ => mkLambdaFVars xs standIn
    unless ← isDefEq (← inferType value) type do throwError "no values of type `{type}` can be made"
    return ← next plan value
  if (← isClass? type).isSome then
    if let some found ← try synthInstance? type catch _ => pure none then return ← next plan found
    unless standIn.isConstOf ``Bool do throwError "there is no instance of `{type}`"
  let domain ← try some <$> domainOf type catch _ => pure none
  let domains := (← get).all
  let varies (domain : Nat) := !(domains[domain]!.shape matches .single ..)
  if let some domain := domain.filter varies then return ← fresh type domain pure
  -- A field that is a proof, as in `Fin n`, becomes a hypothesis about the other fields.
  let reduced ← whnfD type
  if let some (.inductInfo { ctors := [constructor], numIndices := 0, isRec := false, name := family, .. }) :=
      (← getEnv).find? reduced.getAppFn.constName then
    unless (`Std).isPrefixOf family do
      return ← withFields standIn (mkAppN (mkConst constructor reduced.getAppFn.constLevels!) reduced.getAppArgs) plan next
  let some domain := domain | throwError "no values of type `{type}` can be made"
  fresh type domain pure

partial def withFields (standIn built : Expr) (plan : Plan) (next : Plan → Expr → PlanM α) : PlanM α := do
  let .forallE name type _ _ ← whnfD (← inferType built) | next plan built
  withValue standIn name type true plan fun plan field => withFields standIn (mkApp built field) plan next

end

/-- A hypothesis `x = t` says what `x` is. -/
partial def Plan.solved (plan : Plan) : Plan := Id.run do
  for hypothesis in plan.hypotheses, index in [0:plan.hypotheses.size] do
    let some (_, a, b) := hypothesis.proposition.eq? | continue
    for (x, value) in [(a, b), (b, a)] do
      unless plan.variables.any (·.1 == x) && !value.containsFVar x.fvarId! do continue
      let isUsedEarlier := (plan.hypotheses.extract 0 index).any (·.proposition.containsFVar x.fvarId!)
      if isUsedEarlier && (value.find? (·.isConstOf ``lcProof)).isSome then continue
      let put (term : Expr) := term.replaceFVar x value
      return solved {
        variables := plan.variables.filter (·.1 != x), arguments := plan.arguments.map put
        conclusion := put plan.conclusion
        hypotheses := (plan.hypotheses.eraseIdxIfInBounds index).map fun h => { h with proposition := put h.proposition } }
  return plan

/-- `standIn` is put for every type variable. At most `binders` binders are taken off. -/
partial def withPlan (standIn statement : Expr) (binders : Nat) (plan : Plan) (next : Plan → PlanM α) : PlanM α := do
  match binders, ← asBinder? statement with
  | left + 1, some (.forallE name type body _) =>
    withValue standIn name.eraseMacroScopes type body.hasLooseBVars plan fun plan value =>
      withPlan standIn (body.instantiate1 value) left { plan with arguments := plan.arguments.push value } next
  | _, _ => next { plan with conclusion := statement }.solved

/-! ## Compiling it -/

structure Program where
  plan : Plan
  source : Source
  makers : Array Object
  test : Object
  unknown : Array Expr

/-- The numbers and characters in a term and in the definitions of this file that it reaches. -/
partial def literals (term : Expr) : StateRefT (NameSet × Array Int × Array Int) MetaM Unit :=
  term.forEach' fun part => do
    let note (numbers characters : Array Int) := modify fun (seen, n, c) => (seen, n ++ numbers, c ++ characters)
    if part.isAppOf ``lcProof then return false
    if let some letter := (part.app1? ``Char.ofNat).bind (·.rawNatLit?) then note #[] #[letter]; return false
    if let some n := part.int? then note #[n] #[]; return false
    if let .lit (.strVal text) := part then note #[] ((text.toList.take 8).toArray.map (Int.ofNat ·.toNat))
    if let .const name _ := part then
      if ((← getEnv).getModuleIdxFor? name).isNone && !(← get).1.contains name then
        modify fun (seen, rest) => (seen.insert name, rest)
        if let some body ← unfolded? part then literals body
    return true

unsafe def compile (plan : Plan) : PlanM Program := do
  let (test, notes) ← withKit fun operations kit => do
    let whole : CodeM Expr := do
      let mut rest ← code plan.conclusion
      for hypothesis in plan.hypotheses.reverse, left in [0:plan.hypotheses.size] do
        rest ← combine (.hypothesis left hypothesis.isNeeded) (← code hypothesis.proposition) rest
      return rest
    let (body, notes) ← (whole.run { kit }).run {}
    return (← mkLambdaFVars (operations ++ plan.variables.map (·.1)) body, notes)
  let domains ← get
  let all ← (#[test] ++ domains.makers).foldrM (fun part rest => mkAppM ``Prod.mk #[part, rest]) (mkConst ``Unit.unit)
  let compiled ← withOptions (·.setBool `compiler.extract_closed false) <|
    evalExprCore Object all (fun _ => pure ()) (safety := .unsafe) (checkMeta := false)
  let (objects, _) := (Array.range (domains.makers.size + 1)).foldl (init := (#[], compiled)) fun (objects, rest) _ =>
    let (first, rest) := (unbox rest : Object × Object)
    (objects.push first, rest)
  let (_, _, numbers, characters) ← ((#[plan.conclusion] ++ plan.hypotheses.map (·.proposition)).forM literals).run ({}, #[], #[])
  let distinct (values : Array Int) := (values.toList.take 300).eraseDups.toArray
  return {
    plan, test := objects.getD 0 compiled, makers := objects.extract 1, unknown := notes.unknown
    source := { domains := domains.all, numbers := distinct numbers, characters := distinct characters } }

/-! ## Searching -/

structure Search where
  source : Source
  chance : Chance := {}
  /-- For each domain, the values that a quantifier always tries, and whether they are all that there are. -/
  usual : Array (List Object × Bool)
  fuel : IO.Ref Nat
  tried : Nat := 0
  /-- How many of those met every hypothesis. -/
  met : Nat := 0

abbrev SearchM := ReaderT Program (StateRefT Search CoreM)

def make (action : MakeM α) : SearchM α := modifyGet fun search =>
  let (result, chance) := (action.run search.source).run search.chance
  (result, { search with chance })

@[noinline] unsafe def callAll (function : Object) (arguments : Array Object) : IO Nat :=
  IO.lazyPure fun _ => unbox (arguments.foldl call function)

unsafe def runOn (values : Array Value) (rehearsing := false) : SearchM Nat := do
  let { plan, makers, test, .. } ← read
  let { source, usual, fuel, .. } ← get
  let object := toObject source.domains makers
  fuel.set (if values.isEmpty then 20000 else 1500)
  let near := Thunk.mk fun _ =>
    ((values.flatMap (·.numbers) ++ source.numbers).toList.flatMap fun n => [n, n + 1]).eraseDups.filter
      fun n => 12 < n.natAbs && n.natAbs ≤ source.reach
  let sampler : Sampler := { fuel, rehearsing, values := fun domain =>
    let (always, isAll) := usual.getD domain ([], false)
    if isAll then (always, true) else
    let atHand := (plan.variables.zip values).toList.filterMap fun ((_, kind), value) =>
      if kind == domain then some value else none
    let numbers := match source.domains[domain]!.shape with
      | .number low _ _ => (near.get.filter fun n => low.all (· ≤ n)).map Value.number
      | _ => atHand
    (always ++ numbers.map (object domain), false) }
  callAll test (operations sampler ++ (plan.variables.zip values).map fun ((_, domain), value) => object domain value)

unsafe def start (program : Program) : IO Search := do
  let source := program.source
  let usual := (Array.range source.domains.size).map fun domain =>
    let (values, isAll) := match everyValue? source.domains domain, source.domains[domain]!.shape with
      | some all, _ => (all.toList, true)
      | _, .number low .. =>
        ((List.range 13).flatMap (fun (n : Nat) => if n == 0 || low == some 0 then [.number n] else [.number n, .number (-n)]), false)
      | _, _ =>
        let some' := (List.range 30).mapM (fun step => random domain (step / 8 + 1)) |>.run source |>.run' {}
        ((least source.domains domain :: some'.run).eraseDups, false)
    (Thunk.mk fun _ => values.map (toObject source.domains program.makers domain), isAll)
  return { source, usual := usual.map fun (values, isAll) => (values.get, isAll), fuel := ← IO.mkRef 0 }

/-- A value as large as the source allows. -/
partial def large (index : Nat) (isInner := false) : MakeM Value := do
  let source ← read
  match source.domains[index]!.shape with
  | .number low high _ => clamp low high (source.reach - (← below 2))
  | .sequence _ item =>
    return .list (← (Array.range (if isInner then 2 else source.length)).mapM fun _ => large item true)
  | .data constructors =>
    let (_, _, kinds) := constructors.back!
    if isInner && kinds.any (· ≤ index) then random index 2
    else return .node (constructors.size - 1) (← kinds.mapM (large · true))
  | _ => random index 2

def nextReach (reach : Nat) : Nat := reach + max 1 ((reach - 24) / 4)

/-- What a run gives, and whether it was quick. -/
unsafe def timed (values : Array Value) (rehearsing := false) : SearchM (Nat × Bool) := do
  let began ← IO.monoNanosNow
  let truth ← runOn values rehearsing
  return (truth, (← IO.monoNanosNow) - began < 4000000)

/--
Raises the limits on numbers and lengths step by step, until a run is slow or nothing larger is wanted.
A run that a hypothesis cuts short shows nothing, so the limits that only such runs back are returned, and not set.
-/
unsafe def grow : SearchM Source := do
  let { plan, source := { numbers, domains, .. }, .. } ← read
  let raise (isWanted : Source → Bool) (step : Source → Source) : SearchM Source := do
    let mut (shown, hoped) := ((← get).source, (← get).source)
    while isWanted hoped do
      modify ({ · with source := step hoped })
      let values ← make (plan.variables.mapM (large ·.2))
      -- A second try is in case another process had the core.
      let (truth, isQuick) ← timed values (rehearsing := true)
      unless ← pure isQuick <||> (·.2) <$> timed values (rehearsing := true) do break
      hoped := step hoped
      if truth < unmet then shown := hoped
    modify ({ · with source := shown })
    return hoped
  let bounds := domains.filterMap fun domain => if let .number _ high _ := domain.shape then high else none
  let largest := (numbers ++ bounds).foldl (max · ·.natAbs) 100
  let longest := (numbers.filter (·.natAbs < 40)).foldl (max · <| ·.natAbs + 2) 8
  let hasLists := domains.any (·.shape matches .sequence ..)
  let lengths ← raise (hasLists && ·.length < longest) fun source => { source with length := source.length + 1 }
  let sizes ← raise (·.reach < 3 * largest) fun source => { source with reach := nextReach source.reach }
  return { sizes with length := lengths.length }

partial def longestList : Value → Nat
  | .list items => items.foldl (max · <| longestList ·) items.size
  | .node _ fields => fields.foldl (max · <| longestList ·) 0
  | _ => 0

/-- A valid input that ran quickly lets the next ones be a little larger, up to the ceiling. -/
def widen (ceiling : Source) (values : Array Value) (source : Source) : Source :=
  if ceiling.reach ≤ source.reach && ceiling.length ≤ source.length then source else
  let largest := (values.flatMap (·.numbers)).foldl (max · ·.natAbs) 0
  let longest := values.foldl (max · <| longestList ·) 0
  { source with
    reach := max source.reach (min ceiling.reach (nextReach largest + 3))
    length := max source.length (min ceiling.length (longest + 2)) }

partial def shorten : Value → Nat → Value
  | .list items, place => .list (items.eraseIdxIfInBounds place)
  | value, _ => value

partial def lower : Value → Value
  | .number n => .number (n - n.sign)
  | .list items => .list (items.map lower)
  | value => value

unsafe def minimise (values : Array Value) (truth : Nat) (rounds := 120) : SearchM (Array Value) := do
  let { plan, source, .. } ← read
  let alone := plan.variables.zipIdx.flatMap fun ((_, domain), place) =>
    (shrink source.domains domain values[place]!).map (values.set! place)
  -- Hypotheses can tie variables together, so that none can shrink alone.
  let hasText := source.domains.any (·.shape matches .character)
  let together := (Array.range 8).map (fun place => values.map (shorten · place)) ++
    if hasText then #[] else #[values.map lower]
  checkSystem "shrink"
  match rounds, ← (alone ++ together.filter (· != values)).findM? (fun smaller => return (← runOn smaller) ≤ truth) with
  | left + 1, some smaller => minimise smaller truth left
  | _, _ => return values

def fresh (kinds : Array Nat) (size : Nat) : MakeM (Array Value) := do
  modify ({ · with recent := #[] })
  kinds.mapM fun kind => do
    let value ← random kind size
    if kinds.size > 1 then modify fun chance => { chance with recent := chance.recent ++ value.numbers }
    return value

/-- Varies one of the values, which is usually one of the `suspects`. -/
def varied (kinds suspects : Array Nat) (size : Nat) (values : Array Value) : MakeM (Array Value) := do
  let place ← if suspects.isEmpty || (← below 6) == 0 then below kinds.size else pick suspects
  modify ({ · with recent := values.flatMap (·.numbers) })
  if (← below 12) == 0 then
    return values.set! place values[← pick ((Array.range kinds.size).filter (kinds[·]! == kinds[place]!))]!
  return values.set! place (← vary kinds[place]! size values[place]!)

/-- Values for the plan's variables, and whether the statement is surely false on them. -/
unsafe def search (effort : Nat) : SearchM (Option (Array Value × Bool)) := do
  let { plan, source, .. } ← read
  let kinds := plan.variables.map (·.2)
  let concerned := plan.hypotheses.reverse.map fun hypothesis =>
    (Array.range kinds.size).filter fun place => hypothesis.proposition.containsFVar plan.variables[place]!.1.fvarId!
  let (began, beganAt) := (← IO.getNumHeartbeats, ← IO.monoMsNow)
  -- The values that are being repaired, what a run gives for them, and how many more tries they get.
  let mut (held, heldAt, patience) := (#[], 0, 0)
  let mut ceiling := source
  let mut valid : Array (Array Value) := #[]
  let mut guess : Option (Array Value × Nat) := none
  for round in [0:if kinds.isEmpty then 1 else 40 * effort] do
    checkSystem "search"
    let isSpent := (← IO.getNumHeartbeats) - began > 40000 * effort || (← IO.monoMsNow) - beganAt > 40 * effort
    if round > 60 && isSpent || valid.size ≥ 8 * effort || guess.any (·.2 + 80 < round) then break
    if round == 30 then ceiling ← grow
    -- With nothing valid among small values, large ones are worth the risk.
    if round == 100 && valid.isEmpty then modify ({ · with source := ceiling })
    let size := if round < 30 then round / 10 + 1 else round % 8 + 1
    let mut values ← make do
      if round == 0 then return kinds.map (least source.domains ·)
      if patience > 0 then return ← varied kinds concerned[heldAt - unmet]! size held
      -- The rarer valid inputs are, the more it pays to stay near those that we have.
      if !valid.isEmpty && (← below round) ≥ valid.size then return ← varied kinds #[] size (← pick valid)
      fresh kinds size
    let mut (truth, isQuick) ← timed values
    if truth < unmet && isQuick then modify fun search => { search with source := widen ceiling values search.source }
    -- The least input that meets hard hypotheses is at their edge, where claims fail.
    if 1 < truth && truth < unmet && 4 * valid.size < round && valid.size < 3 then
      valid := valid.push values
      values ← minimise values 3 (rounds := 30)
      truth ← runOn values
    if truth == 0 then return some (← minimise values 0, true)
    if truth == 1 && guess.isNone then guess := some (values, round)
    if truth < unmet then (valid, patience) := (valid.push values, 0)
    else if patience == 0 then (held, heldAt, patience) := (values, truth, if valid.isEmpty || round % 3 == 0 then 12 else 0)
    else if truth < heldAt then (held, heldAt, patience) := (values, truth, 30)
    else (held, patience) := (if truth == heldAt then values else held, patience - 1)
    modify ({ · with tried := round + 1, met := valid.size })
  guess.mapM fun (values, _) => return (← minimise values 1 (rounds := 30), false)

structure Witness where
  /-- A closed term for each binder that was taken off, with placeholders for proofs. -/
  arguments : Array Expr
  isSure : Bool

structure Outcome where
  witness : Option Witness
  tried : Nat
  met : Nat
  unknown : Array String

/-- `true = true` is what a variable for a proposition becomes. -/
def tidy (term : Expr) : MetaM Expr := do
  let term ← Core.betaReduce term
  let some (_, a, b) := term.eq? | return term
  return if b.isConstOf ``true && a.isConst then mkConst (if a == b then ``True else ``False) else term

unsafe def testUnsafely (statement : Expr) (effort binders : Nat) : MetaM Outcome := do
  let withStandIn (standIn : Name) : MetaM Outcome := StateRefT'.run' (s := ({} : Domains)) <|
    withPlan (mkConst standIn) statement binders {} fun plan => do
      let program ← compile plan
      -- An index out of bounds prints a message and carries on.
      let (_, found, { tried, met, .. }) ← IO.FS.withIsolatedStreams do
        (((search effort).run program).run (← start program) : CoreM _)
      let witness ← found.mapM fun (values, isSure) => do
        let terms ← (plan.variables.zip values).mapM fun ((_, domain), value) => toTerm program.source.domains domain value
        let arguments ← plan.arguments.mapM fun argument => do
          let closed ← tidy (argument.replaceFVars (plan.variables.map (·.1)) terms)
          if argument.isFVar || closed.isAppOf ``lcProof then pure closed else return (← evaluate? closed).getD closed
        return ({ arguments, isSure } : Witness)
      return { witness, tried, met, unknown := ← program.unknown.mapM fun part => return toString (← ppExpr part) }
  try withStandIn ``Nat catch error =>
    unless ((← error.toMessageData.toString).splitOn "no instance").length > 1 do throw error
    try withStandIn ``Int catch _ => try withStandIn ``Bool catch _ => throw error

/-- `effort` 100 takes about a fifth of a second. The caller sees to it that the statement is safe to run. -/
def test (statement : Expr) (effort : Nat) (binders := 1000) : MetaM Outcome :=
  unsafe testUnsafely statement effort binders

def estimate (proposition : Expr) : MetaM Truth := unsafe StateRefT'.run' (s := ({} : Domains)) do
  let program ← compile { conclusion := proposition }
  let program := { program with source := { program.source with reach := 2000 } }
  let (_, truth) ← IO.FS.withIsolatedStreams do (((runOn #[]).run program).run' (← start program) : CoreM _)
  return truth

end Probe.Testing
