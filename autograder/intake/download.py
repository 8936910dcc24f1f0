"""Lists the files of a download, zipped or not, under names that are safe to write."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from ..course import submission
from ..errors import Refusal
from ..storage import is_clutter, walk
from .sheet import decode

MAX_FILES = 200_000
MAX_BYTES = 20_000_000_000  # unpacked
_UTF8_NAMES = 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class Member:
    path: str
    size: int
    read: Callable[[], bytes]


def list_download(path: Path) -> list[Member]:
    """A zip's or a folder's files, or the one file."""
    if path.is_dir():
        members = [_from_file(name, file) for name, file in walk(path)]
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


def read_members(named: Iterable[tuple[str, Member]], open_zips: bool = True) -> dict[str, bytes]:
    """One student's files, with the zips among them unpacked one level deep. Refuses past the limits."""
    files: dict[str, bytes] = {}
    for name, member in _within_limits(list(named)):
        try:
            data = member.read()
        except _DAMAGE as error:
            raise Refusal(f"{member.path} cannot be unpacked ({error})") from None
        inner = _unzipped(name, data) if open_zips and name.lower().endswith(".zip") else None
        for path, content in (inner or {name: data}).items():
            files[_free_name(path, files)] = content
        _within_limits([(path, Member(path, len(content), bytes)) for path, content in files.items()])
    return files


def peek(member: Member) -> bytes:
    """The content of a small file that is only a help, or nothing if it is large or damaged."""
    try:
        return member.read() if member.size < 100_000 else b""
    except _DAMAGE:
        return b""


def _unzipped(name: str, data: bytes) -> dict[str, bytes] | None:
    try:
        members = _from_zip(zipfile.ZipFile(io.BytesIO(data)))
        return read_members(((f"{name[:-4] or 'zip'}/{m.path}", m) for m in members), open_zips=False)
    except (*_DAMAGE, Refusal):
        return None  # kept as it is; grading will say that it is no notebook


def _within_limits(named: list[tuple[str, Member]]) -> list[tuple[str, Member]]:
    if len(named) > submission.MAX_FILES or sum(member.size for _, member in named) > submission.MAX_BYTES:
        limit = f"{submission.MAX_BYTES // 10**6} MB or {submission.MAX_FILES} files"
        raise Refusal(f"it is past the limit for one submission, {limit}")
    return named


def _free_name(path: str, taken: dict[str, bytes]) -> str:
    """`path`, changed if it would overwrite a file, or pass for a record of when the work was handed in."""
    head, slash, tail = path.partition("/")
    while head in submission.BOOKKEEPING or any(
        f"{other}/".startswith(f"{path}/") or path.startswith(f"{other}/") for other in taken
    ):
        head = f"_{head}"
        path = head + slash + tail
    return path


def _from_file(name: str, path: Path) -> Member:
    raw = name.encode(errors="surrogateescape")  # `unzip` leaves Korean Windows names as they were
    return Member(_safe(_decoded([raw])[0]), path.stat().st_size, path.read_bytes)


def _from_zip(archive: zipfile.ZipFile) -> list[Member]:
    infos = [info for info in archive.infolist() if not info.is_dir()]
    unlabelled = [info for info in infos if not info.flag_bits & _UTF8_NAMES]
    names = dict(zip(unlabelled, _decoded([i.filename.encode("cp437") for i in unlabelled]), strict=False))
    paths = ((names.get(info, info.filename), info) for info in infos)
    return [
        Member(_safe(path), info.file_size, partial(_unpack, archive, info))
        for path, info in paths
        if not any(map(is_clutter, re.split(r"[/\\]", path))) and not path.endswith("\\")
    ]


def _unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    """Never more than the size that the archive states, which zipfile can enforce only for deflate."""
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("its compression method is not the usual one, deflate")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)


def _decoded(names: list[bytes]) -> list[str]:
    joined = b"\n".join(name.replace(b"\n", b" ") for name in names)
    text = joined.decode() if joined.isascii() else (decode(joined) or [joined.decode("cp437")])[0]
    return text.split("\n")


def _safe(path: str) -> str:
    """A relative path that stays inside its folder, and that any file system accepts."""
    path = "".join(c if c.isprintable() else "_" for c in unicodedata.normalize("NFC", path))
    parts = [part for part in re.split(r"[/\\]", path) if part.strip(". ")][-12:] or ["unnamed"]
    return "/".join(part if len(part.encode()) <= 230 else _shortened(part) for part in parts)


def _shortened(name: str) -> str:
    return name.encode()[:200].decode(errors="ignore") + PurePosixPath(name).suffix[:7]
