"""What a worker is given: one obligation in a private snapshot, and as much of the file as it needs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lsp_prover.agents.prompting import clipped, prompt
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Declaration, Obligation, reached
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot, line_at, line_number
from lsp_prover.core.verifier import Verifier

_WHOLE_FILE_CHARACTERS = 8_000
_EXCERPT_CHARACTERS = 20_000
_ONE_PART_CHARACTERS = 30_000


@dataclass(frozen=True)
class Goal:
    verifier: Verifier
    settings: Settings
    snapshot: Snapshot
    targets: tuple[Obligation, ...]
    """One obligation, or all those of a declaration if they share a job."""
    name: str
    hint: str = ""
    serves: str = ""
    """For a generated lemma: the user's declaration that it is for."""
    proved: tuple[str, ...] = ()
    """The generated lemmas in the snapshot that are finished."""
    offered: tuple[str, ...] = ()
    """Those that others are proving."""
    also: tuple[str, ...] = ()
    """More declarations to show in full."""

    @property
    def target(self) -> Obligation:
        return self.targets[0]

    @property
    def text(self) -> str:
        return self.snapshot[self.target.declaration.path]

    @property
    def search_deadline(self) -> Deadline:
        return Deadline.after(self.settings.timeout)

    @property
    def check_deadline(self) -> Deadline:
        return Deadline.after(self.settings.check_timeout)

    def declarations(self, snapshot: Snapshot | None = None) -> list[Declaration]:
        path = self.target.declaration.path
        return self.verifier.declarations(path, (snapshot or self.snapshot)[path])

    def added_in(self, after: Snapshot) -> list[Declaration]:
        known = {declaration.name for declaration in self.declarations()}
        return [declaration for declaration in self.declarations(after) if declaration.name not in known]

    def instructions(self, role: str) -> str:
        """A role's system prompt. It depends on the language alone, so that providers can cache it."""
        return prompt(role, language=self.verifier.language)

    def brief(self, *, source: bool = True) -> str:
        """Scans the file, so call it off the event loop."""
        declaration, language = self.target.declaration, self.verifier.language
        focus = {declaration.name, self.serves, *self.offered, *self.also}
        holes = self.verifier.scan(declaration.path, self.text)
        unproved = {hole.declaration.name for hole in holes} - focus
        return prompt(
            "goal",
            goal=self,
            language=language,
            source=excerpt(self.text, self.declarations(), focus, language.line_comment) if source else "",
            place=self._line_of(self.target),
            several=sum(hole.declaration.name == declaration.name for hole in holes) > len(self.targets),
            unproved=sorted(unproved)[:30],
        )

    def _line_of(self, target: Obligation) -> tuple[int, str]:
        """The line that holds an obligation, and its number within the declaration."""
        text, at = self.snapshot.files.get(target.path, ""), target.span.start
        number = line_number(text, at) - line_number(self.text, target.declaration.statement.start) + 1
        return number, line_at(text, at).strip()


def excerpt(text: str, declarations: Sequence[Declaration], focus: Collection[str], comment: str) -> str:
    """A short file whole. Of a long one, the focus and its definitions, then the statements nearest to it."""
    if len(text) <= _WHOLE_FILE_CHARACTERS or not declarations:
        return clipped(text, _WHOLE_FILE_CHARACTERS)
    needed = reached(declarations, focus)
    centre = next((d.span.start for d in reversed(declarations) if d.name in focus), 0)
    shown: dict[str, str] = {}
    room = _EXCERPT_CHARACTERS

    def rank(d: Declaration) -> tuple[bool, bool, bool, int]:
        return d.name not in focus, d.name not in needed, not d.mentions & needed, abs(d.span.start - centre)

    for d in sorted(declarations, key=rank):
        whole = d.name in focus or (d.name in needed and not d.is_proof)
        part = d.span.of(text) if whole else f"{d.statement.of(text)}  {comment} …"
        if d.name in focus or len(part) <= room:
            shown[d.name] = clipped(part, _ONE_PART_CHARACTERS)
            room -= 0 if d.name in focus else len(part) * (1 if d.name in needed else 3)
    pieces, done = [], 0
    for d in declarations:
        gap = text[done : d.span.start]
        # What stands between declarations opens and closes scopes, and so has to stay.
        if d.name not in focus:
            gap = re.sub(rf"(?m)^[ \t]*{re.escape(comment)}.*\n", "", gap)
        pieces += [clipped(gap, 2_000), shown.get(d.name, "")]
        done = d.span.end
    kept = re.sub(r"\n\s*\n", "\n\n", "".join([*pieces, clipped(text[done:], 500)]))
    return f"{comment} Only part of the file is shown. Use `show` or `search` for the rest.\n{kept}"
