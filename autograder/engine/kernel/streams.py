"""Inside the student's process: standard output and error, which go nowhere unless somebody listens."""

import io
import os
from collections.abc import Callable


class Stream(io.TextIOBase):
    encoding = "UTF-8"

    def __init__(self, watcher: Callable[[str], object] | None = None) -> None:
        """The `watcher` hears each finished line, whoever listens besides."""
        self._watcher, self._unfinished = watcher, ""
        self.buffer = open(os.devnull, "wb")  # noqa: SIM115
        self.listener: Callable[[str], object] | None = None

    def write(self, text: str) -> int:
        if not isinstance(text, str):  # libraries tell text streams from binary ones by this
            raise TypeError(f"write() argument must be str, not {type(text)}")
        if self.listener:
            self.listener(text)
        if self._watcher:  # a program's line may come in several pieces
            lines, _, rest = (self._unfinished + text).rpartition("\n")
            self._unfinished = rest[-1000:]
            self._watcher(lines)
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.buffer.fileno()


class Transcript(io.StringIO):
    """Keeps the first million characters."""

    def add(self, text: str) -> None:
        self.write(text[: 1_000_000 - self.tell()])
