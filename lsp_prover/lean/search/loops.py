"""Tail recursion, folds, `for` and `while` as one thing: a state, and a step that goes on or stops."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import reduce

from lsp_prover.lean.search.goals import Session, View
from lsp_prover.lean.search.induction import varying
from lsp_prover.lean.search.statements import usual_name
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.definitions import Definition, loosened
from lsp_prover.lean.search.terms.tree import Term

LIBRARY_LOOPS = ("List.foldl", "Array.foldl", "String.foldl", "ForIn.forIn")
_WHILE = "Lean.Loop.mk"


class Form(Enum):
    FUNCTION = "function"
    FOLD = "fold"
    FOR = "for"
    WHILE = "while"


@dataclass(frozen=True)
class Path:
    """One way through the body. It has a `following` state or a `result`."""

    conditions: tuple[Term, ...]
    following: tuple[Term, ...] | None = None
    result: Term | None = None


@dataclass(frozen=True)
class Loop:
    form: Form
    call: Term
    state: tuple[Term, ...]
    """Variables. For a fold or a `for`, the number of elements done and the accumulator."""
    start: tuple[Term, ...]
    step: Term
    """Evaluates to `(true, next state)` or `(false, result)`."""
    paths: tuple[Path, ...]
    resumed: Term | None = None
    """For a function, its call at the state."""
    sequence: Term | None = None
    """What a fold or a `for` runs over."""
    count: Term | None = None
    item: Term | None = None
    """The element at the state's index."""


def is_loop(session: Session, view: View, call: Term) -> bool:
    return call.head in LIBRARY_LOOPS or (
        view.own.get(call.head) == "recursive" and is_tail_recursive(session, call.head)
    )


def loop_of(session: Session, view: View, call: Term) -> Loop | None:
    taken = {*view.names, *session.spellings.values()}

    def fresh(name: str, type: Term | None) -> Term:
        taken.add(name := tree.fresh_name(name, taken))
        return tree.variable(name, type)

    def expanded(term: Term) -> Term:
        return loosened(session.unfolded(view, term))

    if call.head in LIBRARY_LOOPS:
        return _library_loop(call, fresh, expanded) if len(call.args) == 3 else None
    function = session.definitions[call.head].function
    if function is None or len(function.parameters) != len(call.args):
        return None
    positions = varying(session, call.head)
    state = {
        n: fresh(usual_name(function.parameters[n].name, call.args[n].type), call.args[n].type)
        for n in positions
    }
    arguments = [state.get(n, argument) for n, argument in enumerate(call.args)]

    def ending(term: Term) -> tuple[Term, ...] | Term:
        return tuple(term.args[n] for n in positions) if term.head == call.head else term

    step, paths = _through(expanded(function.at(arguments)), ending, taken)
    start = tuple(call.args[n] for n in positions)
    return Loop(
        Form.FUNCTION, call, tuple(state.values()), start, step, tuple(paths), call.with_args(arguments)
    )


def _library_loop(
    call: Term, fresh: Callable[[str, Term | None], Term], expanded: Callable[[Term], Term]
) -> Loop | None:
    is_fold = call.head == "List.foldl"
    body, start, sequence = call.args if is_fold else call.args[::-1]
    accumulator = fresh("acc", call.type)

    def ending(term: Term) -> tuple[Term, ...] | Term:
        if term.head == "ForInStep.done":
            return term.args[0]
        value = term.args[0] if term.head == "ForInStep.yield" else term
        return (value,) if sequence.head == _WHILE else (tree.plus(index, tree.number(1)), value)

    if sequence.head == _WHILE:
        step, paths = _through(
            expanded(tree.applied(body, Term("Unit.unit", Term("PUnit")), accumulator)), ending, ()
        )
        return Loop(Form.WHILE, call, (accumulator,), (start,), step, tuple(paths))
    if not sequence.has_type("List"):
        return None
    index = fresh("i", tree.NAT)
    count, item = tree.length(sequence), tree.element_at(sequence, index)
    if sequence.head == "List.range":
        count, item = sequence.args[0], index
    elif sequence.head == "List.range'" and sequence.args[2] == tree.number(1):
        count, item = sequence.args[1], tree.plus(sequence.args[0], index)
    elif sequence.head == "Array.toList":
        count, item = tree.length(sequence.args[0]), tree.element_at(sequence.args[0], index)
    once = expanded(tree.applied(body, *((accumulator, item) if is_fold else (item, accumulator))))
    step, paths = _through(once, ending, ())
    step = Term("ite", tree.BOOL, [tree.claim("LT.lt", index, count), step, _outcome(accumulator)])
    return Loop(
        Form.FOLD if is_fold else Form.FOR,
        call,
        (index, accumulator),
        (tree.number(0), start),
        step,
        (*paths, Path((), result=accumulator)),
        sequence=sequence,
        count=count,
        item=item,
    )


