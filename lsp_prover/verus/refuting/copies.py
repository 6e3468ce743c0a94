"""Copies of the functions in a trace, each with a contract and invariants that tell only of that run.

The code of a copy is the original's. Its `requires` pins the arguments and its `ensures` gives the outcome.
Each loop's invariant lists the states at its head, counted by a ghost `step_`, which also shows that it ends.
So Verus checks the whole run, and relies on no contract or invariant of the user's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from lsp_prover.verus import syntax as s
from lsp_prover.verus.refuting.literals import pins
from lsp_prover.verus.refuting.trace import HERE, Activation, Trace
from lsp_prover.verus.report import Kind
from lsp_prover.verus.testing.calls import routine_of, stand_in
from lsp_prover.verus.testing.control import GHOST_BLOCKS
from lsp_prover.verus.testing.machine import State, Violation
from lsp_prover.verus.testing.program import RESULT, Definition
from lsp_prover.verus.testing.trials import Subject
from lsp_prover.verus.testing.types import bounds

SUFFIX = "_on_witness"
_NOTHING = s.Block()


@dataclass(frozen=True)
class Run:
    subject: Subject
    trace: Trace
    violation: Violation
    facts: Sequence[str]
    """Statements of ghost code for the start of each copy."""
    hints: Sequence[str]
    """The same, for just before the claim that fails."""


def copy_of(definition: Definition, run: Run) -> str:
    """A method's comes in an impl of its own."""
    activations = run.trace.activations
    cases = {
        tuple(each.arguments): (number, each)
        for number, each in reversed(list(enumerate(activations)))
        if each.definition is definition
    }
    copier = _Copier(definition, run, dict(sorted(cases.values(), key=lambda pair: pair[0])))
    text, owner = copier.function(), definition.declared.owner
    if owner and owner.type:
        text = f"impl{_lifetimes(owner.generics)} {owner.type.text} {{ {text} }}"
    return with_names(text, dict.fromkeys(definition.type_parameters, stand_in(definition)))


def with_names(text: str, names: dict[str, str]) -> str:
    tokens, pieces, done = s.tokenize(text), [], 0
    for token, start, end in zip(tokens.texts, tokens.starts, tokens.ends, strict=True):
        if token in names:
            pieces += [text[done:start], names[token]]
            done = end
    return "".join([*pieces, text[done:]])


def as_specification(code: s.Expression) -> s.Expression:
    """In ghost code an index is an `int`."""

    def change(node: s.Node) -> s.Node:
        if (
            isinstance(node, s.Index)
            and isinstance(node.index, s.Name)
            and node.index.text.startswith("operand_")
        ):
            return replace(node, index=s.Cast(node.index, s.parse_type("int")))
        return node

    return s.rewrite(code, change)


