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

_CORES = 4  # so that a pool is the same size on every grader's machine
# There is no network to install from. If what was wanted is missing, using it will show that.
_INSTALLS = re.compile(
    r"\s*(sudo |\S*python[\d.]* -m )?(pip3?|conda|mamba|uv|apt|apt-get)( pip)?"
    r"( -\S+)* (install|update)\b[^;&|\n]*"
)
# These make no file, so that if one fails here, nothing is missing later.
_LOOKS_AROUND = re.compile(
    r"\s*(pip3?|conda|mamba|uv|python3? (-m pip|-V|--version)|ls|dir|pwd|cat|head|tail|wc|echo|date|which|"
    r"nvidia-smi|jupyter)\b[^>;&]*"
)
_FAILS_HARMLESSLY = re.compile(r"\s*(sudo )?(rm|rmdir|mkdir|tree|fc-cache|du|df|free|lscpu)\b[^>;&]*")
_ASKS = re.compile(r"\b(e?grep|diff|cmp|test)\b")  # for these, the exit code 1 only means no
# A script goes on after a failed line, and a pipe after a failed program. These are the system's own words.
_COMPLAINT = re.compile(
    r"^[\w./-]+: .{0,300}(: (command )?not found|No such file or directory|not permitted|Read-only file"
    r"|resolve host|name resolution|No module named).*",
    re.M,
)
_allowed = True


class _Shell(subprocess.Popen[str]):
    """Keeps the plain `wait`, since not every failure of a `!` command matters."""

    wait = subprocess.Popen.wait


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


def notice_complaint(output: str) -> None:
    """Note a program's complaint that something is missing or refused here."""
    if found := _COMPLAINT.search(output[:100_000]):
        incidents.note("command", found[0])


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
    matters &= is_read or not _FAILS_HARMLESSLY.fullmatch(command)
    kept: list[str] = []
    with _Shell(
        command,
        shell=True,
        executable=os.environ.get("SHELL"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as shell:
        for line in shell.stdout or ():
            if matters:
                notice_complaint(line)
            (kept.append if keep_output else sys.stdout.write)(line)
    status = shell.returncode
    if matters and status and not (status == 1 and _ASKS.search(command)):
        incidents.note_failed_command(command)
    return status, "".join(kept)
