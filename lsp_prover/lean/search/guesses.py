"""Guesses lemmas about one of the user's functions, and keeps those that pass random tests.

It asks what the function equals, what each thing that the goal measures comes to on its result, what its
result is a permutation of, and which of the goal's properties it keeps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lsp_prover.lean.search.loops import LIBRARY_LOOPS
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.enumerate import Operator, enumerated, hole, operator
from lsp_prover.lean.search.terms.evaluate import Evaluator
from lsp_prover.lean.search.terms.samples import samples
from lsp_prover.lean.search.terms.tree import BOOL, INT, NAT, PROP, Term, claim

_FIRST_SAMPLES, _ALL_SAMPLES = 20, 120
_NOT_OPERATORS = (
    "Eq",
    "Ne",
    "Iff",
    "And",
    "Or",
    "Not",
    "Exists",
    "ite",
    "dite",
    "Decidable.decide",
    "BEq.beq",
    "bne",
)
_COMPARISONS = ("LT.lt", "LE.le", "GT.gt", "GE.ge", "List.Perm", "List.isPerm", "List.Sublist")
_MEASURES = (
    "List.length",
    "List.count",
    "List.countP",
    "List.sum",
    "Membership.mem",
    "Array.size",
    "Array.toList",
)


@dataclass(frozen=True)
class Guess:
    premises: tuple[Term, ...]
    conclusion: Term
    prefix: str = ""
    suffix: str = ""
    """With `prefix`, what goes around the function's name to name the lemma."""


@dataclass(frozen=True)
class Subject:
    call: Term
    """At variables."""
    body: Term


