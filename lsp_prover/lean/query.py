"""Answers an agent's questions about the library and the file, as they stand at its goal."""

import re
from collections.abc import Sequence
from typing import Any

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Answer, Ask, Question
from lsp_prover.lean.allow_list import Fact, proof_policy
from lsp_prover.lean.attempt import explained, run_commands
from lsp_prover.lean.errors import LeanFailure, NotReached
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.scanner import block_of, declarations
from lsp_prover.lean.tokens import CLOSING, NAME, OPENING, read_tokens
from lsp_prover.lean.worker import Document

_MOST_RESULTS = 15


async def query(
    pool: Pool, snapshot: Snapshot, target: Obligation, question: Question, deadline: Deadline
) -> Answer:
    text, asked = snapshot[target.path], question.text.strip().strip("`")
    if not asked:
        return Answer(False, "The question is empty.")
    try:
        async with pool.open(
            target.path, text, deadline, upto=block_of(text, target.declaration).end
        ) as document:
            library = _Library(document, text, target, deadline)
            match question.ask:
                case Ask.SEARCH:
                    answer = await library.search(asked)
                case Ask.SHOW:
                    answer = await library.show(asked)
                case Ask.EVALUATE:
                    answer = await library.evaluate(asked.removeprefix("#eval "))
                case Ask.CITE:
                    answer = await library.cite(asked, question.signature.strip())
    except LeanFailure as failure:
        answer = Answer(False, explained(failure))
    return answer.clipped()


class _Library:
    def __init__(self, document: Document, text: str, target: Obligation, deadline: Deadline) -> None:
        self._document, self._text, self._target, self._deadline = document, text, target, deadline
        self._above = block_of(text, target.declaration).start

    async def search(self, asked: str) -> Answer:
        """Plain words are parts of a name. Anything else is one or more patterns, between commas."""
        if not re.fullmatch(r"[\w.'?!\s]+", asked) or re.search(r"(^|\s)[_?]", asked):
            found = await self._ask(
                "shape", {"patterns": _split_at(",", asked.removeprefix("⊢")), "limit": _MOST_RESULTS}
            )
        else:
            found = await self._by_name(asked)
        if not found["results"]:
            return Answer(
                False, "Nothing matches. Try fewer words of a name, or a pattern such as `(_ ++ _).length`."
            )
        more = found["total"] - len(found["results"])
        return Answer(True, "\n".join([*found["results"], *([f"… and {more} more."] if more else [])]))

    async def show(self, name: str) -> Answer:
        found = await self._described(name)
        if found is None:
            return await self._missing(name)
        written = {each.name: each for each in declarations(self._target.path, self._text)}.get(found["name"])
        if written and not written.is_proof:
            return Answer(True, written.span.of(self._text))
        doc = [f"/-- {found['doc'].strip()} -/"] if found["doc"] else []
        return Answer(True, "\n".join([*doc, _signature(found), *(f"  {part}" for part in found["parts"])]))

    async def evaluate(self, term: str) -> Answer:
        request = {"term": term, "policy": proof_policy()}
        if reason := await self._document.at_command(self._above, "query.refusal", request, self._deadline):
            return Answer(False, f"Not run: {reason}")
        # The whole text was read as one term above, so these parentheses hold all of it.
        command = f"#eval (\n{term}\n)"
        policy = proof_policy([Fact("command:#eval", command)])
        ran = await run_commands(self._document, self._above, command, policy, self._deadline)
        return Answer(not ran.errors, "\n".join(said.text for said in ran.errors or ran.remarks))

    async def cite(self, name: str, signature: str) -> Answer:
        """A signature fits if the result proves it outright: it may be a special case, and no stronger."""
        found = await self._described(name)
        if found is None:
            return await self._missing(name)
        own_name = rf"(?:(?:theorem|lemma|def) +)?(?:{NAME}\.)?{re.escape(name.rpartition('.')[2])}"
        stated = re.sub(rf"^{own_name}(?:\.\{{.*?\}})?(?=\s*[:({{\[])", "", signature)
        as_printed = [found["signature"].partition(" ")[2], found["claim"]]
        if signature and stated.split() not in [each.split() for each in as_printed]:
            has_binders = stated.lstrip()[:1] in "({[⦃:" and len(_split_at(":", stated)) > 1
            proof = f"intros\n  with_reducible (apply {name} <;> first | assumption | infer_instance)"
            statement = stated if has_binders else f": {stated}"
            text = f"set_option autoImplicit true in\nexample {statement} := by\n  {proof}"
            ran = await run_commands(self._document, self._above, text, proof_policy(), self._deadline)
            if ran.errors or ran.goals or [fact.kind for fact in ran.facts].count("command") != 1:
                return Answer(False, f"`{name}` exists, but does not say that:\n{_signature(found)}")
        return Answer(True, _signature(found))

    async def _described(self, name: str) -> Any:
        return await self._ask("describe", {"name": name}) if re.fullmatch(NAME, name) else None

    async def _missing(self, name: str) -> Answer:
        near = (await self._by_name(name))["results"][:5]
        return Answer(
            False, "\n".join([f"There is no `{name}` here.", *(["Similar names:", *near] if near else [])])
        )

    async def _by_name(self, asked: str) -> Any:
        words = [word.lower() for word in re.split(r"[\s._]+", asked) if word]
        return await self._ask("name", {"words": words, "limit": _MOST_RESULTS})

    async def _ask(self, handler: str, request: dict[str, object]) -> Any:
        """At the hole, so that its variables can be named; or else just above its declaration."""
        handler, request = f"query.{handler}", {**request, "policy": proof_policy()}
        try:
            return await self._document.at_hole(self._target.span.start, handler, request, self._deadline)
        except NotReached:
            return await self._document.at_command(self._above, handler, request, self._deadline)


def _signature(found: dict[str, Any]) -> str:
    return str(found["signature"]) + (
        "\n-- Not proved yet: it rests on a `sorry`." if found["unproved"] else ""
    )


def _split_at(separator: str, text: str) -> Sequence[str]:
    """Leaves whole what is in brackets, and all that follows a quantifier."""
    pieces, start, depth = [], 0, 0
    for token in read_tokens(text):
        depth += (token.text in OPENING) - (token.text in CLOSING)
        if not depth and token.text in ("∀", "∃"):
            break
        if not depth and token.text == separator:
            pieces.append(text[start : token.start])
            start = token.end
    return [*pieces, text[start:]]
