"""Claims about the part of a computation that a loop has done, and about the part that remains."""

from collections.abc import Iterator, Sequence
from itertools import product

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.fronts import Front, Guess
from lsp_prover.verus.search.loops import Setting
from lsp_prover.verus.search.normalising import unfolded
from lsp_prover.verus.search.scope import BOOL, Scope, bare
from lsp_prover.verus.search.simplifying import length_of, simplified
from lsp_prover.verus.search.terms import Term

_Rewrite = dict[Term, Term]


def parts_done(
    claim: Term, fronts: Sequence[Front], setting: Setting, way: int = 1
) -> Iterator[tuple[Term, Term]]:
    """Each such sequence with the part of it that is done, or with `way` negative the part that is not."""
    for whole, front in product(_wholes(claim, setting), fronts[:3]):
        base, (low, high) = (
            (whole.receiver, whole.arguments)
            if isinstance(whole, s.MethodCall)
            else (whole, (t.ZERO, length_of(whole)))
        )
        yield (
            whole,
            t.part(base, low, front.edge) if front.direction == way else t.part(base, front.edge, high),
        )


def with_rest_to_do(claim: Term, fronts: Sequence[Front], setting: Setting) -> Iterator[Guess]:
    """`total == f(all)` becomes `total + f(rest) == f(all)`, and the like."""
    turn, scope = setting.turn, setting.scope
    if not isinstance(claim, s.Binary) or claim.operator != "==":
        return
    for total, whole in ((claim.left, claim.right), (claim.right, claim.left)):
        if (
            turn.mentions_change(whole)
            or not isinstance(whole, s.Call | s.MethodCall | s.Binary)
            or s.callee(whole) == "len"
        ):
            continue
        for rest in _rests(whole, fronts, setting):
            yield Guess(t.equal(rest, whole))
            if not turn.mentions_change(total) or not are_comparable(total, whole, scope):
                continue
            if scope.is_sequence(total):
                joined = [t.method(total, "add", rest), t.method(rest, "add", total)]
            elif scope.is_integer(total):
                multiplies = any(
                    isinstance(value := path.value(total), s.Binary) and value.operator == "*"
                    for path in turn.paths
                )
                joined = [s.Binary("*" if multiplies else "+", total, rest)]
            else:
                joined = [
                    s.Binary(sign, total, rest) for sign in ("&&", "||") if scope.type_of(total) == BOOL
                ]
            yield from (Guess(t.equal(each, whole), against_the_grain(rest, scope)) for each in joined)


def against_the_grain(claim: Term, scope: Scope) -> int:
    """The level for a claim about a part of a sequence. A function that takes a sequence apart from one end
    says nothing of a part that grows at the other, short of a lemma."""
    for call in t.subterms(claim):
        for part in (each for each in s.arguments_of(call) if s.callee(each) == "subrange"):
            _, low, high = s.arguments_of(part)
            is_prefix = t.gap(high, length_of(s.arguments_of(part)[0])) != 0 and (
                low == t.ZERO or t.size(low) <= t.size(high)
            )
            size = length_of(part)
            peeled = t.part(part, t.ONE, size) if is_prefix else t.part(part, t.ZERO, t.plus(size, -1))
            if s.callee(call) not in ("len", "subrange") and t.occurs(
                simplified(peeled), unfolded(call, scope) or t.TRUE
            ):
                return 2 if is_prefix == (low == t.ZERO) else 0
    return 0


def are_comparable(first: Term, second: Term, scope: Scope) -> bool:
    if scope.is_integer(first):
        return scope.is_integer(second)
    if scope.is_sequence(first):
        return scope.is_sequence(second)
    return bare(scope.type_of(first)) == bare(scope.type_of(second))


def _wholes(claim: Term, setting: Setting) -> list[Term]:
    """The sequences that the claim takes as a whole, and that the loop leaves alone."""
    found: list[Term] = []
    for each in s.walk(claim, lambda node: not isinstance(node, s.Closure)):
        if isinstance(each, s.Call | s.MethodCall) and s.callee(each) not in (
            "len",
            "subrange",
            "old",
            "update",
        ):
            found += s.arguments_of(each)
        elif isinstance(each, s.Binary) and each.operator == "==":
            found += (each.left, each.right)
    plain = [each for each in t.unique(found) if s.callee(each) in ("", "old", "subrange")]
    return [
        each
        for each in plain
        if setting.scope.is_sequence(each)
        and not setting.turn.mentions_change(each)
        and not t.loose_variables(each)
    ]


def _rests(whole: Term, fronts: Sequence[Front], setting: Setting) -> list[Term]:
    """The same computation, started again from the present values."""
    starts: list[tuple[Term, Term]] = [
        (setting.on_entry(each), each) for each in map(s.Name, setting.turn.modified)
    ]
    present = [(start, each) for start, each in starts if t.occurs(start, whole) and start != whole]
    choices = [
        [(start, each) for one, each in present if one == start]
        for start in t.unique(start for start, _ in present)
    ]
    rewrites: list[_Rewrite] = [dict(some) for some in product(*choices)][:4]
    rewrites += [{start: each} for start, each in present]
    parts = [{old: new} for old, new in parts_done(whole, fronts, setting, -1)]
    rewrites += [*parts, *({**one, **other} for one in rewrites for other in parts)]
    counter = setting.turn.counter
    if counter and counter.stop and counter.direction > 0 and not setting.turn.moves(counter.stop):
        left: _Rewrite = {counter.stop: t.minus(counter.stop, counter.term)}
        rewrites += [left, *({**left, start: each} for start, each in present if each != counter.term)]
    found = [t.replaced(whole, each) for each in rewrites]
    if isinstance(whole, s.Call) and len(present) > len(choices):
        # Several variables start alike, as in `go(s, 0, 0)`, so each argument chooses for itself.
        options = [
            [each for start, each in present if start == argument] or [argument]
            for argument in whole.arguments
        ]
        found += [s.Call(whole.function, some) for some in product(*options)][:9]
    return [each for each in t.unique(found) if each != whole]