@dataclass(frozen=True)
class Guesser:
    evaluator: Evaluator
    goal: Sequence[Term]
    subjects: Sequence[Subject]
    taken: frozenset[str]
    solved: set[str]
    """The functions that an equation has been proved for, and that no other guess need mention."""

    def equation(self, subject: Subject) -> Guess | None:
        others = [each for each in self._operators(subject) if not self._calls(each.body, subject.call.head)]
        right = self._equal_to(subject.call, others)
        if right is None:
            return None
        # Past the end of a list the equation holds only because of what `xs[i]!` defaults to.
        slices = [each.args for each in tree.subterms(right) if each.head == "List.take"]
        in_range = [
            claim("LE.le", count, tree.length(xs))
            for count, xs in slices
            if "GetElem?.getElem!" in tree.heads(subject.body)
        ]
        return Guess(tuple(in_range), _equation(subject.call, right), suffix="eq")

    def properties(self, subject: Subject) -> Iterator[Guess | None]:
        """Gives None for a search that found nothing, so that the caller can take turns."""
        call, operators = subject.call, self._operators(subject)
        formulas = [*self.goal, *(each.body for each in self.subjects)]
        for left, prefix, suffix in self._observations(call, formulas):
            observers = tree.heads(left) - {call.head} if prefix else {call.head}
            allowed = [
                each
                for each in operators
                if each.body.head in observers or left.type != PROP or each.body.type == PROP
            ]
            right = self._equal_to(left, allowed)
            yield Guess((), _equation(left, right), prefix, suffix) if right else None
        if call.has_type("List") and tree.heads(*self.goal) & {"List.Perm", "List.isPerm", "List.count"}:
            builders = [
                each
                for each in operators
                if each.body.head in ("List.cons", "HAppend.hAppend", "List.eraseDups")
            ]
            if right := self._equal_to(call, builders, as_multiset=True):
                yield Guess((), claim("List.Perm", call, right), suffix="perm")
        for predicate in self._predicates(call.type):
            inputs = [predicate.at(each) for each in call.args if each.type == call.type]
            if (premises := self._fewest(inputs, predicate.at(call))) is not None:
                name = predicate.body.head.rpartition(".")[2].strip("%")
                yield Guess(premises, predicate.at(call), name[0].lower() + name[1:])

    def _observations(self, call: Term, formulas: Sequence[Term]) -> Iterator[tuple[Term, str, str]]:
        """What may be asked about a call, with the prefix or suffix for the lemma."""
        names = {*self.taken, *(each.data for each in call.args)}

        def fresh(type: Term | None) -> Term:
            names.add(name := tree.fresh_name("ys" if type and type.head == "List" else "y", names))
            return tree.variable(name, type)

        own = {each.call.head for each in self.subjects} - self.solved
        nested = {
            part.head for formula in self.goal for part in tree.walk(formula) if tree.heads(*part.args) & own
        }
        own = {name for name in own if name in nested or not self._calls(Term(name), call.head)}
        asked = set()
        if call.has_type("List") and tree.heads(*self.goal) & {
            "List.Pairwise",
            "List.Nodup",
            "List.all",
            "List.any",
        }:
            asked.add("Membership.mem")
            yield tree.member(fresh(tree.element_type(call)), call), "mem", ""
        for part in (part for formula in formulas for part in tree.walk(formula)):
            if part.head in (*_MEASURES, *own) and part.head not in asked and len(part.args) <= 2:
                position = next((n for n, each in enumerate(part.args) if each.type == call.type), None)
                if position is not None and (
                    part.head != call.head or any(each.head == call.head for each in part.args)
                ):
                    asked.add(part.head)
                    arguments = (
                        call if n == position else fresh(each.type) if each.head != "%fun" else each
                        for n, each in enumerate(part.args)
                    )
                    if not (left := part.with_args(arguments)).loose:
                        yield left, part.head.rpartition(".")[2], ""
                    if (
                        not left.loose
                        and left.has_type("List")
                        and "Membership.mem" in tree.heads(*self.goal)
                    ):
                        yield tree.member(fresh(tree.element_type(left)), left), "mem", ""
        if tree.heads(*formulas) & {"HAppend.hAppend", "List.reverse"}:
            for each in [each for each in call.args if each.has_type("List")][-1:]:
                yield (
                    tree.replaced(call, {each: tree.operation("HAppend.hAppend", each, fresh(each.type))}),
                    "",
                    "append",
                )

    def _predicates(self, type: Term | None) -> list[Operator]:
        """The goal's statements about a single value of the type."""
        found, place = [], hole(0, type)
        builders = {each.call.head for each in self.subjects if each.call.type not in (BOOL, PROP)}
        # What a hypothesis says of some number is no reason to ask it of a result.
        formulas = self.goal[:1] if type in (NAT, INT, BOOL) else self.goal
        for formula in (
            each for each in tree.subterms(*formulas) if each.type == PROP and each.head != "And"
        ):
            for value in [
                each for each in tree.subterms(formula) if each.type == type and each.head != "%fun"
            ][:2]:
                body = tree.replaced(formula, {value: place})
                if tree.variables(body) == [place] and 1 < body.size < 25 and not tree.heads(body) & builders:
                    found.append(Operator(body, (place,)))
        return list(dict.fromkeys(found))[:4]

    def _operators(self, subject: Subject) -> list[Operator]:
        parts = [part for term in (subject.call, *self.goal, subject.body) for part in tree.walk(term)]
        found = [
            operator(each.call.head, each.call.type, *(a.type for a in each.call.args))
            for each in self.subjects
        ]
        for part in parts:
            is_plain = not part.head.startswith("%") and part.head not in (*_NOT_OPERATORS, *_COMPARISONS)
            if part.head == "%number":
                found.append(Operator(part))
            elif (
                is_plain
                and part.type
                and all(
                    each.type and (each.head != "%fun" or not (each.loose or tree.variables(each)))
                    for each in part.args
                )
            ):
                holes = [
                    each if each.head == "%fun" else hole(n, each.type) for n, each in enumerate(part.args)
                ]
                found.append(
                    Operator(part.with_args(holes), tuple(each for each in holes if each.head == "%var"))
                )
        for type in dict.fromkeys(
            each.type for each in (subject.call, *subject.call.args, *parts) if each.head != "%fun"
        ):
            found += _usual_operators(type) if type else []
        found += _operators_from_body(subject, self.taken)
        # A function that is one fold would be found to equal that fold.
        useless = {*self.solved, "ForIn.forIn", *(tree.heads(subject.body) & {*LIBRARY_LOOPS})}
        return [each for each in dict.fromkeys(found) if each.body.head not in useless]

    def _calls(self, term: Term, name: str) -> bool:
        """Subjects come after those that they call."""
        callers = {name}
        for each in self.subjects:
            if tree.heads(each.body) & callers:
                callers.add(each.call.head)
        return bool(tree.heads(term) & callers)

    def _equal_to(
        self, left: Term, operators: Sequence[Operator], *, as_multiset: bool = False
    ) -> Term | None:
        variables = [each for each in tree.variables(left) if each.type]
        tests, run = (
            samples(self.evaluator, variables, [], _ALL_SAMPLES),
            self.evaluator.compile(left, variables),
        )
        if run is None:
            return None
        tests = [each for each in tests if run(*each) is not None]
        # A test that is seldom true, or seldom false, must have both among the first samples.
        tests.sort(key=lambda each: run(*each) is True)
        half = _FIRST_SAMPLES // 2
        early = [*tests[:half], *tests[half:][-half:]]
        if len(early) < 8:
            return None
        wanted = tuple(run(*each) for each in early)
        types = (BOOL, PROP) if left.type in (BOOL, PROP) else (left.type,)
        for right, values in enumerated(
            self.evaluator, operators, variables, early, lambda term: term != left
        ):
            if right.type not in types:
                continue
            if (
                all(sorted(a) == sorted(b) for a, b in zip(values, wanted, strict=True))
                if as_multiset
                else values == wanted
            ):
                same = self.evaluator.compile(
                    claim("List.Perm" if as_multiset else "Eq", left, right), variables
                )
                return right if same and all(same(*each) for each in tests) else None
        return None

    def _fewest(self, premises: list[Term], conclusion: Term) -> tuple[Term, ...] | None:
        variables = [each for each in tree.variables(conclusion) if each.type]
        holds = self.evaluator.compile(conclusion, variables)

        def is_enough(some: Sequence[Term]) -> bool:
            tests = samples(self.evaluator, variables, some, _ALL_SAMPLES)
            return holds is not None and len(tests) > 8 and all(holds(*each) is not False for each in tests)

        if not is_enough(premises):
            return None
        for each in list(premises):
            if is_enough([other for other in premises if other != each]):
                premises.remove(each)
        return tuple(premises)