@dataclass(frozen=True)
class _Copier:
    definition: Definition
    run: Run
    cases: dict[int, Activation]
    """Its activations, by their place in the trace."""

    def function(self) -> str:
        function, here = self.definition.function, self.run.subject.definition
        assert function.body is not None
        entries = {number: self._entry(each) for number, each in self.cases.items()}
        *others, last = entries
        case = (
            "".join(f"if {entries[number]} {{ {number}int }} else " for number in others) + f"{{ {last}int }}"
        )
        ensures = ", ".join(
            f"{entries[number]} ==> {self._outcome(each)}" for number, each in self.cases.items()
        )
        result = function.result and replace(function.result, pattern=s.Pattern("name", RESULT))
        is_ghost = function.mode != "exec"
        body = (
            self._statement(function.body) if is_ghost and not result else self._copy(function.body, is_ghost)
        )
        ghost, facts = "" if is_ghost else "ghost ", " ".join(self.run.facts)
        return (
            f"#[verifier::loop_isolation(false)] {'' if self.definition.is_beside(here) else 'pub(crate) '}"
            f"{'proof ' * is_ghost}fn {function.name}{SUFFIX}{_lifetimes(function.generics)}"
            f"({', '.join(map(s.show, function.parameters))}){f' -> ({s.show(result)})' if result else ''} "
            f"requires {' || '.join(entries.values())}, ensures {ensures}, "
            f"{f'decreases ({case}), ' if len(self.run.trace.activations) > 1 else ''}"
            f"{{ let {ghost}case_: int = {case}; let {ghost}mut step_: int = 0; "
            f"{facts if is_ghost or not facts else f'proof {{ {facts} }}'} {s.show(s.Do(body, False))} }}"
        )

    def _entry(self, activation: Activation) -> str:
        state = routine_of(self.run.subject.machine, self.definition).on_entry(activation.arguments)
        return self._pinned(
            state, {name: name for name in state.variables if name not in self.definition.borrowed}
        )

    def _outcome(self, activation: Activation) -> str:
        """One that never returns promises `false`: it would have had to get past the claim that fails."""
        if activation.outcome is None:
            return "false"
        terms = {name: f"(*final({name}))" for name in self.definition.borrowed}
        if self.definition.function.result:
            terms[self.definition.result_name] = RESULT
        contract = routine_of(self.run.subject.machine, self.definition).contract
        return self._pinned(State(activation.outcome, contract), terms)

    def _pinned(self, state: State, terms: dict[str, str]) -> str:
        claims: list[str] = []
        for name, term in terms.items():
            slot, type_ = state.scope.variables[name]
            if name.startswith("old "):
                term = f"(*old({name.removeprefix('old ')}))"
            elif slot == term and slot in self.definition.borrowed:
                term = f"(*{term})"
            if not (slot == name and name.startswith("argument_")):
                claims += pins(term, state.variables[name], type_, self.run.subject.generator)
        return f"({' && '.join(claims) or 'true'})"

    def _copy(self, node: s.Expression, is_ghost: bool) -> s.Expression:
        match node:
            case _ if node is HERE:
                return self._in_proof([self._check()], is_ghost)
            case s.Assert() | s.AssertForall() | s.Assume():
                return self._in_proof([s.Do(self._statement(node), False)], is_ghost)
            case s.Block(kind=kind) if kind in GHOST_BLOCKS:
                inner = self._statement(replace(node, kind=""))
                assert isinstance(inner, s.Block)
                return replace(inner, kind="proof_decl!" if kind == "proof_decl!" else "proof")
            case s.Block():
                return s.Block(tuple(self._statements(node, is_ghost, uses_value=True)))
            case s.Loop():
                return self._loop(node)
            case s.Call(s.Name("Ghost" | "Tracked")) | s.Closure():
                return node
        copy = s.map_children(node, lambda child: self._child(child, is_ghost))
        if is_ghost or not isinstance(copy, s.Call | s.MethodCall):
            return copy
        if callee := self.run.trace.callees.get(id(node)):
            if isinstance(copy, s.MethodCall):
                return replace(copy, method=copy.method + SUFFIX, turbofish="")
            return replace(copy, function=s.Name(self._path_to(callee)))
        # A call that the run did not make must be out of reach, or its contract could be relied on.
        is_users = self.run.subject.machine.program.named(s.callee(node), s.Function)
        if is_users and id(node) not in self.run.trace.callees:
            return s.Block(
                (
                    *s.parse_statements("proof { vstd::pervasive::affirm(false); }").statements,
                    s.Do(copy, False),
                )
            )
        return copy

    def _child(self, node: s.Node, is_ghost: bool) -> s.Node:
        if isinstance(node, s.Expression):
            return self._copy(node, is_ghost)
        return (
            s.map_children(node, lambda child: self._child(child, is_ghost))
            if isinstance(node, s.Arm)
            else node
        )

    def _statements(self, block: s.Block, is_ghost: bool, *, uses_value: bool) -> Iterator[s.Statement]:
        for statement in block.statements:
            if isinstance(statement, s.Let):
                copy = s.map_children(
                    statement, partial(self._child, is_ghost=is_ghost or bool(statement.mode))
                )
                yield replace(copy, type=copy.type or self._annotation(statement))
            elif isinstance(statement, s.Do):
                is_value = uses_value and statement is block.statements[-1] and not statement.semicolon
                inner = statement.expression
                yield replace(
                    statement,
                    expression=self._statement(inner)
                    if is_ghost and not is_value
                    else self._copy(inner, is_ghost),
                )

    def _statement(self, node: s.Expression) -> s.Expression:
        """Of ghost code only the variables and the claim that fails are kept."""
        if node is self.run.violation.node and self.definition is self.run.subject.definition:
            return s.Block((self._check(),))
        match node:
            case s.Block():
                return s.Block(tuple(self._statements(node, True, uses_value=False)))
            case s.Assert(body=s.Block() as body, prover=""):
                return self._statement(body)
            case s.If(condition, then, otherwise):
                branch = self._statement(then)
                assert isinstance(branch, s.Block)
                return s.If(condition, branch, otherwise and self._statement(otherwise))
            case s.Match(subject, arms):
                return s.Match(subject, tuple(replace(arm, body=self._statement(arm.body)) for arm in arms))
        return node if isinstance(node, s.Assign | s.Jump) else _NOTHING

    def _loop(self, loop: s.Loop) -> s.Expression:
        rows = {
            f"case_ == {number} && step_ == {step}": self._pinned(state, self._changing(state))
            for number, activation in self.cases.items()
            for step, state in activation.heads.get(id(loop), ())
        }
        invariants = [
            " || ".join(f"({row})" for row in rows) or "false",
            *(f"{row} ==> {state}" for row, state in rows.items()),
        ]
        last = max(activation.step for activation in self.cases.values())
        clauses = (
            s.Clause("invariant", tuple(map(s.parse_expression, invariants))),
            s.Clause("decreases", (s.parse_expression(f"{last + 1} - step_"),)),
        )
        is_site = self.run.violation.kind in (Kind.INVARIANT_ON_ENTRY, Kind.INVARIANT_NOT_KEPT) and any(
            each is self.run.violation.node for clause in loop.clauses for each in clause.expressions
        )
        check = [s.Do(self._in_proof([self._check()], False), False)] if is_site else []
        advance = s.parse_statements("proof { step_ = step_ + 1; }").statements
        iteration = s.If(
            self._copy(loop.subject or s.Literal("true"), False),
            s.Block((*advance, s.Do(self._copy(loop.body, False)))),
            s.Block((s.Do(s.Jump("break") if loop.subject else s.Tuple()),)),
        )
        return s.Loop(
            "loop", None, None, clauses, s.Block((*check, s.Do(iteration, False))), label=loop.label
        )

    def _changing(self, state: State) -> dict[str, str]:
        """The parameters that cannot change are known from `case_`."""
        parameters = zip(self.definition.names, self.definition.function.parameters, strict=True)
        fixed = {name for name, each in parameters if each.pattern and "mut" not in each.pattern.modifiers}
        fixed -= set(self.definition.borrowed)
        return {
            name: name
            for name in state.variables
            if state.scope.variables[name][0] not in fixed and not name.startswith("old ")
        }

    def _check(self) -> s.Statement:
        """The claim is supposed, at that one moment of the run, and Verus derives a contradiction."""
        number, activation = len(self.run.trace.activations) - 1, self.run.trace.activations[-1]
        claim = s.Assume(self.run.violation.claim)
        body = s.Block((*s.parse_statements(" ".join(self.run.hints)).statements, s.Do(claim)))
        moment = s.parse_expression(f"case_ == {number} && step_ == {activation.step}")
        return s.Do(as_specification(s.If(moment, body)), False)

    def _in_proof(self, statements: list[s.Statement], is_ghost: bool) -> s.Expression:
        return s.Block(tuple(statements), "" if is_ghost else "proof")

    def _annotation(self, let: s.Let) -> s.Type | None:
        """An invariant cannot look into a collection whose type is only inferred further down."""
        type_ = self.run.subject.machine.let_types.get(let.span.start)
        is_empty = let.value == s.Name("None") or (
            isinstance(let.value, s.Call | s.Macro) and s.show(let.value).startswith(("Vec::", "vec![]"))
        )
        if type_ is None or not is_empty or bounds(type_.argument().known.head) or "?" in str(type_):
            return None
        return s.parse_type(str(type_))

    def _path_to(self, callee: Definition) -> str:
        if owner := callee.declared.owner:
            return f"{owner.name}::{callee.function.name}{SUFFIX}"
        home = (
            ()
            if callee.is_beside(self.definition)
            else ("crate", self.run.subject.modules[callee.path], *callee.declared.module)
        )
        return "::".join(filter(None, (*home, callee.function.name + SUFFIX)))


def _lifetimes(generics: s.Generics) -> str:
    names = [name for name in generics.names if name.startswith("'")]
    return f"<{', '.join(names)}>" if names else ""
