"""What vstd's and Rust's own functions compute. A value that they leave unspecified raises `Unsure`."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from lsp_prover.verus.testing.types import MAPS, SETS, WIDTHS, Type, bounds, in_bounds, unify, wrapped
from lsp_prover.verus.testing.values import (
    LONGEST_SEQUENCE,
    NONE,
    UNIT,
    Closure,
    Map,
    Multiset,
    Record,
    Unsure,
    Value,
    pack,
    positional,
    some,
    updated,
)

Table = dict[str, Any]
"""Functions by name."""
Sequence = tuple[Value, ...]


def given(condition: object, value: Value = None) -> Value:
    if not condition:
        raise Unsure
    return value


def element(collection: Value, key: Value) -> Value:
    return collection[given(type(collection) is Map or key >= 0, key)]


def _subrange(elements: Sequence, start: int, end: int) -> Value:
    return given(0 <= start <= end <= len(elements), elements[start:end])


def _inserted(elements: Sequence, at: int, value: Value) -> Value:
    return (*_subrange(elements, 0, at), value, *elements[at:])


def _removed(elements: Sequence, at: int) -> Value:
    return _subrange(elements, 0, at) + _subrange(elements, at + 1, len(elements))


def _indices(length: int) -> range:
    given(length <= LONGEST_SEQUENCE)
    return range(length)


def _bag(counts: Iterable[tuple[Value, int]]) -> Multiset:
    return Multiset((value, count) for value, count in counts if count > 0)


def _same(value: Value, *_: Value) -> Value:
    return value


def _each(names: str, function: Callable[..., Value]) -> Table:
    return dict.fromkeys(names.split(), function)


_ANY: Table = _each(
    "view deep_view clone to_vec to_owned as_slice as_ref as_str borrow deref to_string as_bytes", _same
)
_COLLECTIONS: Table = {
    **_each("len spec_len unicode_len", len),
    "is_empty": lambda all_: not all_,
    **_each("contains contains_key", lambda all_, value: value in all_),
    "all": lambda all_, test: all(map(test.call, all_)),
    "any": lambda all_, test: any(map(test.call, all_)),
    "disjoint": lambda one, other: not set(one) & set(other),
}
# The methods that change nothing, by the type of the receiver.
METHODS: dict[type, Table] = {
    tuple: {
        **_ANY,
        **_COLLECTIONS,
        **_each("index spec_index get_char", element),
        "first": lambda seq: seq[0],
        "last": lambda seq: seq[-1],
        "push": lambda seq, value: (*seq, value),
        "update": updated,
        "subrange": _subrange,
        "take": lambda seq, count: _subrange(seq, 0, count),
        "skip": lambda seq, count: _subrange(seq, count, len(seq)),
        "drop_last": lambda seq: given(seq, seq[:-1]),
        "drop_first": lambda seq: given(seq, seq[1:]),
        "add": lambda seq, more: given(len(seq) <= LONGEST_SEQUENCE, seq + more),
        "insert": _inserted,
        "remove": _removed,
        "reverse": lambda seq: seq[::-1],
        "filter": lambda seq, test: tuple(filter(test.call, seq)),
        "map": lambda seq, change: tuple(change.call(*pair) for pair in enumerate(seq)),
        "map_values": lambda seq, change: tuple(map(change.call, seq)),
        "fold_left": lambda seq, start, step: functools.reduce(step.call, seq, start),
        "fold_right": lambda seq, step, end: functools.reduce(lambda b, a: step.call(a, b), seq[::-1], end),
        "flatten": lambda seqs: tuple(value for seq in seqs for value in seq),
        "zip_with": lambda seq, other: tuple(pack(*pair) for pair in zip(seq, other, strict=True)),
        "no_duplicates": lambda seq: len(set(seq)) == len(seq),
        "index_of": lambda seq, value: given(seq.count(value) == 1, seq.index(value)),
        "is_prefix_of": lambda seq, whole: whole[: len(seq)] == seq,
        "is_suffix_of": lambda seq, whole: whole[::-1][: len(seq)] == seq[::-1],
        "max": lambda seq: max(seq, default=0),
        "min": lambda seq: min(seq, default=0),
        "sort": lambda seq: tuple(sorted(seq)),
        "to_set": frozenset,
        "to_multiset": lambda seq: _bag(Counter(seq).items()),
    },
    frozenset: {
        **_ANY,
        **_COLLECTIONS,
        "finite": lambda _: True,
        "insert": lambda set_, value: set_ | {value},
        "remove": lambda set_, value: set_ - {value},
        **_each("union add", frozenset.union),
        **_each("intersect mul", frozenset.intersection),
        **_each("difference sub", frozenset.difference),
        "subset_of": frozenset.issubset,
        "filter": lambda set_, test: frozenset(filter(test.call, set_)),
        "map": lambda set_, change: frozenset(map(change.call, set_)),
    },
    Map: {
        **_ANY,
        **_COLLECTIONS,
        **_each("index spec_index", element),
        "dom": frozenset,
        "values": lambda map_: frozenset(map_.values()),
        "get": lambda map_, key: some(map_[key]) if key in map_ else NONE,
        "insert": lambda map_, key, value: Map([*map_.items(), (key, value)]),
        "remove": lambda map_, key: Map(pair for pair in map_.items() if pair[0] != key),
        "contains_value": lambda map_, value: value in map_.values(),
        "contains_pair": lambda map_, key, value: (key, value) in map_.items(),
        "submap_of": lambda map_, whole: map_.items() <= whole.items(),
        "union_prefer_right": lambda left, right: Map([*left.items(), *right.items()]),
        "restrict": lambda map_, keys: Map(pair for pair in map_.items() if pair[0] in keys),
        "remove_keys": lambda map_, keys: Map(pair for pair in map_.items() if pair[0] not in keys),
    },
    Multiset: {
        **_COLLECTIONS,
        "len": lambda bag: sum(bag.values()),
        "count": lambda bag, value: bag.get(value, 0),
        "insert": lambda bag, value: _bag([*bag.items(), (value, bag.get(value, 0) + 1)]),
        "remove": lambda bag, value: _bag((key, count - (key == value)) for key, count in bag.items()),
        "add": lambda bag, more: _bag((Counter(dict(bag)) + Counter(dict(more))).items()),
        "sub": lambda bag, less: _bag((key, count - less.get(key, 0)) for key, count in bag.items()),
        "subset_of": lambda bag, whole: all(count <= whole.get(key, 0) for key, count in bag.items()),
    },
    Record: {
        **_ANY,
        **_each(
            "view borrow", lambda record: record.values[0] if record.type in ("Ghost", "Tracked") else record
        ),
        **{
            name: lambda record, variant=variant: record.variant == variant
            for variant in ("Some", "None", "Ok", "Err")
            for name in (f"is_{variant}", f"is_{variant.lower()}")
        },
        **_each(
            "unwrap expect get_Some_0 get_Ok_0",
            lambda record, *_: given(record.variant in ("Some", "Ok"), record).values[0],
        ),
        "unwrap_or": lambda record, default: (
            record.values[0] if record.variant in ("Some", "Ok") else default
        ),
    },
    int: {**_ANY, "min": min, "max": max, "abs_diff": lambda a, b: abs(a - b)},
    bool: _ANY,
    str: _ANY,
    Closure: {},
}
# Where executable code means something else by the same name.
CODE_METHODS: dict[type, Table] = {
    tuple: {
        "get": lambda seq, at: some(seq[at]) if at < len(seq) else NONE,
        "first": lambda seq: some(seq[0]) if seq else NONE,
        "last": lambda seq: some(seq[-1]) if seq else NONE,
        "as_bytes": lambda text: tuple("".join(text).encode()),
    }
}
# Methods of executable code that change their receiver. Each gives the new receiver and the result.
CHANGES: dict[type, Table] = {
    tuple: {
        **_each("push push_back", lambda seq, value: ((*seq, value), UNIT)),
        "push_front": lambda seq, value: ((value, *seq), UNIT),
        **_each("pop pop_back", lambda seq: (seq[:-1], some(seq[-1]) if seq else NONE)),
        "pop_front": lambda seq: (seq[1:], some(seq[0]) if seq else NONE),
        "set": lambda seq, at, value: (updated(seq, at, value), UNIT),
        "insert": lambda seq, at, value: (_inserted(seq, at, value), UNIT),
        "remove": lambda seq, at: (_removed(seq, at), seq[at]),
        "swap_remove": lambda seq, at: (updated(seq, at, seq[-1])[:-1], seq[at]),
        "swap": lambda seq, a, b: (updated(updated(seq, a, seq[b]), b, seq[a]), UNIT),
        "clear": lambda _: ((), UNIT),
        "truncate": lambda seq, length: (seq[:length], UNIT),
        "split_off": lambda seq, at: (_subrange(seq, 0, at), seq[at:]),
        "resize": lambda seq, length, value: (
            seq[:length] + (value,) * len(_indices(length - len(seq))),
            UNIT,
        ),
        **_each("append extend_from_slice", lambda seq, more: (METHODS[tuple]["add"](seq, more), UNIT)),
        "reserve": lambda seq, _: (seq, UNIT),
    },
    frozenset: {
        "insert": lambda set_, value: (set_ | {value}, value not in set_),
        "remove": lambda set_, value: (set_ - {value}, value in set_),
    },
    Map: {
        name: lambda map_, key, *rest, name=name: (
            METHODS[Map][name](map_, key, *rest),
            METHODS[Map]["get"](map_, key),
        )
        for name in ("insert", "remove")
    },
    Record: {"take": lambda option: (NONE, option)},
}
# What executable code must show before it calls these, with `{0}` for the receiver.
REQUIREMENTS = {
    **dict.fromkeys(("set", "remove", "swap_remove", "get_char"), "{1} < {0}@.len()"),
    **dict.fromkeys(("insert", "split_off"), "{1} <= {0}@.len()"),
    "swap": "{1} < {0}@.len() && {2} < {0}@.len()",
    "unwrap": "{0} is Some",
    "expect": "{0} is Some",
}
# By the last two names of their path, or the last one.
FUNCTIONS: Table = {
    **_each("Seq::empty Vec::new Vec::with_capacity VecDeque::new String::new", lambda *_: ()),
    **_each("Set::empty HashSet::new HashSetWithView::new BTreeSet::new", frozenset),
    **_each("Map::empty HashMap::new HashMapWithView::new BTreeMap::new", Map),
    **_each("Box::new Rc::new Arc::new", _same),
    **_each("set_int_range Set::range", lambda low, high: frozenset(low + at for at in _indices(high - low))),
    **{name: functools.partial(positional, "Result", name) for name in ("Ok", "Err")},
    **{name: functools.partial(positional, name, name) for name in ("Ghost", "Tracked")},
    "Some": some,
    "Multiset::empty": Multiset,
    "Multiset::singleton": lambda value: Multiset([(value, 1)]),
    "Seq::new": lambda length, make: tuple(map(make.call, _indices(length))),
    "Seq::singleton": lambda value: (value,),
    "slice_subrange": _subrange,
    "min": min,
    "max": max,
    "abs": abs,
    "pow": lambda base, exponent: base ** given(0 <= exponent <= 512 and abs(base) < 2**128, exponent),
    "pow2": lambda exponent: 2 ** given(0 <= exponent <= 4096, exponent),
    "sorted_by": lambda seq, before: all(
        before.call(a, b) for at, a in enumerate(seq) for b in seq[at + 1 :]
    ),
}

_EXACT: dict[str, Callable[..., Any]] = {"add": int.__add__, "sub": int.__sub__, "mul": int.__mul__}


def integer_method(name: str, head: str, left: int, right: int) -> Value:
    """`checked_add`, `wrapping_mul`, `saturating_sub` and their kin."""
    style, _, operation = name.partition("_")
    exact, limits = _EXACT[operation](left, right), bounds(head)
    given(head in WIDTHS)
    assert limits is not None
    if style == "checked":
        return some(exact) if in_bounds(exact, limits) else NONE
    if style == "saturating":
        return max(limits[0] or 0, min(limits[1] or 0, exact))
    return given(style == "wrapping", wrapped(exact, head))


def method_type(receiver: Type, name: str, arguments: list[Type], *, is_ghost: bool) -> Type:
    """The type of its result. What the call shows about the arguments is noted in them."""
    head, member = receiver.known.head, receiver.argument()
    if name in ("len", "unicode_len"):
        return Type("nat" if is_ghost else "usize")
    if is_ghost:
        if name == "view" and head in ("Ghost", "Tracked"):
            return member
        return (
            member
            if name in ("index", "first", "last", "unwrap")
            else receiver
            if name in _KEEPS_TYPE
            else Type()
        )
    if head in SETS or head in MAPS:
        for at, argument in enumerate(arguments):
            unify(argument, receiver.argument(at))
        return Type("Option", (receiver.argument(1),)) if head in MAPS else Type()
    if name.partition("_")[2] in _EXACT or name in ("min", "max"):
        same = unify(receiver, arguments[0]) if arguments else receiver
        return Type("Option", (same,)) if name.startswith("checked") else same
    wanted = {"i": Type("usize"), "e": member, "s": receiver}
    for letter, argument in zip(_PARAMETERS.get(name, ""), arguments, strict=False):
        unify(argument, wanted[letter])
    if name in ("pop", "pop_back", "pop_front", "get", "first", "last"):
        return Type("Option", (member,))
    if name in ("remove", "swap_remove", "unwrap", "expect", "unwrap_or", "get_char"):
        return member
    return Type("[]", (Type("u8"),)) if name == "as_bytes" else receiver if name in _KEEPS_TYPE else Type()


def function_type(names: tuple[str, ...], arguments: list[Type]) -> Type:
    if names[-1] in ("Some", "Ghost", "Tracked"):
        return Type("Option" if names[-1] == "Some" else names[-1], tuple(arguments))
    if names[-1] == "Ok":
        return Type("Result", (*arguments, Type()))
    if names[-2:-1] in (("Box",), ("Rc",), ("Arc",)) or names[-1] == "slice_subrange":
        return arguments[0] if arguments else Type()
    home = names[-2] if len(names) > 1 and names[-2][:1].isupper() else ""
    return Type(home, (Type(), Type()) if home in MAPS else (Type(),)) if home else Type()


_KEEPS_TYPE = frozenset(
    {*_ANY, "push", "update", "subrange", "take", "skip", "drop_last", "drop_first", "reverse", "split_off"}
)
# An index, an element, or the receiver's own type.
_PARAMETERS = {
    **dict.fromkeys(("push", "push_back", "push_front", "contains", "unwrap_or"), "e"),
    **dict.fromkeys(("set", "insert", "resize"), "ie"),
    **dict.fromkeys(("remove", "swap_remove", "get", "truncate", "split_off", "get_char", "swap"), "ii"),
    **dict.fromkeys(("append", "extend_from_slice"), "s"),
}
