"""Inside the student's process: keeps a cell's outputs as a notebook would store them."""

import base64
from functools import partial
from typing import Any

from IPython.core.displaypub import CapturingDisplayPublisher

_KINDS = (
    "image/png",
    "image/jpeg",
    "image/svg+xml",
    "text/html",
    "text/latex",
    "text/markdown",
    "text/plain",
)
_ROOM = 4_000_000  # characters


class Recorder(CapturingDisplayPublisher):
    def start(self, shell: Any) -> None:
        self._before = shell.display_pub, [stream.listener for stream in shell.streams]
        self._kept: list[dict[str, Any]] = []
        self._room = _ROOM
        shell.display_pub = self
        for stream, name in zip(shell.streams, ("stdout", "stderr"), strict=True):
            stream.listener = partial(self._print, name)

    def stop(self, shell: Any) -> list[dict[str, Any]]:
        shell.display_pub, listeners = self._before
        for stream, listener in zip(shell.streams, listeners, strict=True):
            stream.listener = listener
        cut = {"output_type": "stream", "name": "stderr", "text": "(The rest was too long to keep.)"}
        return self._kept + ([cut] if self._room < 0 else [])

    def _print(self, name: str, text: str) -> None:
        self._keep(
            {"output_type": "stream", "name": name, "text": text[:50_000]}, 6 * len(text[:50_000]) + 100
        )

    def publish(self, data: dict[str, Any], *unused: object, **named: object) -> None:
        own = {
            kind: base64.b64encode(content).decode() if isinstance(content, bytes) else str(content)
            for kind, content in data.items()
            if kind in _KINDS
        }
        self._keep({"output_type": "display_data", "data": own}, len(ascii(own)) + 100)

    def clear_output(self, wait: bool = False) -> None:
        self._kept, self._room = [], _ROOM

    def _keep(self, output: dict[str, Any], size: int) -> None:
        self._room -= size
        if self._room >= 0:
            self._kept.append(output)
