"""Which induction or case split to try: the one that the functions in the goal recurse on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from lsp_prover.lean.search.context import Move, Scope
from lsp_prover.lean.search.goals import Session, View
from lsp_prover.lean.search.proofs import Tactic
from lsp_prover.lean.search.statements import written_out
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.definitions import Definition
from lsp_prover.lean.search.terms.tree import Term

_CONSTRUCTORS = ("List.cons", "List.nil", "Nat.succ", "Nat.zero", "Option.some", "Option.none")
_INERT = ("Eq", "Ne", "List.cons", "HAppend.hAppend", "Membership.mem", "List.Perm", "List.count")
_ARITHMETIC = (
    "HAdd.hAdd",
    "HSub.hSub",
    "LT.lt",
    "LE.le",
    "GT.gt",
    "GE.ge",
    "Eq",
    "Ne",
    "GetElem",
    "Nat.cast",
    "HMod",
    "HDiv",
)


def inductions(session: Session, view: View, scope: Scope) -> Iterator[Move]:
    if not scope.inductions or "induction" in scope.spent:
        return
    after = replace(
        scope,
        inductions=scope.inductions - 1,
        spent=scope.spent & {"loops", "conjectures", "generalize"},
        novelty=1,
    )
    # A second induction is seldom what is missing.
    eagerness = 1 if scope.inductions > 1 else 0.1
    variables, in_target, calls = view.variables, tree.variables(view.target), calls_in(view)
    for rank, call in enumerate(each for each in calls if can_follow(session, each)):
        command = f"fun_induction {written_out(session, call)}"
        weight = eagerness * (2 if tree.contains(view.target, call) else 0.7) / (1 + rank)
        name = f"induction along `{session.spellings[call.head]}`"
        yield Move(Tactic(command), weight, name, after.without("unfolded"))
        if apart := [each.data for each in variables if each in in_target and not tree.contains(call, each)]:
            yield Move(Tactic(f"{command} generalizing {' '.join(apart)}"), weight / 3, name, after)
    changing = {each for call in calls for n in varying(session, call.head) for each in call.args[n : n + 1]}
    for rank, (subject, interest) in enumerate(_subjects(session, view).most_common(3)):
        weight, name = eagerness * min(0.7, 0.15 * interest) / (1 + rank), f"induction on `{subject.data}`"
        others = [each for each in variables if each != subject and not each.has_type("%arrow")]
        needs_more = any(each in changing or each.has_type("Nat", "List") for each in others)
        yield Move(Tactic(f"induction {subject.data}"), weight / (2 if needs_more else 1), name, after)
        if subject.has_type("Nat"):
            yield Move(Tactic(f"induction {subject.data} using Nat.strongRecOn"), weight / 3, name, after)
        if others:
            command = f"induction {subject.data} generalizing {' '.join(each.data for each in others)}"
            yield Move(Tactic(command), weight / (1 if needs_more else 3), name, after)
    for hypothesis in view.hypotheses:
        if _is_inductive(view, hypothesis.type):
            name = f"induction on `{hypothesis.name}`"
            yield Move(Tactic(f"induction {hypothesis.name}"), 0.6 * eagerness, name, after)


def generalisations(session: Session, view: View, scope: Scope) -> Iterator[Move]:
    """After an induction, a call that is stuck on both sides often stands for any value at all."""
    recursive = view.of_kind("recursive")
    calls = Counter(each for each in tree.walk(view.target) if each.head in recursive and not each.loose)
    for call, count in (
        calls.most_common(2) if scope.inductions == 1 and "generalize" not in scope.spent else ()
    ):
        if count > 1 and call.has_type("List", *view.of_kind("type")):
            name = tree.fresh_name("ys" if call.has_type("List") else "y", view.names)
            after = replace(
                scope, inductions=2, spent=scope.spent - {"induction"} | {"generalize"}, novelty=0.1
            )
            yield Move(
                Tactic(f"generalize {session.show(call)} = {name}"),
                0.2,
                "generalisation",
                after,
                is_risky=True,
            )


def case_splits(session: Session, view: View, scope: Scope) -> Iterator[Move]:
    depth = sum(kind.startswith("cases ") for kind in scope.spent)
    if depth >= 3:
        return
    eagerness = 0.2 if scope.is_in_loop or "specialise" in scope.spent else 1
    after = replace(scope, spent=scope.spent - {"simp"} | {f"cases {depth}"}, novelty=1)
    for rank, (subject, interest) in enumerate(_subjects(session, view, finite=True).most_common(3)):
        # An induction that is still to be tried does all that a case split would.
        rank += 3 * (scope.inductions > 1 and subject.has_type("List", "Nat"))
        weight = eagerness * min(0.8, 0.05 * interest) / (1 + rank + depth)
        yield Move(Tactic(f"cases {subject.data}"), weight, "case splits", after)
    for hypothesis in view.hypotheses:
        if hypothesis.type.head in view.of_kind("predicate"):
            yield Move(Tactic(f"cases {hypothesis.name}"), 0.15, "case splits", after)
    for subject in _subtracted_from(view) if "subtraction" not in scope.spent else ():
        command = f"rcases {subject.data} with _ | _ | {subject.data}"
        weight = 0.2 if scope.inductions > 1 and calls_in(view) else 2
        yield Move(Tactic(command), weight, "case splits", after.without("subtraction"))
    arrays = [each.data for each in view.variables if each.has_type("Array")]
    if arrays and "lists" not in scope.spent:
        command = "\n".join(f"obtain ⟨{name}⟩ := {name}" for name in arrays)
        yield Move(
            Tactic(command), 0.06 * eagerness, "arrays as lists", replace(after.without("lists"), novelty=0.3)
        )


def inversion(view: View, scope: Scope) -> Move | None:
    """Takes apart a hypothesis of an inductive predicate, if its argument says which rule made it."""
    known = [each for each in view.hypotheses if each.type.head in view.of_kind("predicate")]
    fitting = [each for each in known if any(is_built(view, argument) for argument in each.type.args)]
    depth = sum(kind.startswith("inversion") for kind in scope.spent)
    if not fitting or depth > 1:
        return None
    after = replace(scope, spent=scope.spent - {"simp"} | {f"inversion {depth}"}, novelty=1)
    return Move(Tactic(f"cases {fitting[0].name}"), 1.5 / (1 + 3 * depth), "case splits", after)


def is_built(view: View, term: Term) -> bool:
    """Whether it starts with a constructor."""
    is_own = term.head.rpartition(".")[0] in view.of_kind("type") and term.head not in view.own
    return (
        is_own or term.head in _CONSTRUCTORS or (term.head == "HAdd.hAdd" and term.args[1].head == "%number")
    )


def calls_in(view: View) -> list[Term]:
    recursive = view.of_kind("recursive")
    return [each for each in tree.subterms(*view.formulas) if each.head in recursive]


def varying(session: Session, name: str) -> list[int]:
    """The positions of the arguments that change when a function calls itself."""
    function = session.definitions.get(name, Definition()).function
    calls = [each for each in tree.walk(function.body) if each.head == name] if function else []
    return [
        position
        for position, parameter in enumerate(function.parameters if function else ())
        if parameter.is_value
        and any(call.args[position : position + 1] != (parameter.term,) for call in calls)
    ]


def can_follow(session: Session, call: Term) -> bool:
    """Functional induction forgets what an argument was, unless it is a variable."""
    changing = [
        each for position in varying(session, call.head) for each in call.args[position : position + 1]
    ]
    return all(each.head == "%var" for each in changing) and len(set(changing)) == len(changing)


def _subjects(session: Session, view: View, *, finite: bool = False) -> Counter[Term]:
    """Variables of inductive types, by how much is stuck on them."""
    kinds = ("List", "Nat", *view.of_kind("type"), *(("Option", "Bool", "Prod", "Sum") if finite else ()))
    variables = {each for each in view.variables if each.has_type(*kinds)}
    interest = Counter[Term]()
    for number, formula in enumerate(view.formulas):
        for part in tree.walk(formula):
            steering = varying(session, part.head) if view.own.get(part.head) == "recursive" else []
            for position, argument in enumerate(part.args):
                if argument not in variables or (
                    part.head.startswith(_ARITHMETIC) and argument.has_type("Nat")
                ):
                    continue
                is_stuck = position in steering or part.head == "%match"
                # A function such as `zip` or `take` cannot step until its other argument is known too.
                if (
                    finite
                    and part.head not in _INERT
                    and any(is_built(view, each) and each.has_type("List") for each in part.args)
                ):
                    interest[argument] += 6 * (argument.has_type("List") or part.head.startswith("List."))
                interest[argument] += 4 if is_stuck else 1 if number or argument.has_type("Nat") else 2
    return interest


def _subtracted_from(view: View) -> list[Term]:
    """The newest variable in a product of truncated differences, which is a polynomial from 2 on."""
    factors = (each for part in tree.subterms(view.target) if part.head == "HMul.hMul" for each in part.args)
    differences = [each for each in factors if each.head == "HSub.hSub" and each.has_type("Nat")]
    found = tree.variables(*differences)
    return [each for each in view.variables if each in found and each.has_type("Nat")][-1:]


def _is_inductive(view: View, formula: Term) -> bool:
    return formula.head in (*view.of_kind("predicate"), "List.Perm", "List.Sublist", "List.Pairwise")
