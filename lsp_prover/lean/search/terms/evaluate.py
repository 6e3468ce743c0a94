"""Runs terms in Python, fast enough to judge a thousand guesses on every state of a loop.

It is approximate: a quantifier with no bound ranges over a few values, and a type variable stands for small
numbers. Nothing that it says is believed without a proof.
"""

from collections.abc import Callable, Mapping, Sequence

from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.builtins import FUNCTIONS, INLINE, OutOfReach, Value, small
from lsp_prover.lean.search.terms.definitions import Constructor, Definition, Definitions
from lsp_prover.lean.search.terms.tree import Term

Compiled = Callable[..., Value]
"""Takes the values of the variables, and gives None where it has no answer."""

_CALLS = 3000
_FAULTS = (ArithmeticError, LookupError, TypeError, ValueError, AttributeError, RecursionError)
_DEFAULTED = {
    "GetElem?.getElem!": "getD({0}, {1}, {default})",
    "List.head! Option.get!": "getD({0}, 0, {default})",
    "List.getLast! Array.back!": "getD({0}[-1:], 0, {default})",
    "Inhabited.default": "{default}",
}
_DEFAULTED = {name: meaning for names, meaning in _DEFAULTED.items() for name in names.split()}
_DOMAINS = {"Nat": "range(9)", "Int": "range(-4, 9)", "Bool": "(False, True)", "%var": "range(5)"}
_DOMAINS["Char"] = repr(tuple(b"abcAB01 ?"))


class Stopped(Exception):
    """The search is over, so a long test that still runs in a thread may as well end."""


class Unsupported(Exception):
    """The term uses something that cannot be run here."""


def is_builtin(name: str) -> bool:
    return name.startswith("%") or name in INLINE or name in FUNCTIONS or name in (*_DEFAULTED, *_SPECIAL)


_SPECIAL = ("Exists", "HSub.hSub")


