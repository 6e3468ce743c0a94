"""Has Verus confirm a witness.

The certificate is a function with no parameters and no `requires`. It builds the inputs with real code, so
their types and type invariants are checked; shows that they meet the precondition; runs a copy of the
function (see `copies`); and shows that the claim is false. Nothing in it can hold vacuously.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Edit, Snapshot, line_at
from lsp_prover.verus import compose, scanner
from lsp_prover.verus import syntax as s
from lsp_prover.verus.refuting.copies import SUFFIX, Run, copy_of, with_names
from lsp_prover.verus.refuting.hints import hints_for
from lsp_prover.verus.refuting.literals import literal
from lsp_prover.verus.refuting.reliance import unsound_reliance
from lsp_prover.verus.refuting.trace import Trace, with_named_operands
from lsp_prover.verus.report import Kind, Report
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.testing.calls import stand_in
from lsp_prover.verus.testing.library import given
from lsp_prover.verus.testing.machine import Violation
from lsp_prover.verus.testing.program import Definition
from lsp_prover.verus.testing.trials import Arguments, Subject, site_of
from lsp_prover.verus.testing.types import Type
from lsp_prover.verus.testing.values import UNSURE, Unsure, Value

DRIVER = "counterexample_"
_MOST_STATES = 1_200
_ROUNDS = 3
_HELPERS = {"*": "product_", "/": "quotient_", "%": "remainder_"}


@dataclass(frozen=True)
class Certificate:
    additions: dict[Definition, str]
    """The new items that stand beside each function. Those of the function under test come first."""
    sources: Snapshot

    @property
    def text(self) -> str:
        return "\n\n".join(reversed(self.additions.values()))


async def confirm(
    runner: Runner,
    snapshot: Snapshot,
    definition: Definition,
    arguments: Arguments,
    violation: Violation,
    deadline: Deadline,
) -> tuple[str, str]:
    """The certificate that Verus accepted; or else why there is none."""
    try:
        certificate = await asyncio.to_thread(_write, snapshot, definition, arguments, violation)
    except UNSURE:
        return "", "its values or its run cannot be written out in Verus"
    for _ in range(_ROUNDS):
        after, added = await asyncio.to_thread(_placed, snapshot, certificate)
        reports = {path: await runner.run(after, path, deadline, only=names) for path, names in added.items()}
        if stopped := next((report.stopped for report in reports.values() if report.stopped), ""):
            return "", stopped.rstrip(".")
        required = [
            (path, name) for path, names in added.items() for name in names if name.endswith((SUFFIX, DRIVER))
        ]
        if all(reports[path].proves(name) for path, name in required):
            driver = next(name for name in added[definition.path] if name.endswith(DRIVER))
            fault = await unsound_reliance(runner, after, definition.path, driver, added, deadline)
            return ("", fault) if fault else (certificate.text, "")
        lighter = _without_faulty_hints(certificate, after, reports)
        if lighter == certificate:
            break
        certificate = lighter
    said = [each.message for report in reports.values() for each in report.faults]
    return "", f"Verus did not accept its certificate ({said[-1].splitlines()[0] if said else 'not checked'})"


def _write(snapshot: Snapshot, original: Definition, arguments: Arguments, found: Violation) -> Certificate:
    site = site_of(found)
    given(DRIVER not in snapshot[original.path])
    subject = Subject(
        snapshot,
        original.path,
        original.declared.name,
        change=lambda function: with_named_operands(function, site, found),
    )
    trace = Trace(arguments, site)
    subject.run(trace)
    # A copy is known by its name, and must be checked.
    given(not any(SUFFIX in text for text in subject.machine.program.sources.files.values()))
    violation, definition = trace.violations[site], subject.definition
    given(sum(each.step + 1 for each in trace.activations) < _MOST_STATES)
    subject.machine.watcher = trace
    subject.machine.results.clear()
    entry = subject.routine.on_entry(arguments)
    before = [hint for clause in definition.requires for hint in hints_for(clause, entry, subject.generator)]
    hints = hints_for(violation.claim, violation.state, subject.generator)
    run = Run(subject, trace, violation, list(_facts(trace)), hints)
    is_run = definition.function.mode == "exec" or definition.function.result or violation.is_step
    copies = {each.definition: "" for each in reversed(trace.activations) if is_run}
    additions = {definition: "", **{each: copy_of(each, run) for each in copies}}
    used = (name for name in _HELPERS.items() if any(name[1] in fact for fact in run.facts))
    helpers = [f"pub open spec fn {name}(a: int, b: int) -> int {{ a {symbol} b }}" for symbol, name in used]
    additions[definition] = " ".join(
        [*helpers, additions[definition], _driver(run, list(dict.fromkeys(before)), bool(is_run))]
    )
    home = "::".join(filter(None, ("crate", subject.modules[definition.path], *definition.declared.module)))
    far = {name: f"{home}::{name}" for name in _HELPERS.values()}
    laid_out = {
        each: _laid_out(text if each.is_beside(definition) else with_names(text, far))
        for each, text in additions.items()
    }
    return Certificate(laid_out, subject.machine.program.sources)


def _facts(trace: Trace) -> Iterator[str]:
    """The solver does not multiply two variables, nor work on bits, even once it knows their values."""
    for operator, left, right, result, head in trace.operations:
        if operator in _HELPERS:
            if operator == "*" or left >= 0:
                yield f"assert({_HELPERS[operator]}({left}, {right}) == {result});"
            else:
                yield from (
                    f"assert({name}({sign * left}, {right}) == {sign * left}int {symbol} {right}int);"
                    for symbol, name in _HELPERS.items()
                    for sign in (1, -1)
                    if symbol != "*"
                )
        elif operator.startswith("as "):
            yield f"assert(({left}{head}) {operator} == {result}{operator[3:]}) by (bit_vector);"
        else:
            term = f"!({left}{head})" if operator == "!" else f"({left}{head}) {operator} ({right}{head})"
            yield f"assert(({term}) == {result}{head}) by (bit_vector);"


def _driver(run: Run, hints_before: list[str], is_run: bool) -> str:
    subject, definition = run.subject, run.subject.definition
    function, owner = definition.function, definition.declared.owner
    lines, passed = [f"proof {{ {' '.join(run.facts)} }}"] if run.facts else [], []
    for name, parameter, type_, value in zip(
        definition.names, function.parameters, subject.types, run.trace.arguments, strict=True
    ):
        assert parameter.type is not None
        is_slice = name in definition.borrowed and type_.known.head == "[]"
        if name in definition.borrowed:
            written = (
                f"Vec<{parameter.type.arguments[0].arguments[0].text}>"
                if is_slice
                else parameter.type.arguments[0].text
            )
            built = literal(
                value,
                Type("Vec", type_.known.arguments) if is_slice else type_,
                subject.generator,
                is_ghost=False,
            )
            lines.append(f"let mut {name}: {written} = {built}; let ghost {name}_before = {name};")
            passed.append(f"{name}.as_mut_slice()" if is_slice else f"&mut {name}")
        else:
            given(not parameter.mode)
            lines.append(_let(name, parameter.type, type_, value, subject))
            passed.append(name)
        if parameter.pattern and not parameter.name:
            inner = parameter.pattern.parts[0] if parameter.pattern.text == "Ghost" else None
            lines.append(f"let ghost {s.show(inner or parameter.pattern)} = {name}{'@' * bool(inner)};")

    def proof(hints: list[str], claims: list[s.Expression]) -> str:
        shown = (s.Do(s.Call(s.Name("vstd::pervasive::affirm"), (claim,))) for claim in claims)
        block = s.Block((*s.parse_statements(" ".join(hints)).statements, *shown), "proof")
        moments: dict[s.Expression, s.Expression] = {
            s.Call(s.Name(moment), (s.Name(name),)): s.Unary("&", s.Name(name + suffix))
            for name in definition.borrowed
            for moment, suffix in (("old", "_before"), ("final", ""))
        }
        return s.show(s.Do(s.replace(block, moments), False)) if block.statements else ""

    lines.append(proof(hints_before, definition.requires))
    if is_run:
        call = f"{f'{owner.name}::' if owner else ''}{function.name}{SUFFIX}({', '.join(passed)})"
        lines.append(f"let {'ghost ' * (function.mode != 'exec')}{definition.result_name} = {call};")
    if run.violation.kind is Kind.POSTCONDITION:
        lines.append(proof(list(run.hints), [s.Unary("!", run.violation.claim)]))
    text = with_names(
        f"fn {DRIVER}() {{ {' '.join(lines)} }}", {"self": "self_", "self_before": "self_before_"}
    )
    if owner and owner.type:
        text = f"impl {owner.type.text} {{ {text} }}"
    names = dict.fromkeys(definition.type_parameters, stand_in(definition))
    lifetimes = (name for each in (function, owner) if each for name in each.generics.names if name[0] == "'")
    return with_names(text, names | dict.fromkeys(lifetimes, "'_"))


def _let(name: str, written: s.Type, type_: Type, value: Value, subject: Subject) -> str:
    """A lemma's input is built in ghost code if it can be, since it may hold an `int` or a `Seq`."""
    if subject.definition.function.mode != "exec":
        try:
            built = literal(value, type_, subject.generator, is_ghost=True)
            return f"let ghost {name}: {written.text} = {built};"
        except Unsure:
            pass
    built = literal(value, type_, subject.generator, is_ghost=False)
    strings = (token for token in s.tokenize(built).texts if token.startswith('"'))
    return f"let {name}: {written.text} = {built};" + "".join(
        f" proof {{ reveal_strlit({each}); }}" for each in strings
    )


