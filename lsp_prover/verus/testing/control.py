"""Compiles blocks, branches and loops, and the assertions and invariants within them."""

from collections.abc import Callable
from dataclasses import replace

from lsp_prover.verus import syntax as s
from lsp_prover.verus.report import Kind
from lsp_prover.verus.testing.data import assigned_names, compile_pattern
from lsp_prover.verus.testing.machine import (
    UNKNOWN,
    Code,
    Compiled,
    Discarded,
    Env,
    Scope,
    Violation,
    compile_node,
    truth,
)
from lsp_prover.verus.testing.types import Type, unify
from lsp_prover.verus.testing.values import UNIT, UNSURE, Closure, Unsure, Value

GHOST_BLOCKS = ("proof", "proof!", "proof_decl!")
INVARIANTS = ("invariant", "invariant_except_break")


class Jumped(Exception):
    def __init__(self, jump: s.Jump, value: Value) -> None:
        self.jump, self.value = jump, value


def compile_step(
    kind: Kind, node: s.Expression, claim: s.Expression, scope: Scope
) -> Callable[[Env], bool | None]:
    """Tests a claim of the proof, in the function under test only. A false one does not end the run."""
    here, machine = scope.child(is_ghost=True), scope.machine
    code = compile_node(claim, here.child())[0]

    def test(env: Env) -> bool | None:
        holds = truth(code, env) if machine.depth == 1 else None
        if holds is False:
            machine.watcher.violate(Violation(kind, node, claim, here.state(env), is_step=True))
        return holds

    return test


def whole_claim(node: s.AssertForall) -> s.Expression:
    body = s.Binary("==>", node.premise, node.claim) if node.premise else node.claim
    return s.Quantifier("forall", node.parameters, body, node.attributes, span=node.claim.span)


@compile_node.register
def _assert(node: s.Assert | s.AssertForall, scope: Scope) -> Compiled:
    claim = node.claim if isinstance(node, s.Assert) else whole_claim(node)
    is_plain = isinstance(node, s.Assert) and node.body and not node.prover
    proof = _proof(node.body if is_plain and node.body else s.Block(), scope)
    test = compile_step(Kind.ASSERTION, node, claim, scope)
    return lambda env: (proof(env), test(env), UNIT)[-1], Type()


@compile_node.register
def _assume(node: s.Assume, scope: Scope) -> Compiled:
    if node.claim == s.Literal("false"):
        return lambda env: UNIT, Type()
    test = compile_step(Kind.ASSERTION, node, node.claim, scope)

    def assume(env: Env) -> Value:
        if test(env) is False:
            raise Discarded
        return UNIT

    return assume, Type()


@compile_node.register
def _block(node: s.Block, scope: Scope) -> Compiled:
    if node.kind in GHOST_BLOCKS:
        return _proof(replace(node, kind=""), scope, declares=node.kind == "proof_decl!"), Type()
    return UNKNOWN if node.kind else _statements(node, scope.child())


def _statements(block: s.Block, scope: Scope) -> Compiled:
    compiled = [_statement(each, scope) for each in block.statements]
    last, type_ = compiled.pop() if block.tail else (lambda env: UNIT, Type())
    if not compiled:
        return last, type_
    codes = [code for code, _ in compiled]

    def run(env: Env) -> Value:
        for code in codes:
            code(env)
        return last(env)

    return run, type_


def _statement(statement: s.Statement, scope: Scope) -> Compiled:
    if isinstance(statement, s.Let):
        return _let(statement, scope), Type()
    if isinstance(statement, s.Do):
        if scope.is_ghost and statement.semicolon:
            return _proof(statement.expression, scope), Type()
        return compile_node(
            statement.expression, scope.child() if isinstance(statement.expression, s.Matches) else scope
        )
    # An item within a body could give a name another meaning.
    return (lambda env: UNIT, Type()) if "broadcast" in getattr(statement, "modifiers", ()) else UNKNOWN


def _proof(node: s.Expression, scope: Scope, *, declares: bool = False) -> Code:
    """Ghost code that cannot be followed is skipped, and what it might have changed is forgotten."""
    inner = scope.child(is_ghost=True)
    code = (
        _statements(node, inner) if isinstance(node, s.Block) and not node.kind else compile_node(node, inner)
    )[0]
    if declares:
        scope.variables = inner.variables
    targets = s.Tuple(tuple(replace(each, value=s.Tuple()) for each in s.find(node, s.Assign)))
    changed = [scope.variables[name][0] for name in assigned_names(targets) if name in scope.variables]

    def run(env: Env) -> Value:
        try:
            code(env)
        except UNSURE:
            for slot in changed:
                env.pop(slot, None)
        return UNIT

    return run


