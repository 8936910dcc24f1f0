"""Lists the files of a download, zipped or not, under names that are safe to write."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath

from ..course import submission
from ..errors import Refusal
from ..lms.common import DownloadedFile
from ..storage import is_clutter, is_installed, walk
from .sheet import encoding_of

MAX_FILES = 200_000
MAX_BYTES = 20_000_000_000  # unpacked
_UTF8_NAMES = 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def list_download(path: Path) -> list[DownloadedFile]:
    """A zip's or a folder's files, or the one file."""
    if path.is_dir():
        members = [_from_file(name, file) for name, file in walk(path, leave_out=is_installed)]
    elif path.suffix.lower() == ".zip":
        path.stat()
        try:
            members = _from_zip(zipfile.ZipFile(path))
        except _DAMAGE as error:
            raise Refusal(f"{path.name} cannot be opened as a zip ({error}). Download it again.") from None
    else:
        members = [_from_file(path.name, path)]
    if len(members) > MAX_FILES or sum(member.size for member in members) > MAX_BYTES:
        raise Refusal(f"{path.name} holds more than {MAX_FILES} files or {MAX_BYTES // 10**9} GB. Split it.")
    return members


Files = list[tuple[str, DownloadedFile]]


def within_limits(named: Files) -> tuple[Files, bool]:
    """One student's files, less any libraries among them, and whether others had to be left out too."""
    own = [(name, member) for name, member in named if not any(map(is_installed, name.split("/")[:-1]))]
    kept, room = set(), submission.MAX_BYTES - 100_000  # which leaves some for the course's own records
    wanted_first = sorted(own, key=lambda file: (not file[0].lower().endswith(".ipynb"), file[1].size))
    for _, member in wanted_first[: submission.MAX_FILES - len(submission.BOOKKEEPING)]:
        if member.size <= room:
            kept.add(id(member))
            room -= member.size
    return [(name, member) for name, member in own if id(member) in kept], len(kept) < len(own)


def read_members(named: Files, open_zips: bool = True) -> tuple[dict[str, bytes], bool]:
    """The files, with the zips among them unpacked one level deep, and whether some were left out."""
    opened = [
        inner
        for name, member in named
        for inner in (open_zips and _unzipped(name, member)) or [(name, member)]
    ]
    kept, trimmed = within_limits(opened)
    files: dict[str, bytes] = {}
    for name, member in kept:
        files[_free_name(name, files)] = member.read()
    return files, trimmed


def _unzipped(name: str, member: DownloadedFile) -> Files:
    """Nothing for a damaged zip, which is kept as it is: grading will say that it is no notebook."""
    if not name.lower().endswith(".zip"):
        return []
    try:
        members = _from_zip(zipfile.ZipFile(io.BytesIO(member.read())))
    except _DAMAGE:
        return []
    return [(f"{name[:-4] or 'zip'}/{inner.path}", inner) for inner in members[:MAX_FILES]]


def _free_name(path: str, taken: dict[str, bytes]) -> str:
    """`path`, changed if it would overwrite a file, or pass for a record of when the work was handed in."""
    head, slash, tail = path.partition("/")
    while head in submission.BOOKKEEPING or any(
        f"{other}/".startswith(f"{path}/") or path.startswith(f"{other}/") for other in taken
    ):
        head = f"_{head}"
        path = head + slash + tail
    return path


def from_upload(name: str, data: bytes) -> Files:
    """A file that came with its name, or what is in it if it is a zip. Nothing is unpacked yet."""
    member = DownloadedFile(name := _safe(name).rpartition("/")[2], len(data), lambda: data)
    return _unzipped(name, member) or [(name, member)]


def _from_file(name: str, path: Path) -> DownloadedFile:
    raw, status = (
        name.encode(errors="surrogateescape"),
        path.stat(),
    )  # `unzip` leaves Korean names as they were
    name = _safe(_decoded([raw])[0])
    return DownloadedFile(
        name, status.st_size, partial(_read, name, path.read_bytes), checksum=status.st_mtime_ns
    )


def _from_zip(archive: zipfile.ZipFile) -> list[DownloadedFile]:
    infos = [info for info in archive.infolist() if not info.is_dir()]
    # From Python 3.12, zipfile itself finds the true name where WinRAR puts it.
    unlabelled = [i for i in infos if not i.flag_bits & _UTF8_NAMES and i.filename == i.orig_filename]
    names = dict(zip(unlabelled, _decoded([i.filename.encode("cp437") for i in unlabelled]), strict=False))
    paths = ((names.get(info, info.filename), info) for info in infos)
    return [
        DownloadedFile(
            _safe(path),
            info.file_size,
            partial(_read, _safe(path), partial(_unpack, archive, info)),
            _modified(info),
            info.CRC,
        )
        for path, info in paths
        if not any(map(is_clutter, re.split(r"[/\\]", path))) and not path.endswith("\\")
    ]


def _modified(info: zipfile.ZipInfo) -> datetime | None:
    try:
        return datetime(*info.date_time) if info.date_time[0] > 1980 else None
    except ValueError:
        return None


def _read(name: str, read: Callable[[], bytes]) -> bytes:
    try:
        return read()
    except _DAMAGE as error:
        raise Refusal(f"{name} cannot be unpacked ({error})") from None


def _unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    """Never more than the size that the archive states, which zipfile can enforce only for deflate."""
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("its compression method is not the usual one, deflate")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)


def _decoded(names: list[bytes]) -> list[str]:
    joined = b"\n".join(name.replace(b"\n", b" ") for name in names)
    return joined.decode("ascii" if joined.isascii() else encoding_of(joined) or "cp437", "replace").split(
        "\n"
    )


def _safe(path: str) -> str:
    """A relative path that stays inside its folder, and that any file system accepts."""
    path = "".join(c if c.isprintable() else "_" for c in unicodedata.normalize("NFC", path))
    parts = [part for part in re.split(r"[/\\]", path) if part.strip(". ")][-12:] or ["unnamed"]
    return "/".join(part if len(part.encode()) <= 230 else _shortened(part) for part in parts)


def _shortened(name: str) -> str:
    return name.encode()[:200].decode(errors="ignore") + PurePosixPath(name).suffix[:7]
