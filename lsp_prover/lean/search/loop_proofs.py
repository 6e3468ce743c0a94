"""Proves a goal about a loop from an inferred invariant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from lsp_prover.lean.search import statements
from lsp_prover.lean.search.context import Attempt, Move, Scope, Search
from lsp_prover.lean.search.goals import Goal, Session, View
from lsp_prover.lean.search.invariants import Invariant, invariants
from lsp_prover.lean.search.loops import LIBRARY_LOOPS, Form, Loop, is_loop, loop_of
from lsp_prover.lean.search.proofs import Helper, Tactic, filled
from lsp_prover.lean.search.schedule import Pause, first
from lsp_prover.lean.search.structure import BRANCHES, reached
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.definitions import Local, loosened
from lsp_prover.lean.search.terms.tree import Term

_MOST_INVARIANTS = 4
# These bring every loop of the library to a list, and take the `do` block around it apart.
_LOWERING = {
    "Array.foldl": ("← Array.foldl_toList",),
    "String.foldl": ("String.foldl_eq_foldl_toList",),
    "ForIn.forIn": (
        "← Array.forIn_toList", "Std.Legacy.Range.forIn_eq_forIn_range'", "Std.Legacy.Range.size",
        "String.forIn_eq_forIn_toList", "Nat.add_sub_cancel", "Nat.div_one", "Nat.sub_zero",
        "Id.run_bind", "Id.run_pure",
    ),
}  # fmt: skip

_FOLD = Helper(
    "foldl_invariant",
    (
        "{α β : Type _}", "{f : β → α → β}", "{xs : List α}", "{init result : β}", "(inv : Nat → β → Prop)",
        "(h : xs.foldl f init = result)", "(start : inv 0 init)",
        "(step : ∀ i (_ : i < xs.length) b, inv i b → inv (i + 1) (f b xs[i]))",
    ),
    "inv xs.length result",
    "simpa [h] using Array.foldl_induction (as := xs.toArray) inv start fun i b => step i i.2 b",
)  # fmt: skip
_FOR = Helper(
    "forIn_invariant",
    (
        "{α β : Type _}", "{f : α → β → Id (ForInStep β)}", "{xs : List α}", "{init result : β}",
        "(inv : Nat → β → Prop)", "(h : (forIn xs init f).run = result)", "(start : inv 0 init)",
        "(step : ∀ i (_ : i < xs.length) b c, inv i b → (f xs[i] b).run = .yield c → inv (i + 1) c)",
    ),
    "inv xs.length result ∨ ∃ (i : Nat) (_ : i < xs.length), ∃ b, inv i b ∧ (f xs[i] b).run = .done result",
    """induction xs generalizing init inv with
| nil => simp_all
| cons x xs ih =>
  cases hx : (f x init).run with
  | done b => exact .inr ⟨0, by simp, init, start, by simp_all⟩
  | yield b =>
    have := ih (fun i => inv (i + 1)) (by simpa [hx] using h) (step 0 (by simp) _ b start hx)
      fun i hi => step (i + 1) (by simpa)
    exact this.imp id fun ⟨i, hi, h⟩ => ⟨i + 1, by simpa, h⟩""",
)  # fmt: skip
_WHILE = Helper(
    "while_invariant",
    (
        "{β : Type _}", "{f : Unit → β → Id (ForInStep β)}", "{init result : β}", "(inv : β → Prop)",
        "(measure : β → Nat)", "(h : (forIn Lean.Loop.mk init f).run = result)", "(start : inv init)",
        "(step : ∀ b c, inv b → (f () b).run = .yield c → inv c ∧ measure c < measure b)",
    ),
    "∃ b, inv b ∧ (f () b).run = .done result",
    """induction hn : measure init using Nat.strongRecOn generalizing init with