class Evaluator:
    def __init__(self, definitions: Definitions) -> None:
        self.definitions = definitions
        self.is_stopped = False
        self._calls = 0
        self._names: dict[str, str | None] = {}
        self._globals: dict[str, Value] = {"getD": FUNCTIONS["List.getD"], "small": small, "tick": self._tick}

    def compile(self, term: Term, variables: Sequence[Term]) -> Compiled | None:
        """None if the term cannot be run."""
        if (raw := self._raw(term, variables)) is None:
            return None

        def run(*values: Value) -> Value:
            self._begin()
            try:
                return raw(*values)
            except _FAULTS:
                return None

        return run

    def compile_for_columns(self, term: Term, variables: Sequence[Term]) -> Compiled | None:
        """The same for many samples at once: it takes and gives tuples, or None if one has no answer."""
        if (raw := self._raw(term, variables)) is None:
            return None

        def run(*columns: Value) -> Value:
            self._begin()
            try:
                return tuple(map(raw, *columns))
            except _FAULTS:
                return None

        return run

    def _raw(self, term: Term, variables: Sequence[Term]) -> Compiled | None:
        names = {each.data: f"v{n}" for n, each in enumerate(variables)}
        try:
            return self._function([f"v{n}" for n in range(len(variables))], self._source(term, names, ()))
        except Unsupported:
            return None

    def _begin(self) -> None:
        if self.is_stopped:
            raise Stopped
        self._calls = 0

    def _tick(self) -> None:
        self._calls += 1
        if self._calls > _CALLS:
            raise OutOfReach

    def _function(self, parameters: Sequence[str], source: str) -> Compiled:
        # Only numbers, `repr`s and names of our own reach the source, never the user's text.
        try:
            compiled: Compiled = eval(f"lambda {', '.join(parameters)}: {source}", self._globals)
        except (SyntaxError, RecursionError, MemoryError) as error:
            raise Unsupported from error
        return compiled

    def _source(self, term: Term, names: Mapping[str, str], bound: tuple[str, ...]) -> str:
        head = term.head
        match head:
            case "%var" if term.type is None:
                return "None"
            case "%var" if term.data in names:
                return names[term.data]
            case "%bound":
                return bound[-1 - int(term.data)]
            case "%number" | "%char" if term.has_type("Nat", "Int", "Char", "UInt32", "%var"):
                return str(int(term.data))
            case "%string":
                return repr(tuple(map(ord, term.data)))
            case "%fun":
                name = f"b{len(bound)}"
                return f"(lambda {name}: {self._source(term.args[0], names, (*bound, name))})"
            case "%forall" | "Exists":
                return self._quantifier(term, names, bound)
            case "%match":
                return self._match(term, names, bound)
        if term.type is None and head != "%unknown":
            return "None"
        args = [self._source(each, names, bound) for each in term.args if each.head != "%proof"]
        if head == "%call":
            return args[0] + "".join(f"({each})" for each in args[1:])
        if head == "HSub.hSub":
            return f"max(0, {args[0]} - {args[1]})" if term.has_type("Nat") else f"({args[0]} - {args[1]})"
        try:
            if head in INLINE:
                return INLINE[head].format(*args)
            if head in _DEFAULTED:
                return _DEFAULTED[head].format(*args, default=repr(_default(term.type)))
        except IndexError as error:
            raise Unsupported from error
        return f"{self._constant(head)}({', '.join(args)})"

    def _constant(self, head: str) -> str:
        if head not in self._names:
            name = self._names[head] = f"c{len(self._names)}"
            self._globals[name] = None  # Calling this is a fault, should a mutual definition be left with it.
            try:
                self._globals[name] = FUNCTIONS.get(head) or self._define(head)
            except Unsupported:
                self._names[head] = None
        if known := self._names[head]:
            return known
        raise Unsupported

    def _define(self, head: str) -> Compiled:
        definition = self.definitions.get(head, Definition())
        if definition.constructs:
            return lambda *fields: (head, *fields)
        if (field := definition.field) is not None:
            return lambda structure: structure[field + 1]
        if function := definition.function:
            kept = [each for each in function.parameters if not each.is_hypothesis]
            names = {each.name: f"v{n}" for n, each in enumerate(kept)}
            return self._function(list(names.values()), f"tick() or {self._source(function.body, names, ())}")
        if definition.constructors:
            parameters = [f"v{n}" for n in range(len(definition.constructors[0].result.args))]
            rules = " or ".join(self._rule(each, parameters) for each in definition.constructors)
            return self._function(parameters, f"tick() or {rules}")
        raise Unsupported

    def _rule(self, constructor: Constructor, parameters: Sequence[str]) -> str:
        """Whether a rule of an inductive predicate applies. Its conclusion must settle its variables."""
        names: dict[str, str] = {}
        tests = [
            test
            for pattern, value in zip(constructor.result.args, parameters, strict=True)
            for test in self._pattern(pattern, value, names)
        ]
        premises = (self._source(each.type, names, ()) for each in constructor.fields if each.is_hypothesis)
        return f"({' and '.join(['True', *tests, *premises])})"

    def _quantifier(self, term: Term, names: Mapping[str, str], bound: tuple[str, ...]) -> str:
        fun, name = term.args[0], f"b{len(bound)}"
        if fun.head != "%fun" or fun.type is None:
            raise Unsupported
        inner, this = (*bound, name), Term("%bound", fun.type, data="0")
        body, domain = fun.args[0], _DOMAINS.get(fun.type.head)
        for guard in tree.premises_of(body)[0] if term.head == "%forall" else tree.conjuncts(body):
            if guard.head == "Membership.mem" and guard.args[1] == this and _is_apart(guard.args[0]):
                domain = self._source(guard.args[0], names, inner)
                break
            is_limit = guard.head in ("LT.lt", "LE.le") and guard.args[0] == this and fun.type == tree.NAT
            if is_limit and _is_apart(guard.args[1]):
                domain = f"range(small({self._source(guard.args[1], names, inner)}) + 1)"
                break
        if domain is None:
            raise Unsupported
        test = f"lambda {name}: {self._source(body, names, inner)}"
        return f"{'all' if term.head == '%forall' else 'any'}(map({test}, {domain}))"

    def _match(self, term: Term, names: Mapping[str, str], bound: tuple[str, ...]) -> str:
        discriminants, arms = tree.arms_of(term)
        values = [f"m{term.size}_{n}" for n in range(len(discriminants))]
        source = "()[0]"
        for arm in reversed(arms):
            _, patterns, result = tree.opened_arm(arm, names)
            found: dict[str, str] = {}
            tests = [t for p, v in zip(patterns, values, strict=True) for t in self._pattern(p, v, found)]
            body = self._source(result, {**names, **found}, bound)
            source = f"{body} if {' and '.join(tests) or 'True'} else {source}"
        arguments = ", ".join(self._source(each, names, bound) for each in discriminants)
        return f"(lambda {', '.join(values)}: {source})({arguments})"

    def _pattern(self, pattern: Term, value: str, found: dict[str, str]) -> list[str]:
        """The tests that a value must pass. Notes in `found` where each variable is."""
        args = [each for each in pattern.args if each.head != "%proof"]
        tests, places = [], []
        match pattern.head:
            case "%proof":
                pass
            case "%var" if pattern.data not in found:
                found[pattern.data] = value
            case "List.cons" | "Option.some":
                tests, places = [f"len({value}) > 0"], [f"{value}[0]", f"{value}[1:]"]
            case "Prod.mk" | "MProd.mk":
                places = [f"{value}[0]", f"{value}[1]"]
            case "Array.mk" | "List.toArray":
                places = [value]
            case "Nat.succ" | "HAdd.hAdd" | "Int.ofNat":
                offset = (
                    self._source(args[1], found, ()) if len(args) > 1 else int(pattern.head == "Nat.succ")
                )
                tests, places = [f"{value} >= {offset}"], [f"({value} - {offset})"]
            case head if not is_builtin(head) and self.definitions.get(head, Definition()).constructs:
                tests, places = [f"{value}[0] == {head!r}"], [f"{value}[{n + 1}]" for n in range(len(args))]
            case _:
                tests = [f"{value} == {self._source(pattern, found, ())}"]
        parts = zip(args, places, strict=False)
        return tests + [test for part, place in parts for test in self._pattern(part, place, found)]


def _is_apart(term: Term, depth: int = 0) -> bool:
    """Whether it does not mention the nearest binder."""
    if term.head == "%bound":
        return int(term.data) != depth
    return term.loose <= depth or all(_is_apart(each, depth + (term.head == "%fun")) for each in term.args)


def _default(type: Term | None) -> Value:
    if type and type.head == "Prod":
        return tuple(map(_default, type.args))
    return {"Nat": 0, "Int": 0, "%var": 0, "Bool": False, "Char": 65}.get(type.head if type else "", ())
