"""The commands that an editor can execute. Each takes one `Place` and returns at once."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types
from pydantic import BaseModel
from pygls.uris import to_fs_path

from lsp_prover.core.candidate import Change
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Declaration
from lsp_prover.core.text import Span
from lsp_prover.server.document import Document
from lsp_prover.server.menus import items_at
from lsp_prover.server.session import Session
from lsp_prover.server.view import Item


class _Position(BaseModel):
    line: int
    character: int


class Place(BaseModel):
    """What a command is about. A menu names an `item` or `declaration`; a key gives the `position`."""

    uri: str = ""
    item: int | None = None
    declaration: str | None = None
    position: _Position | None = None
    change: Change | None = None
    job: int | None = None
    run: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Request:
    session: Session
    place: Place

    @property
    def document(self) -> Document:
        path = path_of(self.place.uri)
        document = self.session.documents.get(path) if path else None
        if document is None or not document.handled:
            reason = document and document.trouble
            raise reason or CannotRun("no-document", "Open a saved Lean or Verus file first.")
        return document

    def items(self) -> list[Item]:
        items = self.document.view.items
        if self.place.item is not None:
            return [item for item in items if item.id == self.place.item]
        if self.place.declaration is not None:
            return [
                i
                for i in items
                if i.obligation.declaration.name == self.place.declaration and not i.deliberate
            ]
        return items_at(self.document, self._cursor())[:1]

    def declaration(self) -> Declaration | None:
        view = self.document.view
        if self.place.declaration is not None:
            return view.declarations.get(self.place.declaration)
        if self.place.item is not None:
            return next((item.obligation.declaration for item in self.items()), None)
        return view.declaration_at(self._cursor())

    def _cursor(self) -> Span:
        at = self.place.position
        position = types.Position(max(0, at.line), max(0, at.character)) if at else types.Position(0, 0)
        return self.document.positions.span(position, position)


Handler = Callable[[Request], Awaitable[object]]


def path_of(uri: str) -> Path | None:
    name = to_fs_path(uri)
    return Path(name).resolve() if name else None