def _placed(snapshot: Snapshot, certificate: Certificate) -> tuple[Snapshot, dict[Path, set[str]]]:
    """The text to check, and the new functions of each file."""
    after, added = snapshot, {}
    for path in dict.fromkeys(each.path for each in certificate.additions):
        text = certificate.sources[path]
        own = [each for each in certificate.additions if each.path == path]
        edits: list[Edit] = [
            compose.above(path, text, each.declared, certificate.additions[each]) for each in own
        ]
        after = after.with_text(path, Snapshot({path: text}).apply(edits)[path])
        old = scanner.declarations_by_name(path, text)
        added[path] = {each.name for each in s.functions(after[path])} - old.keys()
    return after, added


def _without_faulty_hints(
    certificate: Certificate, after: Snapshot, reports: dict[Path, Report]
) -> Certificate:
    """Every `assert` and `reveal` is only a hint, and stands on a line of its own."""
    places = [(each.path, each.span.start) for report in reports.values() for each in report.faults]
    lines = {line_at(after[path], at).strip() for path, at in places if path in reports}
    faulty = {
        line
        for line in lines
        if line.startswith(("assert(", "reveal", "broadcast use")) and line.endswith(";")
    }
    additions = {
        each: "\n".join(line for line in text.split("\n") if line.strip() not in faulty)
        for each, text in certificate.additions.items()
    }
    return replace(certificate, additions=additions)


def _laid_out(text: str) -> str:
    """One statement or clause to a line. What stands in parentheses is never broken."""
    tokens, pieces, done = s.tokenize(text), [], 0
    depth = enclosed = 0
    in_clause = False
    for at, token in enumerate(tokens.texts):
        start, before = tokens.starts[at], tokens.texts[at - 1] if at else ""
        gap = text[done:start] and " "
        if not enclosed and at:
            depth += (before == "{") - (token == "}")
            is_keyword = token in ("requires", "ensures", "invariant", "decreases")
            in_clause = is_keyword or (in_clause and token != "{")
            ends = before in (";", "{", ",") or (before == "}" and token not in ("else", ";", ",", ".", ")"))
            if ends or is_keyword or token == "}" or (before == "]" and token in ("fn", "proof")):
                gap = "\n" + s.STEP * (depth + 2 * in_clause - is_keyword)
        enclosed += (token in ("(", "[")) - (token in (")", "]"))
        pieces += [gap if at else "", text[start : tokens.ends[at]]]
        done = tokens.ends[at]
    return "".join(pieces)
