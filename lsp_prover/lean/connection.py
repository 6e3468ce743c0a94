"""JSON-RPC with one Lean process. When the process ends, every pending and later request fails."""

import asyncio
import contextlib
import itertools
import json
import re
from collections.abc import Callable
from typing import Any

from lsp_prover.lean.errors import Crashed
from lsp_prover.system import processes

_STDERR_KEPT = 2000
_OVERFLOW = re.compile(rb"[Ss]tack overflow|deep recursion was detected")


class Connection:
    def __init__(self, process: asyncio.subprocess.Process, on_notification: Callable[[str, Any], None]):
        self.process = process
        self.pending: dict[int, asyncio.Future[dict[str, Any]]] = {}
        """The requests that Lean has not answered, even those that nobody waits for any more."""
        self.ended = ""
        """Why the process is gone, once it is."""
        self._on_notification = on_notification
        self._ids = itertools.count()
        self._stderr = b""
        self._overflowed = False
        self._reading = asyncio.create_task(self._read())

    def request(self, method: str, params: object) -> tuple[int, asyncio.Future[dict[str, Any]]]:
        """The future holds the whole response, or nothing if the process ended first."""
        if self.ended:
            raise Crashed(self.ended)
        number = next(self._ids)
        self.pending[number] = asyncio.get_running_loop().create_future()
        self.send({"id": number, "method": method, "params": params})
        return number, self.pending[number]

    def notify(self, method: str, params: object) -> None:
        self.send({"method": method, "params": params})

    def send(self, message: dict[str, object]) -> None:
        assert self.process.stdin is not None
        if not self.ended and not self.process.stdin.is_closing():
            body = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode(errors="replace")
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def kill(self, reason: str) -> None:
        if not self.ended:
            self.ended = reason
            processes.kill(self.process)

    async def wait_closed(self) -> None:
        await asyncio.shield(self._reading)

    @property
    def closed(self) -> bool:
        return self._reading.done()

    async def _read(self) -> None:
        assert self.process.stdout is not None and self.process.stdin is not None
        draining = asyncio.create_task(self._drain_stderr())
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, ValueError):
                while True:
                    head = await self.process.stdout.readuntil(b"\r\n\r\n")
                    size = int(head.rpartition(b"Content-Length:")[2].split(b"\r")[0])
                    self._receive(await self.process.stdout.readexactly(size))
            await asyncio.wait([draining], timeout=1)
        finally:
            self.kill(self._last_words())
            draining.cancel()
            for future in self.pending.values():
                future.set_result({})
            self.pending.clear()
            self.process.stdin.close()
        await self.process.communicate()

    def _receive(self, body: bytes) -> None:
        # These are large, frequent and of no use to us.
        if b'"method":"$/lean/ileanInfo' in body[-80:]:
            return
        message = json.loads(body)
        if "method" not in message:
            self._stderr = b""  # Lean has outlived whatever it said there.
            if future := self.pending.pop(message["id"], None):
                future.set_result(message)
        elif "id" in message:
            self.send({"id": message["id"], "result": None})
        else:
            self._on_notification(message["method"], message.get("params"))

    async def _drain_stderr(self) -> None:
        assert self.process.stderr is not None
        while chunk := await self.process.stderr.read(65536):
            self._overflowed |= bool(_OVERFLOW.search(self._stderr + chunk))
            self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]

    def _last_words(self) -> str:
        said = self._stderr.decode(errors="replace").strip()
        if self._overflowed:
            return "Lean crashed with a stack overflow. Look for a recursion or computation that is too deep."
        if said:
            return f"Lean stopped unexpectedly: {said[-600:]}"
        return "Lean stopped without a message. It may have been killed, or run out of memory. Try again."
