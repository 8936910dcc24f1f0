"""What the staff's pages keep between requests."""

import threading
from collections.abc import Callable

from ..workers.pool import Pool
from .board import Board
from .chores import Chores
from .questions import Claims
from .watch import Watch


class Office:
    def __init__(self, watch: Watch, make_pool: Callable[[], Pool]) -> None:
        self.board, self.chores, self.claims = Board(watch), Chores(watch, make_pool), Claims()
        self.deciding = threading.Lock()
