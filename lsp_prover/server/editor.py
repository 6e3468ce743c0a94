"""The editor at the other end: what it can do, and the messages that we send it."""

import contextlib
import logging
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from lsprotocol import types
from pygls.capabilities import get_capability  # type: ignore[attr-defined]
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from lsp_prover.core.positions import Encoding
from lsp_prover.diagnostics.notice import printable

NAME = "lsp-prover"


@dataclass(frozen=True)
class Abilities:
    encoding: Encoding = "utf-16"
    markdown: bool = False
    progress: bool = False
    lens_refresh: bool = False
    configuration: bool = False
    show_document: bool = False
    versioned_edits: bool = False
    refuses_stale_edits: bool = False
    status: bool = False
    preview: bool = False
    diagnostics_in_hover: bool = False
    """The editor shows both in one box, so the diagnostic is the headline and the hover is the rest."""


def abilities_of(server: LanguageServer, params: types.InitializeParams) -> Abilities:
    def has(name: str) -> Any:
        return get_capability(params.capabilities, name)

    experimental = params.capabilities.experimental
    ours = experimental.get("lspProver") if isinstance(experimental, dict) else None
    ours = ours if isinstance(ours, dict) else {}
    # Neovim takes versioned edits without saying so, and yet applies a stale one to a fresh buffer.
    neovim = bool(params.client_info and params.client_info.name == "Neovim")
    versioned = bool(has("workspace.workspace_edit.document_changes"))
    encoding = server.workspace.position_encoding
    return Abilities(
        encoding=cast(Encoding, getattr(encoding, "value", encoding)),
        markdown=types.MarkupKind.Markdown
        in (has("text_document.hover.content_format") or [types.MarkupKind.Markdown]),
        progress=bool(has("window.work_done_progress")),
        lens_refresh=bool(has("workspace.code_lens.refresh_support")),
        configuration=bool(has("workspace.configuration")),
        show_document=bool(has("window.show_document.support")),
        versioned_edits=versioned or neovim,
        refuses_stale_edits=bool(ours.get("guardsEdits")) or (versioned and not neovim),
        status=bool(ours.get("status")),
        preview=bool(ours.get("preview")),
        diagnostics_in_hover=bool(ours.get("diagnosticsInHover")),
    )


class Editor:
    def __init__(self, server: LanguageServer) -> None:
        self.server = server
        self.can = Abilities()

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.server.window_show_message(types.ShowMessageParams(kind, _inert(message)))

    def warn(self, message: str) -> None:
        self.tell(message, types.MessageType.Warning)

    def log(self, message: str) -> None:
        self.server.window_log_message(types.LogMessageParams(types.MessageType.Info, printable(message)))

    async def ask(self, message: str, choices: Sequence[str]) -> int | None:
        """The index of the user's choice, or None if they made none."""
        titles = [_inert(choice) for choice in choices]
        actions = [types.MessageActionItem(title) for title in titles]
        params = types.ShowMessageRequestParams(types.MessageType.Info, _inert(message), actions)
        answer = await self.request(types.WINDOW_SHOW_MESSAGE_REQUEST, params)
        return titles.index(answer.title) if answer and answer.title in titles else None

    async def request(self, method: str, params: object) -> Any:
        """None if the editor answers with an error."""
        try:
            return await self.server.protocol.send_request_async(method, params)
        except JsonRpcException as error:
            logging.getLogger(__name__).warning("The editor refused %s: %s", method, error)
            return None

    async def edit(self, changes: Mapping[str, tuple[int | None, list[types.TextEdit]]], label: str) -> bool:
        """Whether the editor says that it applied the edits, given by URI with the version they are for."""
        if self.can.versioned_edits:
            edit = types.WorkspaceEdit(
                document_changes=[
                    types.TextDocumentEdit(types.OptionalVersionedTextDocumentIdentifier(uri, version), edits)
                    for uri, (version, edits) in changes.items()
                ]
            )
        else:
            edit = types.WorkspaceEdit(changes={uri: edits for uri, (_, edits) in changes.items()})
        answer = await self.request(types.WORKSPACE_APPLY_EDIT, types.ApplyWorkspaceEditParams(edit, label))
        return bool(answer and answer.applied)

    @contextlib.asynccontextmanager
    async def progress(
        self, title: str, on_cancel: Callable[[], object]
    ) -> AsyncIterator[Callable[[str], None]]:
        if not self.can.progress:
            yield lambda message: None
            return
        token, bar = str(uuid.uuid4()), self.server.work_done_progress
        await self.request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, types.WorkDoneProgressCreateParams(token))
        bar.begin(token, types.WorkDoneProgressBegin(_inert(title), cancellable=True))
        bar.tokens[token].add_done_callback(lambda _: on_cancel())
        try:
            yield lambda text: bar.report(
                token, types.WorkDoneProgressReport(cancellable=True, message=_inert(text))
            )
        finally:
            bar.end(token, types.WorkDoneProgressEnd())


def _inert(message: str) -> str:
    """VS Code makes a link of `[text](command:…)` in any message, and an icon of `$(name)`."""
    return printable(message).replace("](", "] (").replace("$(", "$ (")
