"""Makes this machine look like another: one that forbids namespaces, or one on which we are not root."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pyseccomp
import pytest

from autograder.engine.confine import linux

ORDINARY_USER = 54321


def forbid_namespaces():
    """Refuse `unshare` to this process and all that it starts, as Docker does."""
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    rules.add_rule(pyseccomp.ERRNO(errno.EPERM), "unshare")
    rules.load()


def become_an_ordinary_user(*folders):
    """In a child of root's: become a user who can still reach Python, the checkout and these folders."""
    linux.call("unshare", linux.CLONE_NEWNS)
    linux.call("mount", None, "/", None, linux.MS_REC | linux.MS_PRIVATE, None)
    for needed in (sys.base_prefix, sys.prefix, __file__, *folders):
        for parent in reversed(Path(needed).resolve().parents):
            if not parent.stat().st_mode & 0o001:
                _open_up(parent)
    os.setgroups([])
    os.setresgid(*[ORDINARY_USER] * 3)
    os.setresuid(*[ORDINARY_USER] * 3)


def _open_up(folder):
    """Put a folder that anyone may enter in place of a private one, for this process alone."""
    original = os.open(folder, os.O_RDONLY)
    linux.mount_memory(str(folder))
    for entry in os.scandir(original):
        if entry.is_dir(follow_symlinks=False):
            (folder / entry.name).mkdir()
            linux.bind(f"/proc/self/fd/{original}/{entry.name}", str(folder / entry.name))


if os.environ.get("SPINGRADE_WITHOUT_NAMESPACES"):
    forbid_namespaces()
_PROBE = ["unshare", "--map-root-user", "--pid", "--fork", "--net", "--mount-proc", "true"]
HAS_NAMESPACES = subprocess.run(_PROBE, capture_output=True).returncode == 0
needs_namespaces = pytest.mark.skipif(not HAS_NAMESPACES, reason="this machine forbids namespaces")
needs_landlock = pytest.mark.skipif(HAS_NAMESPACES, reason="`make test-landlock` runs it")
