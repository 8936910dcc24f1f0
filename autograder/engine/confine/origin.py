"""Starts the interpreter of which every warm one is a copy. It has only imported IPython and numpy."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile

# A library's threads spin while they wait for each other, which on a busy machine would count as CPU time.
_THREADS = (
    *("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "PJRT_NPROC"),
)
_PROGRAMS = (os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin")
_INHERITED = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # libraries may need them to work
# Reuse freed arrays rather than fault in new pages, and reserve no address space for each thread.
_MALLOC = {
    "MALLOC_MMAP_THRESHOLD_": "33554432",
    "MALLOC_TRIM_THRESHOLD_": "67108864",
    "MALLOC_ARENA_MAX": "1",
}


def python_running(module: str) -> list[str]:
    """The command that calls a module's `main`, which must turn the collector on once it has its imports."""
    return [sys.executable, "-P", "-c", f"import gc; gc.disable(); from {module} import main; main()"]


class Origin:
    """Forks of its owner may use it too. It ends with the last of them."""

    def __init__(self) -> None:
        environment = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **dict.fromkeys(_THREADS, "1"),
            "OMP_WAIT_POLICY": "passive",  # for a notebook that asks for more threads
            "PATH": os.pathsep.join(_PROGRAMS),
            "SHELL": "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh",
            "TORCHDYNAMO_DISABLE": "1",  # torch.compile gives the same values, after a minute's compiling
            "PIP_NO_INDEX": "1",  # pip then succeeds if a package is installed, and otherwise fails at once
            "LANG": "C.UTF-8",
            "PYTHONUTF8": "1",
            "PYTHONHASHSEED": "0",
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "USER": "student",
            **_MALLOC,
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._control, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                python_running("autograder.engine.confine.warm"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                cwd="/",
                env=environment,
                umask=0o077,
                start_new_session=True,
            )

    def copy(self) -> socket.socket:
        """The line to a new warm interpreter. It is closed at once if there can be none."""
        ours, theirs = socket.socketpair()
        with theirs, contextlib.suppress(ConnectionError):
            socket.send_fds(self._control, [b"+"], [theirs.fileno()])
        return ours

    def last_words(self) -> str:
        """The last line that it, or a copy, wrote to standard error."""
        log = self._log.fileno()
        written = os.pread(log, os.fstat(log).st_size, 0)
        return "".join(written.decode(errors="replace").strip().splitlines()[-1:])
