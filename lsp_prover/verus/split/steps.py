"""The small steps of proof debugging, each of which leaves the failure in the same function."""

from collections.abc import Iterator
from dataclasses import replace

from lsp_prover.core.candidate import Candidate
from lsp_prover.core.text import Edit, Span, indentation_at
from lsp_prover.verus import syntax as s
from lsp_prover.verus.search.scope import bare
from lsp_prover.verus.search.theory import Definition
from lsp_prover.verus.split.parts import assertion
from lsp_prover.verus.split.restating import Goal, brief, ends_of, moved_up
from lsp_prover.verus.split.sites import Site, indented, site_at_end

_MOST_VARIANTS = 12
_LIBRARY_VARIANTS = {"Option": ["Some(_)", "None"], "Result": ["Ok(_)", "Err(_)"]}


def steps_up(goal: Goal) -> Iterator[Candidate]:
    """The assertion stays too, since the user stated it."""
    site, home = goal.site, goal.site.home
    if moved := moved_up(goal):
        earlier, above = moved
        yield _candidate(
            earlier.site, assertion(earlier.claim), f"Move the assertion up past {brief(above.span, home)}"
        )
    match site.statements[site.index - 1] if site.index else None:
        case s.Do(s.If() | s.Match() as branching):
            blocks = [each for each, _ in ends_of(home, branching, has_value=False) if each]
            if isinstance(branching, s.If) and not branching.otherwise:
                blocks = [site_at_end(home, branching.then)]
            if edits := tuple(edit for each in blocks for edit in each.edits(assertion(goal.claim))):
                yield Candidate(edits, "Move the assertion into each branch above")


def steps_at(goal: Goal) -> Iterator[Candidate]:
    yield from _induction(goal)
    yield from _reveals(goal)
    yield from _cases(goal)


def index_bounds(goal: Goal) -> list[s.Expression]:
    """An index out of range gives an unknown value, which Verus does not point out."""
    free = s.walk(goal.claim, lambda node: not isinstance(node, s.Quantifier | s.Closure))
    indexed = (
        [] if isinstance(goal.claim, s.Quantifier) else [each for each in free if isinstance(each, s.Index)]
    )
    sequences = (each for each in indexed if goal.site.scope.is_sequence(each.operand))
    bounds = (
        s.Chain(("<=", "<"), (s.Literal("0"), each.index, s.MethodCall(each.operand, "len")))
        for each in sequences
    )
    return list(dict.fromkeys(bounds))


def proof_block(site: Site) -> Iterator[Candidate]:
    match site.statements[site.index : site.index + 1]:
        case (s.Do(s.Assert(_, "", (), None) as plain) as statement,):
            margin, ending = (
                indentation_at(site.home.text, site.offset),
                Span(plain.span.end, statement.span.end),
            )
            edit = Edit(site.home.path, ending, f" by {{\n{margin}}}")
            yield Candidate((edit,), "Give the assertion a proof block of its own")


def _candidate(site: Site, lines: list[str], label: str) -> Candidate:
    return Candidate(tuple(site.edits(lines)), label)


def _definitions(goal: Goal) -> list[Definition]:
    """The crate's own that the claim calls."""
    found = (goal.site.scope.definition_of(each) for each in s.find(goal.claim, s.Expression))
    return list({each.declared: each for each in found if each and each.module is not None}.values())


def _reveals(goal: Goal) -> Iterator[Candidate]:
    site = replace(goal.site, replaces=False)
    for definition in _definitions(goal):
        name = site.scope.theory.path_to(definition)
        if f"({name}" in "".join(
            s.show(each) for each in s.find(site.home.function, s.Call) if "reveal" in s.callee(each)
        ):
            continue
        if definition.is_opaque:
            yield _candidate(site, [f"reveal({name});"], f"Reveal the definition of {name}")
        elif definition.is_recursive:
            yield _candidate(site, [f"reveal_with_fuel({name}, 2);"], f"Unfold {name} one step further")


def _cases(goal: Goal) -> Iterator[Candidate]:
    scope = goal.site.scope
    for name in sorted(s.free_variables(goal.claim) & scope.types.keys()):
        head = bare(scope.types[name]).head
        datatype, patterns = scope.theory.datatypes.get(head), _LIBRARY_VARIANTS.get(head, [])
        if not patterns and datatype and datatype.kind == "enum":
            rests = {"": "", "(": "(..)", "{": " { .. }"}
            patterns = [f"{head}::{each.name}{rests[each.bracket]}" for each in datatype.variants]
        if 1 < len(patterns) <= _MOST_VARIANTS:
            arms = [f"{each} => {assertion(goal.claim)[0].removesuffix(';')}," for each in patterns]
            yield _candidate(
                goal.site, [f"match {name} {{", *indented(arms), "}"], f"Split into the cases of {name}"
            )


def _induction(goal: Goal) -> Iterator[Candidate]:
    """For a lemma about a recursive definition, on a number or a sequence that the claim passes to it."""
    site, home = goal.site, goal.site.home
    function, recursive = home.function, [each for each in _definitions(goal) if each.is_recursive]
    is_top = site.holder is function.body and function.mode == "proof" and not function.result
    if not (is_top and recursive) or any(s.callee(each) == function.name for each in s.walk(function)):
        return
    methods = {s.callee(node) for each in recursive for node in s.walk(each.function)}
    for parameter in function.parameters:
        name, head = parameter.name, parameter.type.head if parameter.type else ""
        if name not in s.free_variables(goal.claim) or head not in ("nat", "Seq"):
            continue
        measure, smaller = name, f"({name} - 1) as nat"
        if head == "Seq":
            measure, smaller = (
                f"{name}.len()",
                f"{name}.{'drop_last' if 'drop_last' in methods else 'drop_first'}()",
            )
        arguments = ", ".join(smaller if each is parameter else each.name for each in function.parameters)
        call = f"{'Self::' if home.declared.owner else ''}{function.name}({arguments});"
        edits = site.edits([f"if {measure} > 0 {{", s.STEP + call, "}"])
        if not s.clause_expressions(function, "decreases"):
            end, margin = (
                function.header.end,
                indentation_at(home.text, function.clauses[-1].span.start if function.clauses else 0),
            )
            comma = "" if home.text[end - 1] == "," or not function.clauses else ","
            edits.append(Edit(home.path, Span(end, end), f"{comma}\n{margin or s.STEP}decreases {measure},"))
        yield Candidate(tuple(edits), f"Start an induction on {name}")
