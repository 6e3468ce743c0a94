"""Answers an agent's questions about the crate and vstd. None needs a process."""

import asyncio
import re
from collections.abc import Sequence

from lsp_prover.core.obligation import Obligation
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Answer, Ask, Question
from lsp_prover.verus import lemmas
from lsp_prover.verus import syntax as s
from lsp_prover.verus.lemmas import Lemma
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.testing import evaluate

_MOST_RESULTS = 12
_EQUALITIES = ("==", "===", "=~=", "=~~=", "<==>")
_MIRRORED = {">": "<", ">=": "<="}


async def query(runner: Runner, snapshot: Snapshot, target: Obligation, question: Question) -> Answer:
    asked = question.text.strip().strip("`")
    if not asked:
        return Answer(False, "The question is empty.")
    library = () if question.ask is Ask.EVALUATE else await lemmas.library_index(runner)

    def answer() -> Answer:
        path, name = target.declaration.path, target.declaration.name
        if question.ask is Ask.EVALUATE:
            value = evaluate(snapshot, path, name, asked)
            beyond = "It has no value that can be computed. Use literals, `spec fn`s and bounded quantifiers."
            return Answer(value is not None, value or beyond)
        index = [*lemmas.project_index(snapshot, path), *library]
        if question.ask is Ask.SEARCH:
            return _search([each for each in index if each.name != name], asked)
        found = _named(index, asked)
        if not found:
            near = [each.path for each in _by_words(index, asked)[:5]]
            return Answer(
                False, f"There is no `{asked}`." + (f" Similar: {', '.join(near)}." if near else "")
            )
        if question.ask is Ask.CITE and question.signature.strip():
            fitting = [each for each in found if _states(each, question.signature)]
            if not fitting:
                return Answer(False, f"`{asked}` exists, but does not say that:\n{_listed(found)}")
            found = fitting
        return Answer(True, _listed(found))

    return (await asyncio.to_thread(answer)).clipped()


def _search(index: Sequence[Lemma], asked: str) -> Answer:
    """Plain words are parts of a name. Anything else is a pattern, whose variables stand for any term."""
    found = [] if re.fullmatch(r"[\w\s:]+", asked) else _by_shape(index, asked)
    found = found or _by_words(index, asked)
    if not found:
        return Answer(False, "Nothing matches. Try a word of a name, or a pattern such as `(_ * _) % _`.")
    return Answer(True, _listed(found))


def _listed(found: Sequence[Lemma]) -> str:
    entries = [
        f"// {each.path}{each.owner and f' (in `impl {each.owner}`)'}{', not proved yet' * each.is_open}\n"
        + each.source
        for each in found[:_MOST_RESULTS]
    ]
    more = len(found) - len(entries)
    return "\n\n".join([*entries, *([f"… and {more} more."] if more else [])])


def _named(index: Sequence[Lemma], asked: str) -> list[Lemma]:
    """The index leaves the modules off a method, and off an item of the file in hand."""
    written = "::" + "::".join(s.path_names(asked.removesuffix("()")))
    exact = [each for each in index if each.name == asked or f"::{each.path}".endswith(written)]
    is_ours = not written.startswith("::vstd::")
    return exact or [each for each in index if (each.owner or is_ours) and written.endswith(f"::{each.path}")]


def _by_words(index: Sequence[Lemma], asked: str) -> list[Lemma]:
    words = set(re.findall(r"[a-z0-9]{2,}", asked.lower())) - {"lemma", "vstd"}

    def score(each: Lemma) -> float:
        path, used = each.path.lower(), " ".join(each.words).lower()
        parts = set(re.split(r"::|_", path))
        return sum(3 if word in parts else 2 if word in path else word in used for word in words)

    scored = [(points, each) for each in index if (points := score(each)) >= max(2, len(words))]
    scored.sort(key=lambda pair: (-pair[0], pair[1].mode not in ("proof", "axiom"), len(pair[1].source)))
    return [each for _, each in scored]


def _by_shape(index: Sequence[Lemma], asked: str) -> list[Lemma]:
    pattern = s.parse_expression(asked)
    needed = {name for node in s.walk(pattern) if (name := s.callee(node))}
    needed |= {
        node.operator
        for node in s.find(pattern, s.Binary)
        if node.operator in "+-*/%&|^<<>>" and node.operator not in "<>"
    }
    found = [
        each
        for each in index
        if each.mode in ("proof", "axiom")
        and needed.issubset(each.words)
        and any(
            _fits(pattern, term, {})
            for clause in s.clause_expressions(each.function, "ensures")
            for part in s.find(s.without_triggers(clause), s.Expression)
            for term in (part, *(s.conjuncts(part) if isinstance(part, s.Chain) else ()))
        )
    ]
    return sorted(found, key=lambda each: (each.path.startswith("vstd"), len(each.source)))


def _fits(pattern: s.Node, term: s.Node, bound: dict[str, s.Node]) -> bool:
    match pattern, term:
        case s.Name("_") | s.Opaque(("_",)), _:
            return True
        case s.Name(name), _ if name.isidentifier():
            return bound.setdefault(name, term) == term
        case s.Cast(inner), _:
            return _fits(inner, term, bound)
        case _, s.Cast(inner):
            return _fits(pattern, inner, bound)
        case s.Binary(wanted, a, b), s.Binary(symbol, c, d):
            is_equation = wanted in _EQUALITIES and symbol in _EQUALITIES
            is_mirrored = _MIRRORED.get(wanted) == symbol or _MIRRORED.get(symbol) == wanted
            for left, right in [(c, d)] * (is_equation or wanted == symbol) + [(d, c)] * (
                is_equation or is_mirrored
            ):
                trial = dict(bound)
                if _fits(a, left, trial) and _fits(b, right, trial):
                    bound |= trial
                    return True
            return False
    if type(pattern) is not type(term) or s.callee(pattern) != s.callee(term):
        return False
    parts = [each.arguments if isinstance(each, s.Call) else s.children(each) for each in (pattern, term)]
    if not parts[0] and not isinstance(pattern, s.Call):
        return pattern == term
    return len(parts[0]) == len(parts[1]) and all(_fits(a, b, bound) for a, b in zip(*parts, strict=True))


def _states(lemma: Lemma, signature: str) -> bool:
    """Up to the names of parameters. A citation may ask for more, and promise less, than the lemma does."""
    if lemma.mode == "other":
        return s.tokenize(signature).texts == s.tokenize(lemma.source).texts
    real = s.without_triggers(lemma.function)
    cited = s.functions(f"verus! {{\n{signature.strip().rstrip(';')}\n{{}}\n}}")
    if not cited:
        claim = s.without_triggers(s.parse_expression(signature))
        unconditional = not s.clause_expressions(real, "requires")
        return unconditional and any(_fits(each, claim, {}) for each in s.clause_expressions(real, "ensures"))
    own = s.without_triggers(cited[0].item)
    if [each.type for each in own.parameters] != [each.type for each in real.parameters]:
        return False
    names = {
        ours.name: s.Name(theirs.name) for ours, theirs in zip(own.parameters, real.parameters, strict=True)
    }

    def parts(function: s.Function, keyword: str) -> set[s.Expression]:
        clauses = s.clause_expressions(function, keyword)
        return {
            part
            for each in clauses
            for part in s.conjuncts(s.substitute(each, names) if function is own else each)
        }

    return parts(real, "requires") <= parts(own, "requires") and parts(own, "ensures") <= parts(
        real, "ensures"
    )
