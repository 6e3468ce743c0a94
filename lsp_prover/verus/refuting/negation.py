"""The negation of a function's statement, for an agent to prove, and the check of such a proof.

It is a lemma that returns the inputs. For a lemma, it promises that they meet the precondition and break the
conclusion. A lemma cannot run code, so for code it only names the inputs, and a certificate does the rest.
"""

import asyncio
from dataclasses import replace

from lsp_prover.core.candidate import Accepted, Change, Permit, Rejected, Verdict
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Negation
from lsp_prover.verus import compose, scanner
from lsp_prover.verus import syntax as s
from lsp_prover.verus.gate import gate
from lsp_prover.verus.refuting.certificate import confirm
from lsp_prover.verus.refuting.copies import with_names
from lsp_prover.verus.refuting.reliance import unsound_reliance
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.testing.calls import stand_in
from lsp_prover.verus.testing.machine import Violation
from lsp_prover.verus.testing.trials import Arguments, Subject, Trial
from lsp_prover.verus.testing.types import SEQUENCES, STRINGS, Type


def negation(snapshot: Snapshot, target: Obligation) -> Negation:
    path = target.declaration.path
    text = snapshot[path]
    subject = Subject(snapshot, path, target.declaration.name)
    definition, owner = subject.definition, subject.definition.declared.owner
    function = definition.function
    is_code = function.mode == "exec"
    is_plain = not (function.result or definition.borrowed or any(each.mode for each in function.parameters))
    if not is_code and not (function.mode == "proof" and is_plain):
        message = f"`{function.name}` cannot be negated: it is neither code nor a plain lemma."
        raise CannotRun("no-negation", message)
    name = s.fresh_name(f"{function.name}_is_false", set(s.tokenize(text).texts))
    types = (
        [_ghost_type(each) for each in subject.types]
        if is_code
        else [each.type.text for each in function.parameters if each.type]
    )
    variables = [s.show(each.pattern).removeprefix("mut ") for each in function.parameters if each.pattern]
    witness = s.fresh_name("witness", set(s.tokenize(text).texts))
    lines = [
        f"/// Return ({', '.join(variables)}) that meet the precondition of `{function.name}` and break it.",
        f"proof fn {name}() -> ({witness}: {_tuple(types)})",
    ]
    if is_code:
        lines.insert(
            1,
            "/// Write them as literals, with a `Seq` for a vector. The code is then run on them.",
        )
    else:
        claims = [*definition.requires, s.Unary("!", s.conjunction(definition.ensures))]
        lines += [
            "    ensures ({",
            f"        let {_tuple(variables)} = {witness};",
            *(f"        &&& ({s.show(each)})" for each in claims),
            "    }),",
        ]
    names = {"self": "self_", "Self": owner.type.text if owner and owner.type else "Self"}
    source = with_names("\n".join([*lines, "{", "    admit();", "    arbitrary()", "}"]), names)
    source = with_names(source, dict.fromkeys(definition.type_parameters, stand_in(definition)))
    after = snapshot.apply([compose.above(path, text, definition.declared, source)])
    return Negation(
        after, next(each for each in scanner.scan(path, after[path]) if each.declaration.name.endswith(name))
    )


async def check_negation(runner: Runner, before: Snapshot, after: Snapshot, permit: Permit) -> Verdict:
    """The new declaration must be the one that `negation` writes, proved from nothing open or trusted."""
    target = permit.targets[0]
    try:
        wanted = await asyncio.to_thread(negation, before, target)
    except CannotRun as error:
        return Rejected("not-a-negation", str(error))
    path, name = target.declaration.path, wanted.target.declaration.name
    if permit.names != {name} or name not in scanner.declarations_by_name(path, after[path]):
        return Rejected(
            "not-a-negation",
            f"Only a proof of `{name}`, as it was given, refutes `{target.declaration.name}`.",
        )
    verdict = await gate(runner, wanted.snapshot, after, Permit(Change.PROOF, (wanted.target,)))
    if not isinstance(verdict, Accepted):
        return verdict
    deadline = Deadline.after(runner.settings.check_timeout)
    if fault := await unsound_reliance(runner, after, path, name, {path: {name}}, deadline):
        return Rejected("open-lemma", f"This is no refutation: {fault}.")
    subject = await asyncio.to_thread(Subject, before, path, target.declaration.name)
    if subject.definition.function.mode != "exec":
        return Accepted()
    found = await asyncio.to_thread(_run_on_witness, subject, Subject(after, path, name))
    if isinstance(found, str):
        return Rejected("not-a-counterexample", found)
    certificate, doubt = await confirm(runner, before, subject.definition, *found, deadline)
    return Accepted() if certificate else Rejected("not-confirmed", f"The witness is not confirmed: {doubt}.")


def _run_on_witness(subject: Subject, giver: Subject) -> tuple[Arguments, Violation] | str:
    state = giver.bounded(lambda: giver.routine.run([]))
    if state is None:
        return "Its result cannot be computed. Write the inputs as literals."
    value = state.variables[giver.definition.result_name]
    arguments = (value,) if len(subject.types) == 1 else tuple(value.values)
    entry = subject.routine.on_entry(arguments)
    if broken := next((each for each in subject.definition.requires if entry.holds(each) is False), None):
        return f"These inputs do not meet the precondition `{s.show(broken)}`."
    trial = subject.run(Trial(arguments))
    violation = next((each for each in trial.violations.values() if not each.is_step), None)
    if violation is None:
        return (
            "The code keeps its contract on these inputs."
            if trial.is_complete
            else "The code cannot be run on these inputs."
        )
    return arguments, violation


def _ghost_type(type_: Type) -> str:
    def ghost(part: Type) -> Type:
        known = part.known
        if known.head in SEQUENCES | STRINGS:
            return Type("Seq", (ghost(known.argument()),))
        return replace(known, arguments=tuple(map(ghost, known.arguments)))

    return str(ghost(type_))


def _tuple(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"