| _ n ih =>
  change (Lean.Loop.forIn _ init f).run = result at h
  rw [Lean.Loop.forIn_eq_of_monadTail] at h
  cases hx : (f () init).run with
  | done b => exact ⟨init, start, by simp_all⟩
  | yield b =>
    have ⟨hb, less⟩ := step init b start hx
    exact ih _ (hn ▸ less) (by rw [Id.run_bind, hx] at h; exact h) hb rfl""",
)  # fmt: skip


def route(search: Search, goal: Goal, view: View, scope: Scope) -> Attempt | None:
    """Brings a loop into view and out of any branch, leaving the specification folded, and then infers."""
    session, target = search.session, view.target
    is_assumed = any(tree.premises_of(each.type)[1] == target for each in view.hypotheses)
    if "loops" in scope.spent or is_assumed:
        return None
    calls = [
        each
        for each in tree.subterms(target)
        if is_loop(session, view, each) and each.head not in scope.opaque
    ]
    inner = [
        each for each in calls if not any(other != each and tree.contains(each, other) for other in calls)
    ]
    calls = [
        each for each in calls if not any(other != each and tree.contains(other, each) for other in calls)
    ]
    wrappers = _wrappers(session, view, scope)
    lowering = [] if "lowering" in scope.spent else _lowering(session, target, wrappers)
    if wrappers or lowering:
        tactic = Tactic("simp only", (*session.spell(wrappers), *lowering))
        return search.follow(
            goal, scope, Move(tactic, 1, "", replace(scope.without("lowering"), novelty=0.1))
        )
    if calls and _is_in_branch(target, calls[0]):
        return search.follow(goal, scope, Move(Tactic("split"), 1, "", replace(scope, novelty=1)))
    if calls and (
        move := _summary(session, view, scope, inner[0], [each for each in calls if each != inner[0]])
    ):
        return search.follow(goal, scope, move)
    if not calls:
        return None
    direct = _by_invariant(search, goal, view, scope, calls[0])
    if move := _abstraction(session, view, scope, calls[0]):
        return first([(1, search.follow(goal, scope, move)), (0.05, direct)])
    return direct


def _abstraction(session: Session, view: View, scope: Scope, call: Term) -> Move | None:
    """A loop over a computed list seldom cares how it was computed."""
    computed = [each for each in call.args if each.has_type("List", "Array") and each.size > 4]
    if call.head not in view.own or not computed or computed[0].head in ("List.cons", "Array.replicate"):
        return None
    properties = [name for name in view.of_kind("definition", "reducible") if name == view.target.head]
    lines = [str(Tactic("simp only", session.spell(properties)))] if properties else []
    lines.append(f"generalize {session.show(computed[0])} = {tree.fresh_name('xs', view.names)}")
    return Move(Tactic("\n".join(lines)), 1, "", scope, is_risky=True)


def _summary(session: Session, view: View, scope: Scope, call: Term, others: Sequence[Term]) -> Move | None:
    """Of several loops, proves what the goal says of one alone, and then forgets where its result is from."""
    parts = tree.conjuncts(session.unfolded(view, view.target))
    alone = [each for each in parts if tree.contains(each, call) and not tree.contains(each, *others)]
    if not (others and alone):
        return None
    name, value = (tree.fresh_name(each, view.names) for each in ("hinner", "inner"))
    statement = filled(f"have {name} : {session.show(tree.conjunction(alone))} := ?_", "    ")
    tactic = f"{statement}\ngeneralize {session.show(call)} = {value} at {name} ⊢"
    return Move(Tactic(tactic), 1, "", replace(scope, novelty=0.1))


def _by_invariant(search: Search, goal: Goal, view: View, scope: Scope, call: Term) -> Attempt:
    session = search.session
    yield from session.learn([*view.formulas, *view.variables])
    yield Pause(100)
    if (loop := loop_of(session, view, call)) is None:
        return None
    context = statements.needed_for([view.target], view.locals)
    hypotheses = [loosened(session.unfolded(view, each.type)) for each in context if each.is_hypothesis]
    inputs = [each.term for each in context if each.is_value]
    marker = tree.variable("%call", call.type)
    target = loosened(session.unfolded(view, tree.replaced(view.target, {call: marker})))
    found = invariants(
        session.evaluator, loop, tree.replaced(target, {marker: call}), inputs, hypotheses,
        {*view.names, *session.spellings.values()},
    )  # fmt: skip
    kind = f"an invariant for `{session.spell([call.head])[0]}`"
    search.routes[kind] = "no guess passed the tests"

    def attempts(remaining: Iterator[Invariant]) -> Attempt:
        if (invariant := next(remaining, None)) is None:
            return None
        search.routes[kind] = (
            f"`{session.show(tree.conjunction(invariant.clauses))}` passed the tests, but was not proved"
        )
        if loop.form is Form.FUNCTION:
            attempt = _by_lemma(search, goal, view, scope, loop, invariant, context)
        else:
            attempt = _by_rule(search, goal, view, scope, loop, invariant)
        return (yield from first([(1, attempt), (0.15, later(remaining))]))

    def later(remaining: Iterator[Invariant]) -> Attempt:
        yield Pause(300)
        return (yield from attempts(remaining))

    return (yield from attempts(islice(found, _MOST_INVARIANTS)))


def _by_lemma(
    search: Search,
    goal: Goal,
    view: View,
    scope: Scope,
    loop: Loop,
    invariant: Invariant,
    context: Sequence[Local],
) -> Attempt:
    """From any state that meets the invariant, the function's result meets the goal."""
    session = search.session
    assert loop.resumed is not None
    state, values, clauses = list(loop.state), list(loop.start), list(invariant.clauses)
    generalizing = ""
    if invariant.done:
        rest, done = invariant.done
        whole = loop.start[loop.state.index(rest)]
        state, values = [*state, done], [*values, Term("List.nil", done.type)]
        clauses.insert(0, tree.claim("Eq", whole, tree.operation("HAppend.hAppend", done, rest)))
        generalizing = f" generalizing {done.data}"
    taken = {*view.names, *(each.data for each in state)}
    # Lean warns of a hypothesis that turns out not to be needed, unless its name starts like this.
    cited = {each.data for each in tree.variables(view.target, *(each.type for each in context))}
    quiet = [
        replace(each, name=f"_{each.name}") if each.is_hypothesis and each.name not in cited else each
        for each in context
    ]
    binders = [*quiet, *(Local(each.data, each.type or tree.NAT) for each in state)]
    binders += statements.hypotheses(clauses, taken)
    conclusion = session.show(tree.replaced(view.target, {loop.call: loop.resumed}))
    name = statements.name_about(session, loop.call.head, "spec")
    stated = yield from search.lemma(
        goal, name, statements.binders(session, binders), len(binders), conclusion
    )
    if stated is None:
        return None
    helper, lemma_goal = stated
    spent = frozenset({"conjectures", "unfolded"})
    inner = Scope(
        scope.facts,
        0,
        spent,
        may_lean=scope.may_lean,
        opaque=scope.opaque | {loop.call.head},
        is_in_loop=True,
    )
    induction = Tactic(f"fun_induction {statements.written_out(session, loop.resumed)}{generalizing}")
    if (proof := (yield from search.follow(lemma_goal, inner, Move(induction, 1, "", inner)))) is None:
        return None
    helper = replace(helper, proof=proof)
    given = [each.term for each in context if each.is_explicit and each.type.head != "%Type"]
    use = " ".join(["apply", helper.name, *(session.show(each, argument=True) for each in (*given, *values))])
    if (assumed := (yield from search.assume(goal, [helper]))) is None:
        return None
    return (
        yield from search.follow(
            assumed, scope, Move(Tactic(use), 1, "", replace(scope, novelty=1)), [helper]
        )
    )


