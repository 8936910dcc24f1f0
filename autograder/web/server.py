"""Runs the site until it is told to stop."""

import contextlib
import gc
import logging
import re
import resource
import signal
from collections.abc import Callable

from waitress.server import create_server

from ..course.folder import Course
from ..errors import Refusal
from ..live.links import remember_address
from ..live.office import Office
from ..live.portal import Portal
from ..live.queue import Queue
from ..live.watch import Watch
from ..workers.pool import Pool
from .app import MAX_REQUEST, create_app

_CONNECTIONS = 2000


class _WithoutTokens(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return re.sub(r"\b[0-9a-f]{40}\b", "[token]", super().format(record))


def serve(
    course: Course, host: str, port: int, make_pool: Callable[[], Pool], ready: Callable[[str], None]
) -> None:
    """`ready` is given the address at which it listens."""
    handler = logging.StreamHandler()
    handler.setFormatter(_WithoutTokens("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        course.lock("serving", wait=False),
        contextlib.closing(Queue(watch := Watch(course), make_pool)) as queue,
    ):
        try:
            server = create_server(
                create_app(Portal(watch, queue), Office(watch, make_pool)),
                host=host,
                port=port,
                threads=8,
                ident="",
                connection_limit=_allow_connections(),
                asyncore_use_poll=True,
                channel_timeout=60,
                max_request_body_size=2 * MAX_REQUEST,  # up to here, the site itself can say why it refuses
                max_request_header_size=32_000,
                inbuf_overflow=256_000,
            )
        except (OSError, ValueError) as error:
            raise Refusal(
                f"Cannot listen on {host}, port {port}: {error}. Choose another with --port."
            ) from None
        queue.start()
        port = getattr(server, "effective_port", None) or server.effective_listen[0][1]
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        remember_address(course, address)
        gc.freeze()
        ready(address)
        server.run()


def _allow_connections() -> int:
    """Each needs a descriptor, and another for a large upload."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 3 * _CONNECTIONS if hard == resource.RLIM_INFINITY else min(3 * _CONNECTIONS, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return wanted // 3
