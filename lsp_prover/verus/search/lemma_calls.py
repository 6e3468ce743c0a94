"""Calls of lemmas whose conclusions speak of the terms at hand."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product

from lsp_prover.verus import syntax as s
from lsp_prover.verus.lemmas import Lemma
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.additions import Addition
from lsp_prover.verus.search.normalising import Bindings, contract_of, opened, scope_within
from lsp_prover.verus.search.scope import UNKNOWN, Scope, bare, is_integer, is_sequence
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.sites import Site
from lsp_prover.verus.search.terms import Term
from lsp_prover.verus.search.theory import Definition
from lsp_prover.verus.search.writing import forall_header, named_variables, text_of

_MOST_PER_LEMMA = 8
_MOST_FROM_PROJECT = 40
_MOST_FROM_LIBRARY = 24
_GROUP = 6
# What Verus knows well enough without a lemma.
_PLAIN = frozenset(
    {"", "len", "old", "subrange", "push", "update", "add", "empty", "new", "insert", "remove", "dom"}
)


@dataclass(frozen=True, eq=False)
class Callable:
    """A lemma, read as terms."""

    lemma: Lemma
    outer: Scope

    @property
    def is_library(self) -> bool:
        return self.lemma.path.startswith("vstd::") or self.lemma.owner.partition("<")[0] in (
            "Seq",
            "Set",
            "Map",
            "Multiset",
        )

    @cached_property
    def definition(self) -> Definition:
        owner = s.parse_type(self.lemma.owner)
        generics = s.Generics(names=tuple(each.text for each in owner.arguments if len(each.text) == 1))
        parents = (s.Container(owner.head, "impl", (), generics, owner),) if self.lemma.owner else ()
        return Definition(s.Declared(self.lemma.name, self.lemma.function, parents), None)

    @cached_property
    def scope(self) -> Scope:
        return scope_within(self.definition, self.outer)

    @cached_property
    def requires(self) -> list[Term]:
        return contract_of(self.definition, "requires", self.outer)

    @cached_property
    def ensures(self) -> list[Term]:
        return contract_of(self.definition, "ensures", self.outer)

    @cached_property
    def names(self) -> list[str]:
        return [each.name for each in self.lemma.function.parameters]

    @cached_property
    def patterns(self) -> list[Term]:
        """The parts of its conclusion that are worth matching, the largest first."""
        claims = (
            self.ensures
            if self.is_library
            else [*self.ensures, *(opened(each, self.scope) for each in self.ensures)]
        )
        parts = t.unique(part for each in claims for part in t.subterms(each))
        telling = [
            each for each in parts if _is_telling(each, self.is_library) and not t.loose_variables(each)
        ]
        whole = [each for each in self.ensures if not self.is_library and t.size(each) > 3]
        return sorted(t.unique([*telling, *whole]), key=lambda each: -t.size(each))[:6]


def lemma_hints(site: Site, lemmas: Sequence[Callable]) -> Iterator[Addition]:
    """The best fits first. Those from vstd are many, so they come in small groups."""
    project = [each for each in lemmas if not each.is_library]
    direct = _fitting(site, project, _MOST_PER_LEMMA)
    # What one lemma requires, another may ensure.
    needs = tuple(s.substitute(each, values) for lemma, values in direct[:_GROUP] for each in lemma.requires)
    earlier = _fitting(Site(site.offset, site.scope, (), needs), project, 2) if needs else []
    for calls, most in (
        ([*(each for each in earlier[:_GROUP] if each not in direct), *direct], _MOST_FROM_PROJECT),
        (_fitting(site, [each for each in lemmas if each.is_library], 2), _MOST_FROM_LIBRARY),
    ):
        for rank, hint in enumerate(islice(filter(None, (_call(*each, site) for each in calls)), most)):
            is_grouped = not hint.lemma or rank >= 3 * _GROUP
            yield (
                replace(hint, group=f"lemmas {rank // _GROUP}", cost=hint.cost + rank / 10)
                if is_grouped
                else hint
            )


def _fitting(site: Site, lemmas: Sequence[Callable], most: int) -> list[tuple[Callable, Bindings]]:
    """At most so many calls of each lemma."""
    words, by_head = _words(site), defaultdict[str, list[Term]](list)
    for term in site.terms:
        by_head[_head(term)].append(term)
    calls = [
        (score, each, values)
        for each in lemmas
        if _may_fit(each, words)
        for score, values in sorted(_instances(each, by_head, site), key=lambda found: -found[0])[:most]
    ]
    return [(each, values) for _, each, values in sorted(calls, key=lambda call: -call[0])]


def lifted_hints(start: Site, sites: Sequence[Site], lemmas: Sequence[Callable]) -> Iterator[Addition]:
    """A project's lemma for all values at once, for when the terms that need it lie under a quantifier."""
    heads = {
        s.callee(each)
        for site in sites
        for each in site.parts
        if t.loose_variables(each) or not t.is_known(each)
    } - _PLAIN
    for each in lemmas:
        if (
            each.is_library
            or not heads.intersection(each.lemma.words)
            or each.definition.generics
            or not each.names
        ):
            continue
        if not any(s.callee(pattern) in heads for pattern in each.patterns):
            continue
        parameters = tuple(
            t.binder(s.Name(f"{'it' if name == 'self' else name}'"), bare(each.scope.types[name]))
            for name in each.names
        )
        primed = {name: s.Name(one.name) for name, one in zip(each.names, parameters, strict=True)}
        claim = s.substitute(t.implies(t.all_of(each.requires), t.all_of(each.ensures)), primed)
        named, scope = named_variables(s.Quantifier("forall", parameters, claim), start.scope)
        values: Bindings = {
            name: s.Name(one.name) for name, one in zip(each.names, named.parameters, strict=True)
        }
        call, head = _call(each, values, replace(start, scope=scope)), forall_header(named, start.scope)
        triggers = [one for one in each.patterns if s.callee(one) in heads]
        if call and head:
            hint = start.hint(head, call.method, 1, call.cost + 4, children=[replace(call, children=())])
            yield replace(
                hint, lemma=call.lemma, group=call.lemma if len(each.names) > 2 or len(triggers) > 1 else ""
            )