def _let(let: s.Let, scope: Scope) -> Code:
    if any(each.name == "cfg" for each in let.attributes):
        return UNKNOWN[0]
    value, type_ = (
        compile_node(let.value, scope.child(is_ghost=bool(let.mode))) if let.value else (None, Type())
    )
    declared = scope.type(let.type)
    type_ = unify(declared, type_)
    scope.machine.let_types[let.span.start] = declared
    otherwise = compile_node(let.otherwise, scope)[0] if let.otherwise else UNKNOWN[0]
    bind = compile_pattern(let.pattern, declared if let.type else type_, scope)
    slots = [scope.variables[name][0] for name in s.bound_names(let.pattern)]
    is_ghost = scope.is_ghost or bool(let.mode)

    def run(env: Env) -> None:
        for slot in slots:
            env.pop(slot, None)
        try:
            if value and not bind(env, value(env)):
                otherwise(env)
        except UNSURE:
            if not is_ghost:
                raise

    return run


@compile_node.register
def _if(node: s.If, scope: Scope) -> Compiled:
    inner = scope.child()
    condition = compile_node(node.condition, inner)[0]
    then, type_ = compile_node(node.then, inner)
    otherwise, other_type = compile_node(node.otherwise or s.Block(), scope)
    unify(type_, other_type)
    return lambda env: then(env) if condition(env) else otherwise(env), type_


@compile_node.register
def _match(node: s.Match, scope: Scope) -> Compiled:
    subject, subject_type = compile_node(node.subject, scope)
    arms, type_ = [], Type()
    for arm in node.arms:
        inner = scope.child()
        bind = compile_pattern(arm.pattern, subject_type, inner)
        guard = compile_node(arm.guard or s.Literal("true"), inner)[0]
        body, body_type = compile_node(arm.body, inner)
        unify(type_, body_type)
        arms.append((bind, guard, body))

    def run(env: Env) -> Value:
        value = subject(env)
        for bind, guard, body in arms:
            if bind(env, value) and guard(env):
                return body(env)
        raise Unsure

    return run, type_


@compile_node.register
def _loop(node: s.Loop, scope: Scope) -> Compiled:
    if node.kind == "for":
        return UNKNOWN
    here, inner, machine = scope.child(), scope.child(), scope.machine
    invariants = [
        [compile_step(kind, each, each, here) for each in s.clause_expressions(node, *INVARIANTS)]
        for kind in (Kind.INVARIANT_ON_ENTRY, Kind.INVARIANT_NOT_KEPT)
    ]
    condition = compile_node(node.subject or s.Literal("true"), inner)[0]
    body = compile_node(node.body, inner)[0]

    def run(env: Env) -> Value:
        tests = invariants[0]
        while True:
            machine.tick()
            machine.watcher.head(node, here, env)
            for test in tests:
                test(env)
            tests = invariants[1]
            if not condition(env):
                return UNIT
            machine.watcher.iterate()
            try:
                body(env)
            except Jumped as jumped:
                if jumped.jump.kind == "return" or jumped.jump.label not in ("", node.label.rstrip(":")):
                    raise
                if jumped.jump.kind == "break":
                    return jumped.value

    return run, Type()


@compile_node.register
def _jump(node: s.Jump, scope: Scope) -> Compiled:
    value, type_ = compile_node(node.value or s.Tuple(), scope)
    if node.kind == "return" and node.value:
        unify(scope.result, type_)

    def jump(env: Env) -> Value:
        raise Jumped(node, value(env))

    return jump, Type()


@compile_node.register
def _closure(node: s.Closure, scope: Scope) -> Compiled:
    if not scope.is_ghost:
        return UNKNOWN
    inner = scope.child()
    binders = [
        compile_pattern(each.pattern, scope.type(each.type), inner)
        for each in node.parameters
        if each.pattern
    ]
    body = compile_node(node.body, inner)[0]

    def close(env: Env) -> Closure:
        captured = dict(env)

        def call(*arguments: Value) -> Value:
            scope.machine.tick()
            own = dict(captured)
            for bind, argument in zip(binders, arguments, strict=True):
                bind(own, argument)
            return body(own)

        return Closure(call)

    return close, Type()
