"""What the commonest constants of Lean's library compute, on Python values.

Numbers and characters are `int`, propositions are `bool`, and functions take one argument at a time. Lists,
arrays, strings, pairs and options are tuples. Any other constructor gives a tuple that starts with its name.
"""

import math
from collections.abc import Callable, Sequence
from functools import cmp_to_key, reduce
from itertools import combinations
from typing import Any

Value = Any
_LONGEST = 400


class OutOfReach(ArithmeticError):
    """The value would take too long to compute."""


def small(count: int) -> int:
    if count > _LONGEST:
        raise OutOfReach
    return count


def _power(base: int, exponent: int) -> int:
    small(base.bit_length())
    return int(base ** small(exponent))


def _remainder(a: int, b: int) -> int:
    return a % abs(b) if b else a


def _set(xs: Value, i: int, x: Value) -> Value:
    return (*xs[:i], x, *xs[i + 1 :]) if i < len(xs) else xs


def _index(test: Callable[[Value], bool], xs: Sequence[Value]) -> int:
    return next((i for i, x in enumerate(xs) if test(x)), len(xs))


def _erase_at(xs: Value, i: int) -> Value:
    return xs[:i] + xs[i + 1 :]


def _swap(xs: Value, i: int, j: int) -> Value:
    return _set(_set(xs, i, xs[j]), j, xs[i]) if max(i, j) < len(xs) else xs


def _is_sublist(xs: Value, ys: Value) -> bool:
    remaining = iter(ys)
    return all(x in remaining for x in xs)


def _for_in(xs: Value, state: Value, body: Value) -> Value:
    for x in xs:
        step, state = body(x)(state)
        if step == "ForInStep.done":
            break
    return state


INLINE = {
    "And Bool.and": "({} and {})", "Or Bool.or": "({} or {})", "Not Bool.not": "(not {})",
    "%implies": "(not {} or {})", "Eq Iff BEq.beq": "({} == {})", "Ne bne Bool.xor": "({} != {})",
    "LT.lt": "({} < {})", "LE.le": "({} <= {})", "GT.gt": "({} > {})", "GE.ge": "({} >= {})",
    "ite dite cond": "({1} if {0} else {2})", "True Bool.true": "True", "False Bool.false": "False",
    "HAdd.hAdd HAppend.hAppend List.append String.append Nat.add": "({} + {})", "HMul.hMul": "({} * {})",
    "Neg.neg": "(-{})", "HXor.hXor": "({} ^ {})", "HAnd.hAnd": "({} & {})", "HOr.hOr": "({} | {})",
    "HShiftRight.hShiftRight": "({} >> {})", "Nat.succ": "({} + 1)", "Nat.zero": "0",
    "List.nil Option.none Array.empty Unit.unit PUnit.unit Array.emptyWithCapacity Array.mkEmpty": "()",
    "List.cons": "(({},) + {})", "Option.some String.singleton Char.toString": "({},)",
    "Prod.mk MProd.mk": "({}, {})", "Prod.fst MProd.fst List.head": "{}[0]", "Prod.snd MProd.snd": "{}[1]",
    "Array.push String.push List.concat": "({} + ({},))", "Membership.mem": "({1} in {0})",
    "List.length Array.size String.length": "len({})", "GetElem.getElem List.get": "{}[{}]",
    "List.getLast Array.back": "{}[-1]", "Option.get": "{}[0]",
    "Decidable.decide Nat.cast Int.ofNat Char.toNat Char.ofNat Char.val UInt32.toNat Fin.val Subtype.val id "
    "Array.toList Array.mk List.toArray String.toList String.data String.mk String.ofList List.asString "
    "Option.toList Id.run Pure.pure": "{}",
}  # fmt: skip

