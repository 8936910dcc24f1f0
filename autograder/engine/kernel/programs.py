"""Inside the student's process: shell commands, other programs, and forks of the notebook itself."""

import functools
import io
import os
import re
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from . import incidents

_CORES = 2  # as in Colab, so that a pool is the same size on every grader's machine
_INSTALLS = re.compile(r"\s*(\S*python[\d.]* -m )?(pip3?|conda|mamba|uv)( pip)?( -\S+)* install\b[^;&|\n]*")
# These make no file, so that if one fails here, nothing is missing later.
_LOOKS_AROUND = re.compile(
    r"\s*(pip3?|conda|mamba|uv|python3? (-m pip|-V|--version)|ls|dir|pwd|cat|head|tail|wc|echo|date|which|"
    r"nvidia-smi|jupyter)\b[^>;&]*"
)
_allowed = True


def install(allowed: bool) -> None:
    """Notice each program that fails: it may need the network, or a tool that this machine lacks."""
    global _allowed
    _allowed = allowed
    vars(os).update(
        {name: lambda: _CORES for name in ("cpu_count", "process_cpu_count") if hasattr(os, name)}
    )
    vars(os)["system"] = _noting_failure(os.system, lambda command: command)
    subprocess.Popen.wait = _noting_failure(subprocess.Popen.wait, lambda popen: popen.args)  # type: ignore[method-assign]


def _noting_failure(function: Callable[..., int], command_of: Callable[[Any], Any]) -> Callable[..., int]:
    @functools.wraps(function)
    def noting(subject: Any, *arguments: Any, **options: Any) -> int:
        status = function(subject, *arguments, **options)
        if status and incidents.is_asked_for_by_student():
            incidents.note_failed_command(command_of(subject))
        return status

    return noting


def run_in_shell(command: str, keep_output: bool) -> tuple[int, str]:
    """Run the command after a `!`. Return its exit code, and its output unless that went to the cell's."""
    is_read = keep_output or isinstance(sys.stdout, io.StringIO)  # as under %%capture
    matters = is_read or not _LOOKS_AROUND.fullmatch(command)
    if _INSTALLS.fullmatch(command):
        return 0, ""
    if not _allowed:
        if matters:
            incidents.note("shell", command)
        return 0, ""
    kept: list[str] = []
    with subprocess.Popen(
        command,
        shell=True,
        executable=os.environ.get("SHELL"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as shell:
        for line in shell.stdout or ():
            kept.append(line) if keep_output else sys.stdout.write(line)
        shell.returncode = status = os.waitstatus_to_exitcode(os.waitpid(shell.pid, 0)[1])
    if status and matters:
        incidents.note_failed_command(command)
    return status, "".join(kept)
