"""Wires LSP's messages to the session."""

import functools
import gc
import logging
import sys
from typing import Any

from lsprotocol import types
from pydantic import ValidationError
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from lsp_prover import __version__
from lsp_prover.app import SUFFIXES
from lsp_prover.core.errors import CannotRun
from lsp_prover.runs import actions, ladder
from lsp_prover.server import freezing, menus, prose, proving, records
from lsp_prover.server.background import Background
from lsp_prover.server.commands import Handler, Place, Request, path_of
from lsp_prover.server.document import Document
from lsp_prover.server.editor import NAME, Editor, abilities_of
from lsp_prover.server.publishing import Publisher, status
from lsp_prover.server.session import Session


def serve() -> None:
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s", level=logging.WARNING)
    # pygls's incremental sync splits lines where LSP does not, so the editor sends whole texts.
    server = LanguageServer(NAME, __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
    session = Session(Editor(server))
    background = Background(session)
    session.changed, session.idle = Publisher(session).changed, background.restart
    _life_cycle(server, session)
    _documents(server, session)
    _queries(server, session)
    for name, handler in _commands(background).items():
        _register(server, session, name, handler)
    # A request waits for the interpreter once for each thread that computes, and for every full collection.
    sys.setswitchinterval(0.0005)
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    server.start_io()


def _commands(background: Background) -> dict[str, Handler]:
    async def show_status(request: Request) -> object:
        return status(request.session)

    async def ask_consent(request: Request) -> None:
        request.session.spawn(background.ask_again(request.document))

    return {
        "prove": proving.on_obligations("Prove", ladder.prove),
        "proveAll": proving.on_obligations("Prove all in", ladder.prove, everything=True),
        "refute": proving.on_obligations("Test", actions.refute),
        "decompose": proving.on_obligations("Decompose", actions.decompose),
        "implement": proving.on_obligations("Implement", actions.implement),
        "repair": proving.on_obligations("Repair", actions.repair),
        "chooseSplit": proving.choose_split,
        "takeOffer": proving.take_offer,
        "sketch": prose.sketch,
        "insertSketch": prose.insert_sketch,
        "review": prose.review,
        "check": proving.check,
        "build": functools.partial(proving.check, build=True),
        "cancel": proving.cancel,
        "freeze": freezing.freeze_file,
        "restore": freezing.restore,
        "accept": freezing.accept,
        "resume": proving.resume,
        "runs": records.runs,
        "report": records.report,
        "status": show_status,
        "background": ask_consent,
    }


def _register(server: LanguageServer, session: Session, name: str, handler: Handler) -> None:
    @server.command(f"{NAME}.{name}")
    async def execute(*arguments: Any) -> object:
        try:
            place = Place.model_validate(arguments[0] if arguments else {})
        except ValidationError as error:
            raise JsonRpcInvalidParams(str(error)) from error
        try:
            await _current(session, place.uri)
            return await handler(Request(session, place))
        except CannotRun as error:
            session.editor.warn(str(error))
            return None


def _life_cycle(server: LanguageServer, session: Session) -> None:
    def configure(settings: object) -> None:
        if isinstance(settings, dict):
            ours = settings.get(NAME, settings)
            session.app.configure(ours if isinstance(ours, dict) else {})
            session.app.settings()
        for document in session.documents.values():
            _refresh(session, document)

    async def pull(*, even_if_empty: bool) -> None:
        params = types.ConfigurationParams([types.ConfigurationItem(section=NAME)])
        answer = await session.editor.request(types.WORKSPACE_CONFIGURATION, params)
        if answer and (answer[0] or even_if_empty):
            configure(answer[0] or {})

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        session.editor.can = abilities_of(server, params)
        configure(params.initialization_options)

    @server.feature(types.INITIALIZED)
    def initialized(params: types.InitializedParams) -> None:
        if session.editor.can.configuration:
            session.spawn(pull(even_if_empty=False))

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def configuration_changed(params: types.DidChangeConfigurationParams) -> None:
        session.app.configure()
        configure(params.settings or None)
        session.changed(None)
        if not params.settings and session.editor.can.configuration:
            session.spawn(pull(even_if_empty=True))

    @server.feature(types.SHUTDOWN)
    async def shutdown(params: None) -> None:
        await session.close()


def _documents(server: LanguageServer, session: Session) -> None:
    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        # A file that is open twice, through a link, is followed only in its first buffer.
        if (path := path_of(item.uri)) and path.suffix in SUFFIXES:
            if path in session.documents and not _document(session, item.uri):
                return
            document = session.documents[path] = Document(item.uri, path, session.editor.can.encoding)
            document.change(item.text, item.version)
            _refresh(session, document)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        if (document := _document(session, params.text_document.uri)) and params.content_changes:
            document.change(params.content_changes[-1].text, params.text_document.version)
            session.changed(document)
            session.idle(document)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        session.app.configure()
        if document := _document(session, params.text_document.uri):
            _refresh(session, document)
            for other in session.neighbours(document):
                other.doubt()
                _refresh(session, other)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        if document := _document(session, params.text_document.uri):
            del session.documents[document.path]
            for running in session.jobs.values():
                if running.document is document:
                    running.task.cancel()
                    session.editor.warn(f"{running.job.title} was cancelled, because its file was closed.")
            session.changed(document)
            session.idle(document)


def _queries(server: LanguageServer, session: Session) -> None:
    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=menus.KINDS))
    async def code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
        if (document := await _current(session, params.text_document.uri)) is None:
            return []
        found = menus.code_actions(
            session, document, document.positions.span(params.range.start, params.range.end)
        )
        return [action for action in found if not params.context.only or action.kind in params.context.only]

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def code_lens(params: types.CodeLensParams) -> list[types.CodeLens]:
        document = await _current(session, params.text_document.uri)
        return menus.code_lenses(session, document) if document and not document.is_excluded else []

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        document = await _current(session, params.text_document.uri)
        if document is None:
            return None
        return menus.hover(session, document, document.positions.span(params.position, params.position))


def _refresh(session: Session, document: Document) -> None:
    document.is_excluded = session.app.is_excluded(document.path)
    session.changed(document)
    session.idle(document)


def _document(session: Session, uri: str) -> Document | None:
    path = path_of(uri)
    document = session.documents.get(path) if path else None
    return document if document and to_fs_path(document.uri) == to_fs_path(uri) else None


async def _current(session: Session, uri: str) -> Document | None:
    if document := _document(session, uri):
        await session.view(document)
    return document
