"""The lesser sandbox, for machines that forbid namespaces: one process, which Landlock keeps to its folder.

What older kernels' Landlock leaves open, the system-call filter closes.
"""

import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path

import py_landlock
from py_landlock import AccessFs, abi

from . import files, linux, syscalls
from .confinement import Child, Confinement
from .usage import Quota

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
_OF_A_FILE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_MAKE = AccessFs.MAKE_REG | AccessFs.MAKE_DIR | AccessFs.MAKE_SYM
_CHANGE = _READ | _OF_A_FILE | _MAKE | AccessFs.REMOVE_FILE | AccessFs.REMOVE_DIR | AccessFs.REFER
_ABOUT_THE_MACHINE = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat")


class Landlock(Confinement):
    """Two layers of rules, and access needs the consent of both.

    The warm interpreter applies the long list of libraries once. Each child adds a short layer, which narrows
    /proc to the child's own entry, and writing to the child's own folders.
    """

    name = "landlock"
    allows_network = allows_processes = False

    def enter(self) -> str:
        version = py_landlock.get_abi_version()
        self._handled = py_landlock.RulesetAttr(
            abi.get_supported_fs(version), abi.get_supported_net(version), abi.get_supported_scope(version)
        )
        self._filter = syscalls.Filter(allow_processes=False)
        folders = (entry for entry in os.scandir("/") if entry.is_dir(follow_symlinks=False))
        self._all_but_proc = [entry.path for entry in folders if entry.name != "proc"]
        readable = [*files.readable_paths(self.import_path, self.secrets), "/proc"]
        rules = self._ruleset(readable, self.folder)
        for path in self.import_path:
            self._allow(rules, path, AccessFs.READ_DIR)
        _apply(rules)
        return str(self.folder)

    def fork(self, run: Callable[[], None], quota: Quota) -> Child:
        self._scratch.mkdir()
        self._child_rules = self._ruleset([*self._all_but_proc, *_ABOUT_THE_MACHINE], self._scratch)
        try:
            return super().fork(run, quota)
        finally:
            os.close(self._child_rules)

    def restrict(self) -> None:
        # A rule lasts only while the kernel remembers its folder, so this descriptor is never closed.
        os.open("/proc/self", os.O_PATH)
        self._allow(self._child_rules, "/proc/self", _READ)
        _apply(self._child_rules)
        linux.drop_capabilities(keep_reading=True)  # for libraries that another user installed
        linux.die_with_parent()
        self._filter.apply()

    def _ruleset(self, readable: Iterable[str], writable: Path) -> py_landlock.RulesetFd:
        """A layer that allows these, and no other file, port or signal."""
        rules = py_landlock.create_ruleset(self._handled)
        for path in readable:
            self._allow(rules, path, _READ)
        self._allow(rules, os.devnull, _OF_A_FILE)
        self._allow(rules, writable, _CHANGE)
        return rules

    def _allow(self, rules: py_landlock.RulesetFd, path: str | Path, rights: int) -> None:
        descriptor = os.open(path, os.O_PATH | os.O_CLOEXEC)
        try:
            if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
                rights &= _OF_A_FILE
            rights = int(rights) & self._handled.handled_access_fs
            py_landlock.add_rule(rules, py_landlock.PathBeneathAttr(rights, descriptor))
        finally:
            os.close(descriptor)


def _apply(rules: py_landlock.RulesetFd) -> None:
    linux.forbid_new_privileges()
    py_landlock.restrict_self(rules, None)
    os.close(rules)