def call_text(path: str, definition: Definition, values: Bindings, scope: Scope) -> str:
    """Empty if an argument cannot be written, or has the wrong type."""
    parameters = definition.function.parameters
    arguments = tuple(values[each.name] for each in parameters)
    wanted = scope.signature_of(s.Call(s.Name(path), arguments), definition)[0]
    if any(each.mode for each in parameters) or not all(
        _fits(scope.type_of(each), type) for each, type in zip(arguments, wanted, strict=True)
    ):
        return ""
    is_method = bool(parameters) and parameters[0].name == "self"
    if is_method and not is_sequence(wanted[0]):
        wanted[0] = scope.type_of(arguments[0])
    texts = [text_of(each, scope, type) for each, type in zip(arguments, wanted, strict=True)]
    if not all(texts):
        return ""
    if not is_method:
        return f"{path}({', '.join(texts)})"
    return s.show(
        t.method(s.parse_expression(texts[0]), definition.function.name, *map(s.parse_expression, texts[1:]))
    )


def _call(lemma: Callable, values: Bindings, site: Site) -> Addition | None:
    name = lemma.lemma.path.rpartition("::")[2]
    is_imported = name in site.scope.theory.imported and not lemma.lemma.owner
    text = call_text(name if is_imported else lemma.lemma.path, lemma.definition, values, site.scope)
    conditions = [simplified(s.substitute(each, values)) for each in lemma.requires]
    if not text or t.FALSE in conditions:
        return None
    method, cost = (
        ("vstd lemmas", 4) if lemma.is_library else ("the project's lemmas", 3 + 20 * lemma.lemma.is_open)
    )
    tests = [each for each in conditions if not s.find(each, s.Parameter)]
    hint = site.hint(text, method, 1, cost, tests)
    return replace(hint, lemma="" if lemma.is_library else lemma.lemma.name)


