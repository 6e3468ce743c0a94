"""An editor on the real server's stdio. It keeps its buffers with arithmetic of its own."""

import asyncio
import contextlib
import time

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from tests.user import COMMAND, PATIENCE

CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}


class Client(LanguageClient):
    """`stale` is what it does with an edit for an old version: "refuse", or "drop" and say "applied"."""

    def __init__(self, user, encoding="utf-16", stale="refuse"):
        super().__init__("test-editor", "1")
        # lsprotocol reads any code action that has a command as a bare command.
        self.protocol._converter.register_structure_hook(
            types.Command | types.CodeAction,
            lambda data, _: self.protocol._converter.structure(data, types.CodeAction),
        )
        self.user, self.encoding, self.stale = user, encoding, stale
        self.texts, self.versions, self.diagnostics = {}, {}, {}
        self.messages, self.questions, self.progress, self.faults = [], [], [], []
        self.answer, self.edits, self.before_edit = None, 0, lambda: None
        self.feature(types.WINDOW_SHOW_MESSAGE)(lambda params: self.messages.append(params.message))
        self.feature(types.WINDOW_LOG_MESSAGE)(lambda params: None)
        self.feature(types.PROGRESS)(lambda params: self.progress.append(params))
        self.feature(types.WINDOW_WORK_DONE_PROGRESS_CREATE)(lambda params: None)
        self.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self._published(params))
        self.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)(lambda params: self._asked(params))
        self.feature(types.WORKSPACE_APPLY_EDIT)(lambda params: self._apply(params))

    def report_server_error(self, error, source):
        self.faults.append(error)

    @property
    def pid(self):
        return self._server.pid

    @contextlib.asynccontextmanager
    async def running(self, **settings):
        await self.start_io(*COMMAND, "serve", "--stdio", env=self.user.environment, cwd=self.user.folder)
        log = asyncio.ensure_future(self._server.stderr.read())
        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[self.encoding]),
            window=types.WindowClientCapabilities(work_done_progress=True),
            workspace=types.WorkspaceClientCapabilities(
                apply_edit=True, workspace_edit=types.WorkspaceEditClientCapabilities(document_changes=True)
            ),
        )
        options = {"background": "never", "timeout": 60, **settings}
        answer = await self.initialize_async(
            types.InitializeParams(capabilities, initialization_options=options)
        )
        assert answer.capabilities.position_encoding == self.encoding
        self.initialized(types.InitializedParams())
        try:
            yield self
        finally:
            if self._server.returncode is None:
                await self.shutdown_async(None)
                self.exit(None)
            await self.stop()
            self.log = (await log).decode()
        assert not self.faults
        assert "Traceback" not in self.log, self.log

    def uri(self, name):
        return (self.user.folder / name).as_uri()

    def open(self, name, text):
        uri = self.user.write(name, text).as_uri()
        self.texts[uri], self.versions[uri] = text, 1
        self.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "any", 1, text))
        )

    def close(self, name):
        self.text_document_did_close(types.DidCloseTextDocumentParams(self._identifier(name)))

    def text(self, name):
        return self.texts[self.uri(name)]

    def type(self, name, text):
        self._change(self.uri(name), text)

    def save(self, name):
        self.user.write(name, self.text(name))
        self.text_document_did_save(types.DidSaveTextDocumentParams(self._identifier(name)))

    def position(self, name, needle, skip=0):
        before = self.text(name).partition(needle)[0] + needle[:skip]
        codec, unit = CODECS[self.encoding]
        return types.Position(before.count("\n"), len(before.rpartition("\n")[2].encode(codec)) // unit)

    async def actions(self, name, needle, skip=0):
        at = self.position(name, needle, skip)
        params = types.CodeActionParams(
            self._identifier(name), types.Range(at, at), types.CodeActionContext([])
        )
        return list(await self.text_document_code_action_async(params))

    async def pick(self, name, needle, title):
        """Starts the first action at `needle` whose title begins so."""
        actions = await self.actions(name, needle)
        chosen = [action.command for action in actions if action.title.startswith(title)]
        assert chosen, [action.title for action in actions]
        return await self.workspace_execute_command_async(
            types.ExecuteCommandParams(chosen[0].command, arguments=chosen[0].arguments)
        )

    async def do(self, name, needle, title):
        await self.pick(name, needle, title)
        await self.idle()

    async def execute(self, command, **place):
        params = types.ExecuteCommandParams(f"lsp-prover.{command}", arguments=[place])
        return await self.workspace_execute_command_async(params)

    async def idle(self):
        deadline = time.monotonic() + PATIENCE
        while (await self.execute("status"))["jobs"]:
            assert time.monotonic() < deadline, self.messages
            await asyncio.sleep(0.05)

    async def hover(self, name, needle, skip=0):
        params = types.HoverParams(self._identifier(name), self.position(name, needle, skip))
        answer = await self.text_document_hover_async(params)
        return answer.contents.value if answer else ""

    async def lenses(self, name):
        return list(await self.text_document_code_lens_async(types.CodeLensParams(self._identifier(name))))

    async def shown(self, name, condition=bool):
        """The diagnostics for the present text, once they meet the condition."""
        uri = self.uri(name)

        def current():
            version, found = self.diagnostics.get(uri, (None, []))
            return version == self.versions[uri] and condition(found)

        await self.until(current)
        return self.diagnostics[uri][1]

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, (self.messages, self.diagnostics)
            await asyncio.sleep(0.02)

    def _identifier(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def _published(self, params):
        self.diagnostics[params.uri] = params.version, list(params.diagnostics)

    def _asked(self, params):
        self.questions.append(params.message)
        return next((action for action in params.actions if action.title == self.answer), None)

    def _change(self, uri, text):
        self.texts[uri] = text
        self.versions[uri] += 1
        document = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def _apply(self, params):
        self.before_edit()
        changes = params.edit.document_changes
        if any(change.text_document.version != self.versions[change.text_document.uri] for change in changes):
            return types.ApplyWorkspaceEditResult(self.stale == "drop")
        for change in changes:
            text = before = self.texts[change.text_document.uri]
            for edit in reversed(change.edits):
                start, end = (self._offset(before, at) for at in (edit.range.start, edit.range.end))
                text = text[:start] + edit.new_text + text[end:]
            self._change(change.text_document.uri, text)
        self.edits += 1
        return types.ApplyWorkspaceEditResult(True)

    def _offset(self, text, position):
        lines, (codec, unit) = text.split("\n"), CODECS[self.encoding]
        column = len(lines[position.line].encode(codec)[: position.character * unit].decode(codec))
        return sum(len(line) + 1 for line in lines[: position.line]) + column


def codes(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]
