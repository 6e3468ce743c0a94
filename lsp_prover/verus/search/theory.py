"""What the search knows of the functions, constants and types that a function can name."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import Crate
from lsp_prover.verus.search.terms import Term

# The parts of vstd that the search calculates with. A body is there to say how it takes its argument apart.
_LIBRARY = """verus! {
impl<A> Seq<A> {
    spec fn len(self) -> nat;
    spec fn subrange(self, low: int, high: int) -> Seq<A>;
    spec fn take(self, count: int) -> Seq<A>;
    spec fn skip(self, count: int) -> Seq<A>;
    spec fn push(self, value: A) -> Seq<A>;
    spec fn update(self, at: int, value: A) -> Seq<A>;
    spec fn insert(self, at: int, value: A) -> Seq<A>;
    spec fn remove(self, at: int) -> Seq<A>;
    spec fn add(self, other: Seq<A>) -> Seq<A>;
    spec fn reverse(self) -> Seq<A>;
    spec fn index_of(self, value: A) -> int;
    spec fn to_set(self) -> Set<A>;
    spec fn to_multiset(self) -> Multiset<A>;
    spec fn map<B>(self, f: spec_fn(int, A) -> B) -> Seq<B>;
    spec fn map_values<B>(self, f: spec_fn(A) -> B) -> Seq<B>;
    spec fn contains(self, value: A) -> bool { exists|k: int| 0 <= k < self.len() && self[k] == value }
    spec fn no_duplicates(self) -> bool {
        forall|j: int, k: int| 0 <= j < k < self.len() ==> self[j] != self[k]
    }
    #[verifier::opaque]
    spec fn filter(self, keep: spec_fn(A) -> bool) -> Seq<A> decreases self.len() {
        if self.len() > 0 {
            if keep(self.last()) { self.drop_last().filter(keep).push(self.last()) }
            else { self.drop_last().filter(keep) }
        } else { self }
    }
    spec fn fold_left<B>(self, start: B, f: spec_fn(B, A) -> B) -> B decreases self.len() {
        if self.len() > 0 { f(self.drop_last().fold_left(start, f), self.last()) } else { start }
    }
    spec fn fold_right<B>(self, f: spec_fn(A, B) -> B, end: B) -> B decreases self.len() {
        if self.len() > 0 { self.drop_last().fold_right(f, f(self.last(), end)) } else { end }
    }
}
impl<A> Set<A> {
    spec fn len(self) -> nat;
    spec fn contains(self, value: A) -> bool;
    spec fn insert(self, value: A) -> Set<A>;
    spec fn remove(self, value: A) -> Set<A>;
    spec fn union(self, other: Set<A>) -> Set<A>;
    spec fn intersect(self, other: Set<A>) -> Set<A>;
    spec fn difference(self, other: Set<A>) -> Set<A>;
    spec fn filter(self, keep: spec_fn(A) -> bool) -> Set<A>;
    spec fn subset_of(self, other: Set<A>) -> bool;
    spec fn choose(self) -> A;
}
impl<A> Multiset<A> {
    spec fn len(self) -> nat;
    spec fn count(self, value: A) -> nat;
    spec fn insert(self, value: A) -> Multiset<A>;
    spec fn remove(self, value: A) -> Multiset<A>;
    spec fn add(self, other: Multiset<A>) -> Multiset<A>;
}
impl<K, V> Map<K, V> {
    spec fn len(self) -> nat;
    spec fn dom(self) -> Set<K>;
    spec fn contains_key(self, key: K) -> bool;
    spec fn insert(self, key: K, value: V) -> Map<K, V>;
    spec fn remove(self, key: K) -> Map<K, V>;
}
enum Option<A> { None, Some(A) }
enum Result<A, E> { Ok(A), Err(E) }
spec fn pow(base: int, exponent: nat) -> int;
spec fn pow2(exponent: nat) -> nat;
spec fn abs(x: int) -> nat;
spec fn min(x: int, y: int) -> int;
spec fn max(x: int, y: int) -> int;
}"""


@dataclass(frozen=True, eq=False)
class Definition:
    declared: s.Declared[s.Function]
    module: tuple[str, ...] | None
    """Within the crate. None for a function of vstd."""
    path: Path | None = None

    @property
    def function(self) -> s.Function:
        return self.declared.item

    @property
    def owner(self) -> s.Type | None:
        return self.declared.owner.type if self.declared.owner else None

    @property
    def generics(self) -> tuple[str, ...]:
        owner = self.declared.owner
        return (*self.function.generics.names, *(owner.generics.names if owner else ()))

    @property
    def is_opaque(self) -> bool:
        return any(each.name in ("verifier::opaque", "opaque") for each in self.function.attributes)

    @property
    def is_recursive(self) -> bool:
        return bool(s.clause_expressions(self.function, "decreases"))


@dataclass(frozen=True, eq=False)
class Theory:
    module: tuple[str, ...]
    """That of the function being proved."""
    imported: frozenset[str]
    functions: Mapping[str, list[Definition]]
    """By their last name, those of `module` first."""
    datatypes: Mapping[str, s.Datatype]
    constants: Mapping[str, s.Constant]
    closures: dict[Term, s.Closure] = field(default_factory=dict)
    """Each closure as the user wrote it. To Verus, one that is written another way is another function."""
    bodies: dict[Definition, Term] = field(default_factory=dict)
    """The spec functions that have been read as terms so far."""

    def shows_body_of(self, definition: Definition) -> bool:
        function, home = definition.function, definition.module
        near = home is None or self.module[: len(home)] == home
        return (
            function.mode == "spec" and function.body is not None and (near or "open" in function.modifiers)
        )

    def path_to(self, definition: Definition) -> str:
        name, owner = definition.function.name, definition.owner
        first, rest = (owner.head, [name]) if owner else (name, [])
        if definition.module in (None, self.module) or first in self.imported:
            return "::".join([first, *rest])
        return "::".join(["crate", *(definition.module or ()), first, *rest])


def theory_of(crate: Crate, path: Path, target: s.Declared[s.Function]) -> Theory:
    def module_of(file: Path, declared: s.Declared[s.Item]) -> tuple[str, ...]:
        return (*filter(None, crate.modules[file].split("::")), *declared.module)

    module = module_of(path, target)
    everything: list[tuple[s.Declared[s.Item], tuple[str, ...] | None, Path | None]] = [
        (each, module_of(file, each), file)
        for file in crate.modules
        for each in s.declared(crate.sources[file])
    ]
    everything.sort(key=lambda entry: entry[1] != module)
    everything += [(each, None, None) for each in _library()]
    functions: dict[str, list[Definition]] = defaultdict(list)
    datatypes: dict[str, s.Datatype] = {}
    constants: dict[str, s.Constant] = {}
    for each, home, file in everything:
        match each.item:
            case s.Function() as function:
                functions[function.name].append(
                    Definition(s.Declared(each.name, function, each.parents), home, file)
                )
            case s.Datatype() as datatype:
                datatypes.setdefault(datatype.name, datatype)
            case s.Constant() as constant:
                constants.setdefault(constant.name, constant)
    uses = (item for item, _ in s.items_with_parents(target.parents[0]) if isinstance(item, s.Use))
    imported = frozenset(each.name for use in uses for each in use.imports)
    return Theory(module, imported, dict(functions), datatypes, constants)


@functools.cache
def _library() -> tuple[s.Declared[s.Item], ...]:
    return s.declared(_LIBRARY)
