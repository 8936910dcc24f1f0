"""File operations that leave either the old state or the new one, whenever they are interrupted."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

Files = Mapping[str, bytes]  # contents by relative path, with forward slashes

_CLUTTER = {".ipynb_checkpoints", "__pycache__", "__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git"}
_INSTALLED = {".venv", "venv", ".conda", "site-packages", "node_modules", ".mypy_cache", ".idea", ".vscode"}


def is_clutter(name: str) -> bool:
    """Whether a file or folder was made by an editor or an operating system, not by a person."""
    return name in _CLUTTER or name.startswith("._")


def is_installed(name: str) -> bool:
    """Whether a folder holds libraries, or a tool's cache, rather than anything that a student wrote."""
    return is_clutter(name) or name in _INSTALLED


def walk(
    folder: Path, follow_links: bool = False, leave_out: Callable[[str], bool] = is_clutter
) -> Iterator[tuple[str, Path]]:
    """The regular files under `folder`, with their relative paths, in a fixed order.

    Links are passed over by default: a student's could point at the solutions.
    """
    waiting = [("", folder)]
    while waiting:
        prefix, current = waiting.pop()
        with os.scandir(current) as scan:
            entries = sorted((e for e in scan if not leave_out(e.name)), key=lambda e: e.name)
        for entry in entries:
            if entry.is_dir(follow_symlinks=follow_links):
                waiting.append((f"{prefix}{entry.name}/", Path(entry.path)))
            elif entry.is_file(follow_symlinks=follow_links):
                yield prefix + entry.name, Path(entry.path)


def write_file(path: Path, data: bytes, private: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"._{os.getpid()}_{path.name}"[:200])
    try:
        if private:
            draft.touch(0o600)
        draft.write_bytes(data)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def flush(*paths: Path) -> None:
    """Return once these files, or the entries of these folders, would survive a power cut."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def private_folder(path: Path) -> Path:
    """One that only its owner reads, and that git leaves out even in a course older than it."""
    if not (path / ".gitignore").exists():
        path.mkdir(mode=0o700, exist_ok=True)
        (path / ".gitignore").write_text("*\n")
    return path


def write_files(folder: Path, files: Files) -> None:
    for inside in {"", *(name.rpartition("/")[0] for name in files)}:
        (folder / inside).mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)


def replace_folder(folder: Path, files: Files, keep_old_as: Path | None = None) -> None:
    """Write the new folder beside the old one, then swap them. A half-written folder is never in place."""
    draft, old = folder.with_name(f"._new_{folder.name}"), folder.with_name(f"._old_{folder.name}")
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    write_files(draft, files)
    if folder.exists():
        (keep_old_as or old).parent.mkdir(parents=True, exist_ok=True)
        folder.rename(keep_old_as or old)
    draft.rename(folder)
    shutil.rmtree(old, ignore_errors=True)
