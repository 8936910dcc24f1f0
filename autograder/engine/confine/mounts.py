"""The file system of a submission's small machine: a read-only root, and a few folders of its own."""

import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path

from . import files, linux
from .usage import Quota

STUDENT, HOST = 65534, "sandbox"  # the number is that of the user "nobody"
CONTENT, HOME, TEMPORARY = "/content", "/home/student", "/tmp"
_SHARED_MEMORY = "/dev/shm"
WRITABLE = (CONTENT, HOME, TEMPORARY, _SHARED_MEMORY)
WARM_HOME = "/run/warm"  # for the caches of the libraries that the warm interpreter loads
_STAGE, _COVER = "/run/stage", "/run/cover"
_TEXTS = {
    "/etc/passwd": f"root:x:0:0::/root:/bin/sh\nstudent:x:{STUDENT}:{STUDENT}::{HOME}:/bin/sh\n",
    "/etc/group": f"root:x:0:\nstudent:x:{STUDENT}:\n",
    "/etc/hosts": f"127.0.0.1 localhost {HOST}\n",
    # The cover lies over each hidden folder. Python would import an empty folder as an empty package.
    f"{_COVER}/__init__.py": "raise ModuleNotFoundError(f'No module named {__name__!r}', name=__name__)\n",
}
_DEVICES = {
    **{name: name for name in ("/dev/null", "/dev/full", "/dev/random", "/dev/urandom")},
    "/dev/zero": "/dev/full",  # which also reads as zeros, but cannot be mapped as memory that nobody counts
}
_LINKS = {
    "/dev/fd": "/proc/self/fd",
    **{f"/dev/{name}": f"/proc/self/fd/{n}" for n, name in enumerate(("stdin", "stdout", "stderr"))},
    "/var/tmp": TEMPORARY,
}


def enter_new_root(folder: Path, import_path: Sequence[str], secrets: Sequence[Path]) -> list[str]:
    """Build the root in an empty `folder`, and move into it. Return the paths that each child must hide."""
    shown = [
        *files.system_folders(),
        *import_path,
        *files.readable_paths(import_path, secrets),
        sys.executable,
    ]
    hidden = [*files.hidden_paths(import_path, secrets), *_for_root_alone("/proc")]
    umask = os.umask(0o022)
    linux.call("mount", None, "/", None, linux.MS_REC | linux.MS_PRIVATE, None)
    linux.mount_memory(str(folder))
    root = _Root(str(folder))
    for name in (*WRITABLE, WARM_HOME, _STAGE, "/proc"):
        os.makedirs(root.inside(name))
    for name, text in _TEXTS.items():
        Path(root.place_for(name)).write_text(text)
    for name, target in _LINKS.items():
        os.symlink(target, root.place_for(name))
    for name, source in _DEVICES.items():
        root.bind(source, name)
    for path in sorted(shown, key=len):  # a folder before what is in it
        root.show(path)
    linux.make_read_only(str(folder))
    for name in (WARM_HOME, _SHARED_MEMORY):  # joblib gives up on processes if it finds none as it loads
        linux.mount_memory(root.inside(name))
    linux.bind("/proc", root.inside("/proc"))  # the kernel lets a child mount its own only if one is in view
    linux.switch_root(str(folder))
    os.umask(umask)
    hidden = [path for path in hidden if path.startswith("/proc/") or root.shows(path)]
    for path in hidden:
        if any(Path(folder).is_relative_to(path) for folder in import_path):
            raise PermissionError(f"{path} is to be hidden among the system's files, but Python is inside it")
    return hidden


class _Root:
    """A root under construction, in which the real machine's files appear under their own names."""

    def __init__(self, folder: str) -> None:
        self._folder, self._bound = folder, set[str]()

    def inside(self, path: str) -> str:
        return self._folder + path

    def place_for(self, path: str) -> str:
        """The path inside, once the folders above it exist."""
        os.makedirs(os.path.dirname(self.inside(path)), exist_ok=True)
        return self.inside(path)

    def shows(self, path: str) -> bool:
        while path not in self._bound and path != "/":
            path = os.path.dirname(path)
        return path != "/"

    def show(self, path: str) -> None:
        """Show a file or a folder, and every link that is followed on the way to it."""
        reached, *waiting = Path(path).parts
        while waiting:
            reached = os.path.normpath(os.path.join(reached, waiting.pop(0)))
            if os.path.islink(reached):
                target = os.readlink(reached)
                if not (self.shows(reached) or os.path.lexists(self.inside(reached))):
                    os.symlink(target, self.place_for(reached))
                reached, *waiting = Path(reached).parent.joinpath(target, *waiting).parts
        if not self.shows(reached):
            self.bind(reached, reached)

    def bind(self, source: str, path: str) -> None:
        _bind_to_new(source, self.place_for(path))
        self._bound.add(path)


def _bind_to_new(source: str, target: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    else:
        Path(target).touch()
    linux.bind(source, target)


def _for_root_alone(folder: str) -> list[str]:
    """The files in a folder that only root may read."""
    entries = (entry for entry in os.scandir(folder) if entry.is_file(follow_symlinks=False))
    return [entry.path for entry in entries if not entry.stat().st_mode & stat.S_IROTH]


def mount_own_folders(quota: Quota, hidden: Sequence[str]) -> None:
    """In a child with new namespaces: mount its /proc and its writable folders, which share one limit."""
    flags = linux.MS_RDONLY | linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC
    linux.call("mount", "proc", "/proc", "proc", flags, None)
    for path in filter(os.path.exists, hidden):  # each time anew, as a cover falls off a replaced folder
        linux.bind(_COVER if os.path.isdir(path) else os.devnull, path)
    linux.make_read_only(WARM_HOME)
    linux.mount_memory(_STAGE, f"mode=755,size={quota.disk},nr_inodes={quota.files + 2 * len(WRITABLE)}")
    for number, folder in enumerate(WRITABLE):
        os.mkdir(fresh := f"{_STAGE}/{number}")
        # Python itself may be installed under /tmp. What is in /dev/shm is the warm interpreter's.
        for name in os.listdir(folder) if folder != _SHARED_MEMORY else ():
            _bind_to_new(f"{folder}/{name}", f"{fresh}/{name}")
        linux.bind(fresh, folder)