def _equation(left: Term, right: Term) -> Term:
    if PROP not in (left.type, right.type):
        return claim("Eq", left, right)
    sides = (
        each if each.type == PROP else claim("Eq", each, Term("Bool.true", BOOL)) for each in (left, right)
    )
    return claim("Iff", *sides)


def _usual_operators(type: Term) -> list[Operator]:
    if type in (NAT, INT):
        arithmetic = [operator(head, type, type, type) for head in ("HAdd.hAdd", "HMul.hMul", "HSub.hSub")]
        return [Operator(tree.number(0, type)), Operator(tree.number(1, type)), *arithmetic]
    if type == PROP:
        return [operator("Or", PROP, PROP, PROP), operator("And", PROP, PROP, PROP)]
    if type.head == "Array":
        return [operator("Array.toList", tree.list_of(type.args[0]), type), operator("Array.size", NAT, type)]
    if type.head != "List":
        return []
    element = type.args[0]
    return [
        operator("List.nil", type),
        operator("List.cons", type, element, type),
        operator("HAppend.hAppend", type, type, type),
        operator("List.reverse", type, type),
        operator("List.length", NAT, type),
        operator("List.take", type, NAT, type),
        operator("List.drop", type, NAT, type),
        operator("Membership.mem", PROP, type, element),
        operator("Eq", PROP, element, element),
        *(
            [operator("List.sum", element, type), operator("List.count", NAT, element, type)]
            if element in (NAT, INT)
            else []
        ),
    ]


def _operators_from_body(subject: Subject, taken: frozenset[str]) -> Iterator[Operator]:
    """Filters and maps, made of what the body tests and computes for one element."""
    lists = [tree.as_list(each).type for each in subject.call.args if each.has_type(*tree.SEQUENCES)]
    parameters = set(subject.call.args)

    def parts(term: Term, names: frozenset[str]) -> Iterator[Term]:
        if term.head == "%fun":
            bound, body = tree.opened(term, names)
            yield from parts(body, names | {bound.data})
        elif term.head == "%arm":
            yield from parts(term.args[-1], names)
        else:
            yield term
            yield from (part for each in term.args for part in parts(each, names))

    for part in parts(subject.body, taken | {each.data for each in parameters}):
        items = [each for each in tree.variables(part) if each not in parameters and each.type]
        if len(items) != 1 or part == items[0] or (type := tree.list_of(items[0].type)) not in lists:
            continue
        xs = hole(0, type)
        if part.type in (PROP, BOOL):
            tests = (
                (part,)
                if part.type == BOOL
                else (Term("Decidable.decide", BOOL, [t]) for t in (part, tree.negation(part)))
            )
            for test in (tree.function(items[0], each) for each in tests):
                yield Operator(Term("List.filter", type, [test, xs]), (xs,))
                yield from (
                    Operator(Term(head, BOOL, [xs, test]), (xs,)) for head in ("List.all", "List.any")
                )
        elif subject.call.head not in tree.heads(part):
            yield Operator(
                Term("List.map", tree.list_of(part.type), [tree.function(items[0], part), xs]), (xs,)
            )
