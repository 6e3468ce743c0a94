"""Proves guessed lemmas about each function that a goal reaches, callees first, and then the goal."""

from dataclasses import replace

from lsp_prover.lean.search import statements
from lsp_prover.lean.search.context import Attempt, Fact, Scope, Search
from lsp_prover.lean.search.goals import Goal, Session, View
from lsp_prover.lean.search.guesses import Guess, Guesser, Subject
from lsp_prover.lean.search.loops import LIBRARY_LOOPS
from lsp_prover.lean.search.proofs import Helper
from lsp_prover.lean.search.schedule import Job, Pause, first
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.definitions import Local, loosened, unfolded
from lsp_prover.lean.search.terms.tree import Term

_WORK_FOR_A_LEMMA = 6000
_WORK_FOR_A_GUESS = 400
_MOST_SUBJECTS = 6
_KIND = "lemmas guessed by testing"


def subjects(session: Session, view: View) -> list[str]:
    """The user's functions that recurse or fold."""
    functions = {name: session.definitions[name].function for name in view.own if name in session.definitions}
    return [
        name
        for name, function in functions.items()
        if function
        and not any(each.is_hypothesis for each in function.parameters)
        and (
            view.own[name] == "recursive"
            or (function.body.type != tree.PROP and tree.heads(function.body) & {*LIBRARY_LOOPS})
        )
    ][:_MOST_SUBJECTS]


def by_conjectures(search: Search, goal: Goal, view: View, scope: Scope) -> Attempt:
    session = search.session
    yield from session.learn([*view.formulas, *view.variables])
    guesser = _guesser(session, view)
    search.routes[_KIND] = "no guess passed the tests"
    helpers: list[Helper] = []

    def adopt(subject: Subject, guess: Guess) -> Job[bool]:
        nonlocal goal, scope
        if _restates(guess, guesser.goal[0]):
            return False
        helper = yield from _proved(search, goal, view, scope, subject, guess)
        if helper is None or (assumed := (yield from search.assume(goal, [helper]))) is None:
            return False
        is_equation = guess.conclusion.head in ("Eq", "Iff")
        fact = Fact(
            helper.name,
            frozenset({subject.call.head}),
            "= " if is_equation else "!",
            not guess.premises and is_equation,
        )
        goal, scope = assumed, replace(scope, facts=(*scope.facts, fact))
        helpers.append(helper)
        return True

    for subject in guesser.subjects:
        yield Pause(_WORK_FOR_A_GUESS)
        if (equation := guesser.equation(subject)) and (yield from adopt(subject, equation)):
            guesser.solved.add(subject.call.head)
            scope = replace(scope, opaque=scope.opaque | {subject.call.head})
            continue
        for guess in guesser.properties(subject):
            yield Pause(_WORK_FOR_A_GUESS / (4 if guess else 1))
            if guess:
                yield from adopt(subject, guess)
    if not helpers:
        return None
    search.routes[_KIND] = f"{len(helpers)} were proved, but they were not enough"
    proof = yield from search.prove(search, goal, replace(scope.without("conjectures"), novelty=1))
    return proof and replace(proof, helpers=(*helpers, *proof.helpers))


def _proved(
    search: Search, goal: Goal, view: View, scope: Scope, subject: Subject, guess: Guess
) -> Job[Helper | None]:
    session = search.session
    variables = [
        Local(each.data, each.type) for each in tree.variables(subject.call, guess.conclusion) if each.type
    ]
    types = [each for each in view.locals if each.is_instance or each.type.head == "%Type"]
    binders = [*statements.needed_for([each.term for each in variables], types), *variables]
    binders += statements.hypotheses(guess.premises, {each.name for each in binders})
    name = statements.name_about(session, subject.call.head, guess.suffix, guess.prefix)
    conclusion = session.show(guess.conclusion)
    stated = yield from search.lemma(
        goal, name, statements.binders(session, binders), len(binders), conclusion
    )
    if stated is None:
        return None
    helper, lemma_goal = stated
    search.routes[_KIND] = f"`{conclusion}` passed the tests, but was not proved"
    inner = Scope(
        scope.facts,
        spent=frozenset({"conjectures"}),
        may_lean=scope.may_lean,
        opaque=scope.opaque,
        novelty=0.05,
    )
    proof = yield from first([(1, search.prove(search, lemma_goal, inner))], _WORK_FOR_A_LEMMA)
    # What one of the user's lemmas gives at once is not worth saying again.
    is_known = proof and not proof.children and any(fact.is_foreign for fact in scope.facts)
    return replace(helper, proof=proof) if proof and not is_known else None


def _guesser(session: Session, view: View) -> Guesser:
    """Each function is taken at the types at which the goal uses it."""
    names = subjects(session, view)
    plain = [name for name in view.of_kind("definition", "reducible") if name not in names]

    def expanded(term: Term) -> Term:
        return loosened(unfolded(term, session.definitions, plain))

    # What the rules of the goal's predicates ask for is part of the goal.
    rules = (
        session.definitions[name].constructors
        for name in view.of_kind("predicate")
        if name in session.definitions
    )
    premises = [
        each.type for some in rules for rule in some or () for each in rule.fields if each.is_hypothesis
    ]
    goal = [expanded(each) for each in (*view.formulas, *premises)]
    taken = frozenset(
        {*session.spellings.values(), *(each.name for each in view.locals if not each.is_value)}
    )
    found: list[Subject] = []
    for name in reversed(names):
        uses = (part for term in (*goal, *(each.body for each in found)) for part in tree.walk(term))
        function, use = (
            session.definitions[name].function,
            next((each for each in uses if each.head == name), None),
        )
        if function is None or use is None or len(use.args) != len(function.parameters):
            continue
        parameters: list[Term] = []
        for parameter, argument in zip(function.parameters, use.args, strict=True):
            type = parameter.type if argument.head == "%fun" else argument.type
            base = statements.usual_name(parameter.name, type)
            parameters.append(
                tree.variable(tree.fresh_name(base, {*taken, *(p.data for p in parameters)}), type)
            )
        found.append(Subject(use.with_args(parameters), expanded(function.at(parameters))))
    return Guesser(session.evaluator, goal, found[::-1], taken, set())


def _restates(guess: Guess, target: Term) -> bool:
    ours, theirs = tree.variables(guess.conclusion), tree.variables(target)
    return (
        len(ours) == len(theirs)
        and tree.replaced(guess.conclusion, dict(zip(ours, theirs, strict=True))) == target
    )