def _instances(lemma: Callable, by_head: dict[str, list[Term]], site: Site) -> Iterator[tuple[int, Bindings]]:
    """Values for its parameters, each with how much of the lemma they match."""

    def extensions(found: Bindings, patterns: Sequence[Term]) -> Iterator[tuple[int, Bindings]]:
        missing = [name for name in lemma.names if name not in found]
        if not missing:
            yield 0, found
            return
        useful = [each for each in patterns if t.variables(each).intersection(missing)]
        matched = False
        for pattern in useful:
            for term in by_head.get(_head(pattern), ()):
                if (more := t.matched(pattern, term, lemma.names, found)) is not None:
                    matched = True
                    yield from ((score + t.size(pattern), each) for score, each in extensions(more, useful))
            if matched and found:
                return
        if found and not matched and len(missing) <= (len(found) > 2 if lemma.is_library else 2):
            options = [_fillers(lemma.scope.types[name], site) for name in missing]
            yield from (
                (-2, {**found, **dict(zip(missing, some, strict=True))}) for some in product(*options)
            )

    if not lemma.names and not any(each in by_head.get(_head(each), ()) for each in lemma.patterns):
        return
    seen = set()
    for score, values in islice(extensions({}, lemma.patterns), 12 if lemma.is_library else 60):
        key = tuple(values[name] for name in lemma.names)
        if key not in seen and simplified(s.substitute(t.all_of(lemma.ensures), values)) != t.TRUE:
            seen.add(key)
            present = (simplified(s.substitute(each, values)) for each in lemma.patterns)
            found = sum(2 if each in by_head.get(_head(each), ()) else -2 for each in present)
            yield score + found - 6 * (len(key) - len(set(key))), values


def _fillers(type: s.Type, site: Site) -> list[Term]:
    variables = [
        each for each in site.terms if isinstance(each, s.Name) and _fits(site.scope.type_of(each), type)
    ]
    sums = [each for each in site.terms if is_integer(type) and isinstance(each, s.Index)]
    return [*variables, *(each.index for each in sums)][:3] + ([t.ZERO, t.ONE] if is_integer(type) else [])


def _fits(actual: s.Type, wanted: s.Type) -> bool:
    if UNKNOWN in (actual, wanted) or wanted.text.startswith("spec_fn"):
        return True
    if is_integer(wanted) or is_sequence(wanted):
        inner = all(
            UNKNOWN in pair or pair[0] == pair[1] or not is_sequence(wanted)
            for pair in zip(bare(actual).arguments, bare(wanted).arguments, strict=False)
        )
        return (is_integer(actual), is_sequence(actual)) == (
            is_integer(wanted),
            is_sequence(wanted),
        ) and inner
    return bare(actual).head == bare(wanted).head


def _head(term: Term) -> str:
    return s.callee(term) or getattr(term, "operator", "")


def _is_telling(term: Term, is_library: bool) -> bool:
    if isinstance(term, s.Binary):
        is_nonlinear = (
            term.operator in ("*", "/", "%")
            and t.constant(term.right) is None
            and t.constant(term.left) is None
        )
        return (
            is_nonlinear and (t.size(term) > 3 or term.operator != "*" or not is_library)
        ) or term.operator in ("<<", ">>", "&")
    if s.callee(term) == "len" and isinstance(term, s.MethodCall):
        return s.callee(term.receiver) not in _PLAIN
    return s.callee(term) not in _PLAIN or (isinstance(term, s.Postfix) and not is_library)


def _words(site: Site) -> set[str]:
    products = {
        each.operator for each in site.parts if isinstance(each, s.Binary) and _is_telling(each, False)
    }
    return (
        products | {"view" if isinstance(each, s.Postfix) else s.callee(each) for each in site.parts} - _PLAIN
    )


def _may_fit(lemma: Callable, words: set[str]) -> bool:
    """Cheap, since it spares parsing the lemma. In most of vstd, `&` and `*` are about references."""
    shared = words.intersection(lemma.lemma.words)
    if lemma.is_library and not lemma.lemma.path.startswith(("vstd::arithmetic::", "vstd::bits::")):
        shared = {each for each in shared if each.isidentifier() and each != "view"}
    return bool(shared) and all(each.name for each in lemma.lemma.function.parameters)
