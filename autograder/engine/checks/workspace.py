"""The folders in which hidden checks work: a copy of the assignment, and one for temporary files."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from ...course.assignment import Assignment
from ...storage import write_files


class Workspace:
    """Gives each run of the checks new folders, at the same path, so that a kept path stays valid."""

    def __init__(self, assignment: Assignment, folder: Path) -> None:
        self._assignment, self._folder = assignment, folder
        self._live, self._saved = folder / "live", folder / "saved"
        self.course, self.temporary = self._live / "course", self._live / "tmp"
        self.hidden = self.course / assignment.folder / "hidden"
        self._working_folder = self.hidden.parent

    def unpack(self) -> None:
        """Lay out the assignment's files afresh, and make this process work among them."""
        self._remove(self._live)
        write_files(self.course, self._assignment.files)
        self.hidden.mkdir(parents=True, exist_ok=True)
        self.temporary.mkdir()
        os.chdir(self.hidden.parent)
        os.environ["TMPDIR"] = tempfile.tempdir = str(self.temporary)
        sys.path[:0] = [str(self.hidden), str(self.course)]
        sys.dont_write_bytecode = True
        for name in [name for name, module in sys.modules.items() if self.holds(module)]:
            del sys.modules[name]

    def holds(self, module: ModuleType) -> bool:
        """Whether a module is the course's own, and no library."""
        known = getattr(module, "__dict__", {})
        return str(self._live) in f"{known.get('__file__')} {known.get('__path__')}"

    def save(self) -> None:
        """Keep the folders as they are now, for `restore`."""
        self._working_folder = Path.cwd()
        shutil.copytree(self._live, self._saved, symlinks=True)

    def restore(self) -> None:
        """Put a new copy of the saved folders in place of the used one."""
        self._remove(self._live)
        shutil.copytree(self._saved, self._live, symlinks=True)
        os.chdir(self._working_folder)

    def close(self) -> None:
        self._remove(self._folder)

    def _remove(self, folder: Path) -> None:
        """TemporaryDirectory can remove even what a check has made read-only."""
        os.chdir(self._folder.parent)
        if folder.exists():
            with tempfile.TemporaryDirectory(dir=self._folder.parent) as doomed:
                folder.rename(Path(doomed, folder.name))
