"""The grader's end of a socket to a warm interpreter. Messages go there as pickles, and come back as JSON."""

import contextlib
import json
import pickle
import socket
from collections.abc import Sequence
from typing import Any

from .machine import cannot_start
from .origin import Origin


class Lost(ConnectionError):
    """A warm interpreter has died, so its worker must make way for another."""


class WarmLine:
    def __init__(self, connection: socket.socket, origin: Origin, started: bool = False) -> None:
        """`started` says that the interpreter is known to have worked, so that silence means its death."""
        self._connection, self._replies = connection, connection.makefile("rb")
        self._origin, self._started = origin, started

    def ask(self, message: object, descriptors: Sequence[int] = ()) -> Any:
        self.send(message, descriptors)
        return self.reply()

    def send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        with contextlib.suppress(ConnectionError):  # the missing reply will say why
            socket.send_fds(self._connection, [pickle.dumps(message)], descriptors)

    def reply(self) -> Any:
        with contextlib.suppress(ConnectionError):
            if line := self._replies.readline():
                return json.loads(line)
        last_words = self._origin.last_words()
        if self._started and not last_words:
            raise Lost("the sandbox's warm interpreter was killed from outside; grade again")
        raise cannot_start(last_words)

    def close(self) -> None:
        """Return once the interpreter has closed its end, which it does after ending its children."""
        with contextlib.suppress(OSError), self._connection, self._replies:
            self._connection.shutdown(socket.SHUT_WR)
            self._replies.read()
