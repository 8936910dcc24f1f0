"""Makes and applies Landlock's layers. What older kernels leave open, the system-call filter closes.

Only Linux has the library, so this is imported only where something is to be confined.
"""

import os
import stat
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import py_landlock
from py_landlock import AccessFs, abi, prctl

from .machine import cannot_confine

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
_OF_A_FILE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_MAKE = AccessFs.MAKE_REG | AccessFs.MAKE_DIR | AccessFs.MAKE_SYM
_CHANGE = _READ | _OF_A_FILE | _MAKE | AccessFs.REMOVE_FILE | AccessFs.REMOVE_DIR | AccessFs.REFER


def ruleset(readable: Iterable[str], listable: Iterable[str], writable: Path) -> int:
    """The descriptor of a layer that allows these, and no other file, port or signal."""
    rules = py_landlock.create_ruleset(handled := _handled())

    def allow(path: str | Path, rights: int) -> None:
        descriptor = os.open(path, os.O_PATH | os.O_CLOEXEC)
        try:
            if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
                rights &= _OF_A_FILE
            rights = int(rights) & handled.handled_access_fs
            py_landlock.add_rule(rules, py_landlock.PathBeneathAttr(rights, descriptor))
        finally:
            os.close(descriptor)

    for path in readable:
        allow(path, _READ)
    for path in listable:
        allow(path, AccessFs.READ_DIR)
    allow(os.devnull, _OF_A_FILE)
    allow(writable, _CHANGE)
    return rules


@cache
def _handled() -> py_landlock.RulesetAttr:
    """All that this kernel can refuse."""
    try:
        version = py_landlock.get_abi_version()
    except py_landlock.LandlockError as error:
        raise cannot_confine(f"{type(error).__name__}: {error}") from None
    return py_landlock.RulesetAttr(
        abi.get_supported_fs(version), abi.get_supported_net(version), abi.get_supported_scope(version)
    )


def restrict(rules: int) -> None:
    """Add the layer to this process, and close it. Access needs the consent of every layer."""
    prctl.set_no_new_privs()
    py_landlock.restrict_self(py_landlock.RulesetFd(rules), None)
    os.close(rules)