def _through(
    term: Term, ending: Callable[[Term], tuple[Term, ...] | Term], taken: Collection[str]
) -> tuple[Term, list[Path]]:
    """The body as a step, and the ways through it."""
    if term.head in ("Bool.and", "Bool.or") and isinstance(ending(term.args[1]), tuple):
        left, right = term.args
        sides = (
            (right, Term("Bool.false", tree.BOOL))
            if term.head == "Bool.and"
            else (Term("Bool.true", tree.BOOL), right)
        )
        term = Term("ite", term.type, [tree.claim("Eq", left, Term("Bool.true", tree.BOOL)), *sides])
    if term.head in ("ite", "dite") and len(term.args) == 3:
        condition = term.args[0]
        (then, taking), (otherwise, leaving) = (_through(each, ending, taken) for each in term.args[1:])
        paths = [*_under(condition, taking), *_under(tree.negation(condition), leaving)]
        return term.with_args([condition, then, otherwise]), paths
    if term.head == "%match":
        discriminants, arms = tree.arms_of(term)
        new_arms, paths = [], []
        for arm in arms:
            fields, patterns, result = tree.opened_arm(arm, taken)
            step, inner = _through(result, ending, {*taken, *(field.data for field in fields)})
            new_arm = Term("%arm", tree.BOOL, [*patterns, step])
            new_arms.append(reduce(lambda body, field: tree.function(field, body), fields[::-1], new_arm))
            meanings = dict(
                pair for p, d in zip(patterns, discriminants, strict=True) for pair in _fields(p, d)
            )
            paths += [_translated(path, meanings) for path in inner]
        return term.with_args([*discriminants, *new_arms]), paths
    end = ending(term)
    return _outcome(end), [Path((), end) if isinstance(end, tuple) else Path((), result=end)]


def _outcome(end: Sequence[Term] | Term) -> Term:
    if isinstance(end, Term):
        return Term("Prod.mk", tree.BOOL, [Term("Bool.false", tree.BOOL), end])
    values = reduce(
        lambda rest, each: Term("List.cons", tree.BOOL, [each, rest]), end[::-1], Term("List.nil", tree.BOOL)
    )
    return Term("Prod.mk", tree.BOOL, [Term("Bool.true", tree.BOOL), values])


def _under(condition: Term, paths: Sequence[Path]) -> Iterator[Path]:
    return (Path((condition, *path.conditions), path.following, path.result) for path in paths)


def _translated(path: Path, meanings: dict[Term, Term]) -> Path:
    conditions = tuple(tree.replaced(each, meanings) for each in path.conditions)
    following = path.following and tuple(tree.replaced(each, meanings) for each in path.following)
    return Path(conditions, following, path.result and tree.replaced(path.result, meanings))


def _fields(pattern: Term, value: Term) -> Iterator[tuple[Term, Term]]:
    """What each variable of a pattern is, in terms of the value that it matched."""
    match pattern.head, pattern.args:
        case "%var", _:
            yield pattern, value
        case "List.cons", (head, tail):
            yield from _fields(head, Term("List.head!", head.type, [value]))
            yield from _fields(tail, Term("List.tail", tail.type, [value]))
        case "Option.some", (inner,):
            is_lookup = value.head == "GetElem?.getElem?"
            yield from _fields(
                inner, tree.element_at(*value.args) if is_lookup else Term("Option.get!", inner.type, [value])
            )
        case "Prod.mk", (left, right):
            yield from _fields(left, Term("Prod.fst", left.type, [value]))
            yield from _fields(right, Term("Prod.snd", right.type, [value]))
        case "Nat.succ" | "HAdd.hAdd", (inner, *offset):
            yield from _fields(inner, tree.minus(value, offset[0] if offset else tree.number(1)))


def is_tail_recursive(session: Session, name: str) -> bool:
    def holds(term: Term) -> bool:
        if term.head in ("%fun", "%arm"):
            return holds(term.args[-1])
        inner = {
            "ite": 1,
            "dite": 1,
            "Bool.and": 1,
            "Bool.or": 1,
            "%match": int(term.data or 0) if term.head == "%match" else 0,
        }
        first_tail = inner.get(term.head, len(term.args))
        return name not in tree.heads(*term.args[:first_tail]) and all(map(holds, term.args[first_tail:]))

    function = session.definitions.get(name, Definition()).function
    return function is not None and name in tree.heads(function.body) and holds(function.body)