_SHARED: dict[str, Callable[..., Value]] = {
    "map": lambda f, xs: tuple(map(f, xs)),
    "mapIdx": lambda f, xs: tuple(f(i)(x) for i, x in enumerate(xs)),
    "filter": lambda p, xs, a=0, b=None: tuple(filter(p, xs[a:b])),
    "flatMap": lambda f, xs: tuple(y for x in xs for y in f(x)),
    "filterMap": lambda f, xs, a=0, b=None: tuple(y for x in xs[a:b] for y in f(x)),
    "flatten": lambda xs: tuple(y for x in xs for y in x),
    "foldl": lambda f, start, xs, a=0, b=None: reduce(lambda acc, x: f(acc)(x), xs[a:b], start),
    "foldr": lambda f, start, xs: reduce(lambda acc, x: f(x)(acc), reversed(xs), start),
    "any": lambda xs, p, a=0, b=None: any(map(p, xs[a:b])),
    "all": lambda xs, p, a=0, b=None: all(map(p, xs[a:b])),
    "count": lambda x, xs: xs.count(x),
    "countP": lambda p, xs: sum(map(p, xs)),
    "contains": lambda xs, x: x in xs,
    "isEmpty": lambda xs: not xs,
    "reverse": lambda xs: xs[::-1],
    "sum": sum,
    "range": lambda n: tuple(range(small(n))),
    "range'": lambda start, n, step=1: tuple(start + step * i for i in range(small(n))),
    "replicate": lambda n, x: (x,) * small(n),
    "zip": lambda xs, ys: tuple(zip(xs, ys, strict=False)),
    "zipWith": lambda f, xs, ys: tuple(f(x)(y) for x, y in zip(xs, ys, strict=False)),
    "zipIdx": lambda xs, start=0: tuple((x, i) for i, x in enumerate(xs, start)),
    "find?": lambda p, xs: tuple(filter(p, xs))[:1],
    "findIdx": _index,
    "findIdx?": lambda p, xs: tuple(i for i, x in enumerate(xs) if p(x))[:1],
    "idxOf": lambda x, xs: _index(lambda y: x == y, xs),
    "takeWhile": lambda p, xs: xs[: _index(lambda x: not p(x), xs)],
    "set": _set,
    "eraseIdx": _erase_at,
    "erase": lambda xs, x: _erase_at(xs, _index(lambda y: x == y, xs)),
    "getD": lambda xs, i, default: xs[i] if i < len(xs) else default,
    "extract": lambda xs, a, b: xs[a:b],
    "Perm": lambda xs, ys: sorted(xs) == sorted(ys),
}

FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{f"List.{name} Array.{name}": meaning for name, meaning in _SHARED.items()},
    "HDiv.hDiv": lambda a, b: (a - _remainder(a, b)) // b if b else 0,
    "HMod.hMod": _remainder,
    "HPow.hPow": _power,
    "HShiftLeft.hShiftLeft": lambda a, b: a << small(b),
    "Dvd.dvd": lambda a, b: _remainder(b, a) == 0,
    "Max.max Nat.max": max,
    "Min.min Nat.min": min,
    "Int.natAbs abs": abs,
    "Int.toNat": lambda a: max(a, 0),
    "Nat.gcd Int.gcd": math.gcd,
    "Char.isUpper": lambda c: 65 <= c <= 90,
    "Char.isLower": lambda c: 97 <= c <= 122,
    "Char.isDigit": lambda c: 48 <= c <= 57,
    "Char.toUpper": lambda c: c - 32 * (97 <= c <= 122),
    "Char.toLower": lambda c: c + 32 * (65 <= c <= 90),
    "GetElem?.getElem?": lambda xs, i: xs[i : i + 1],
    "HasSubset.Subset": lambda xs, ys: all(x in ys for x in xs),
    "List.take": lambda n, xs: xs[:n],
    "List.drop": lambda n, xs: xs[n:],
    "List.tail": lambda xs: xs[1:],
    "List.dropLast Array.pop": lambda xs: xs[:-1],
    "List.head?": lambda xs: xs[:1],
    "List.getLast? Array.back?": lambda xs: xs[-1:],
    "List.elem": lambda x, xs: x in xs,
    "List.isPerm": _SHARED["Perm"],
    "List.eraseDups": lambda xs: tuple(dict.fromkeys(xs)),
    "List.Pairwise": lambda r, xs: all(r(x)(y) for x, y in combinations(xs, 2)),
    "List.mergeSort": lambda xs, le: tuple(sorted(xs, key=cmp_to_key(lambda x, y: le(y)(x) - le(x)(y)))),
    "List.max?": lambda xs: (max(xs),) if xs else (),
    "List.min?": lambda xs: (min(xs),) if xs else (),
    "List.Nodup": lambda xs: len(set(xs)) == len(xs),
    "List.Sublist": _is_sublist,
    "List.IsPrefix": lambda xs, ys: ys[: len(xs)] == xs,
    "List.IsSuffix": lambda xs, ys: ys[max(0, len(ys) - len(xs)) :] == xs,
    "Array.set! Array.setIfInBounds": _set,
    "Array.eraseIdx! Array.eraseIdxIfInBounds": _erase_at,
    "Array.swap Array.swapIfInBounds": _swap,
    "Array.take": lambda xs, n: xs[:n],
    "Array.drop": lambda xs, n: xs[n:],
    "Array.modify": lambda xs, i, f: _set(xs, i, f(xs[i])) if i < len(xs) else xs,
    "String.isEmpty Option.isNone": _SHARED["isEmpty"],
    "String.foldl": _SHARED["foldl"],
    "String.map Option.map": _SHARED["map"],
    "Option.isSome": bool,
    "Option.getD List.headD": lambda xs, default: xs[0] if xs else default,
    "Bind.bind": lambda x, f: f(x),
    "Std.Legacy.Range.mk Std.Range.mk": lambda start, stop, step: tuple(range(start, small(stop), step)),
    "ForIn.forIn ForIn'.forIn'": _for_in,
}

INLINE = {name: meaning for names, meaning in INLINE.items() for name in names.split()}
FUNCTIONS = {name: meaning for names, meaning in FUNCTIONS.items() for name in names.split()}
