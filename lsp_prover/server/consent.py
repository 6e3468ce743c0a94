"""A verifier runs a project's own build code, so the user is asked once before one starts unbidden."""

import asyncio
import hashlib
from pathlib import Path

from lsp_prover.server.editor import Editor
from lsp_prover.system.files import write_atomically
from lsp_prover.system.folders import data_folder

_YES, _NEVER = "yes", "never"


class Consent:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._asked: set[Path] = set()

    def answer(self, root: Path) -> bool | None:
        """None if the user has not said, or only "not now"."""
        try:
            stored = _file(root).read_text("utf-8", "replace").partition("\n")[0]
        except OSError:
            return None
        return {_YES: True, _NEVER: False}.get(stored)

    def should_ask(self, root: Path) -> bool:
        """True once for each project that has no answer."""
        first = root not in self._asked
        self._asked.add(root)
        return first and self.answer(root) is None

    async def ask(self, root: Path, language: str) -> None:
        question = (
            f"Check and search in the background in “{root.name}”? This runs {language} and the project's "
            "own build code at low priority. It uses no model, and nothing leaves this machine."
        )
        choice = await self._editor.ask(question, ["Yes", "Not now", "Never for this project"])
        if choice in (0, 2):
            await asyncio.to_thread(write_atomically, _file(root), f"{_NEVER if choice else _YES}\n{root}\n")


def _file(root: Path) -> Path:
    return data_folder() / "consent-1" / hashlib.sha256(bytes(root)).hexdigest()