def _by_rule(
    search: Search, goal: Goal, view: View, scope: Scope, loop: Loop, invariant: Invariant
) -> Attempt:
    """One lemma for every loop of the form takes the invariant, so the body is never printed."""
    session = search.session
    rule = {Form.FOLD: _FOLD, Form.FOR: _FOR, Form.WHILE: _WHILE}[loop.form]
    if search.premises.has(rule.name):
        helpers = []
    else:
        helpers = [rule := replace(rule, name=search.name_for(rule.name, rule.statement))]
    if (assumed := (yield from search.assume(goal, helpers))) is None:
        return None

    def at_state(body: Term) -> str:
        names = (each.data if tree.contains(body, each) else "_" for each in loop.state)
        return f"(fun {' '.join(names)} => {session.show(body)})"

    over = session.show(loop.sequence, argument=True) if loop.sequence else "Lean.Loop.mk"
    pattern = f"Id.run (forIn {over} _ _)"
    if loop.form is Form.FOLD:
        pattern = f"(List.foldl _ _ {over} : {session.show(loop.call.type or tree.NAT)})"
    result, equation, known = (tree.fresh_name(name, view.names) for name in ("result", "hresult", "hinv"))
    functions = [tree.conjunction(invariant.clauses), *filter(None, [invariant.measure])]
    lines = [
        f"generalize {equation} : {pattern} = {result}",
        f"have {known} := {rule.name} {' '.join(map(at_state, functions))} {equation} ?_ ?_",
        f"all_goals clear {equation}",
    ]
    after = replace(
        scope, novelty=1, inductions=0, spent=scope.spent - {"simp"} | {"conjectures"}, is_in_loop=True
    )
    return (yield from search.follow(assumed, scope, Move(Tactic("\n".join(lines)), 1, "", after), helpers))


def _wrappers(session: Session, view: View, scope: Scope) -> list[str]:
    """The plain definitions that lie between the goal and a loop, but for those that state a property."""
    leading: list[str] = []
    for name in view.of_kind("definition", "reducible"):
        function = session.definitions[name].function if name in session.definitions else None
        if function and function.body.type != tree.PROP and name not in scope.opaque:
            parts = (part for part in tree.walk(function.body) if part.head not in scope.opaque)
            if any(part.head in leading or is_loop(session, view, part) for part in parts):
                leading.append(name)
    return reached(session, view, leading, [view.target])


def _lowering(session: Session, target: Term, wrappers: Sequence[str]) -> list[str]:
    bodies = [function.body for name in wrappers if (function := session.definitions[name].function)]
    present = tree.heads(target, *bodies)
    return [lemma for head in LIBRARY_LOOPS if head in present for lemma in _LOWERING.get(head, ())]


def _is_in_branch(target: Term, call: Term) -> bool:
    branches = (each for each in tree.subterms(target) if each.head in BRANCHES)
    return any(
        tree.contains(part, call)
        for each in branches
        for part in each.args[int(each.data or 1) :]
        if not tree.contains(each.args[0], call)
    )
