"""A student's cell and its outputs as safe HTML, for feedback, the site and the formgrader's copy."""

import html
import mimetypes
import posixpath
import re
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any

from ..language import pick
from ..storage import Files
from . import markup
from .cells import Cell, as_dict, as_text

_MAX_PRINTED, _MAX_OUTPUTS = 20_000, 40  # of one output; of one cell
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f]")


class Renderer:
    """For one notebook. `files` are those handed in with it, and `path` is its own among them."""

    def __init__(
        self, language: str, files: Files | None = None, path: str = "", colours: bool = False
    ) -> None:
        self._language, self._files, self._path, self._colours = language, files or {}, path, colours

    def source(self, cell: Cell, failing: Collection[int] = ()) -> str:
        """`failing` are the numbers of the lines to mark."""
        if cell.kind == "markdown":
            text = markup.markdown(cell.source, self._language, lambda name: self._picture(cell, name))
            return f'<div class="prose">{text}</div>{self._as_typed(cell.source)}'
        code = cell.source[: markup.MAX_TEXT]
        lines = _coloured(code) if self._colours and cell.kind == "code" else html.escape(code).split("\n")
        tags = ("mark" if number in failing else "span" for number in range(1, len(lines) + 1))
        numbered = "".join(f"<{tag}>{line}</{tag}>" for tag, line in zip(tags, lines, strict=True))
        return f'<pre class="code">{numbered}</pre>{self._rest(len(cell.source) - len(code))}'

    def _as_typed(self, source: str) -> str:
        """Markdown may have taken 2*3*4 for emphasis."""
        if not re.search(r"[$\\<*_|]", source):
            return ""
        typed = re.sub(r";base64,[\w+/=]+", ";base64,…", source)[: markup.MAX_TEXT]
        label = pick("As typed [ko] 입력한 그대로 보기", self._language)
        return f'<details class="typed"><summary>{label}</summary><pre>{html.escape(typed)}</pre></details>'

    def outputs(self, cell: Cell, from_sandbox: Sequence[Any] = ()) -> str:
        """Those that were saved, or failing that those that it gave in the sandbox."""
        outputs = _joined(cell.outputs or from_sandbox)
        shown = [markup.note("sandbox", self._language)] if outputs and not cell.outputs else []
        shown += [self._output(output) for output in outputs[:_MAX_OUTPUTS]]
        if len(outputs) > _MAX_OUTPUTS:
            shown.append(markup.note("many", self._language, len(outputs) - _MAX_OUTPUTS))
        return f'<div class="output">{"".join(shown)}</div>' if shown else ""

    def _output(self, output: dict[str, Any]) -> str:
        if output.get("output_type") == "stream":
            return self._printed(as_text(output.get("text")) or "", output.get("name") == "stderr")
        if "ename" in output:
            lines = output.get("traceback")
            trace = "\n".join(map(str, lines)) if isinstance(lines, list) else ""
            return self._printed(trace or f"{output['ename']}: {output.get('evalue', '')}", True)
        # nbformat 3 kept each kind in the output itself, under a short name.
        short = {"png": "image/png", "jpeg": "image/jpeg", "svg": "image/svg+xml", "text": "text/plain"}
        bundle = as_dict(output.get("data")) or {short[k]: v for k, v in output.items() if k in short}
        if found := _picture_in(bundle):
            return markup.picture(*found, self._language)
        text = {kind: content for kind in bundle if (content := as_text(bundle[kind]))}
        if "text/html" in text:
            return markup.cleaned(text["text/html"], self._language)
        if written := text.get("text/markdown") or text.get("text/latex"):
            return markup.markdown(written, self._language)
        others = ", ".join(kind for kind in bundle if kind != "text/plain")
        return self._printed(text.get("text/plain", ""), False) + (
            markup.note("kind", self._language, others) if others else ""
        )

    def _printed(self, text: str, alarming: bool) -> str:
        """The end of a long text is kept too, since that is where a result or an error is."""
        half, cut = _MAX_PRINTED // 2, len(text) - _MAX_PRINTED
        parts = [text] if cut <= 0 else [text[:half], text[-half:]]
        # A progress bar writes each state over the last.
        lines = (
            (line.rstrip("\r").rpartition("\r")[2] for line in _ESCAPES.sub("", part).split("\n"))
            for part in parts
        )
        kind = "printed alarming" if alarming else "printed"
        blocks = (f'<pre class="{kind}">{html.escape(chr(10).join(each).rstrip())}</pre>' for each in lines)
        return self._rest(cut).join(blocks) if text else ""

    def _rest(self, count: int) -> str:
        return markup.note("long", self._language, count) if count > 0 else ""

    def _picture(self, cell: Cell, name: str) -> tuple[str, str] | None:
        if name.startswith("attachment:"):
            return _picture_in(as_dict(cell.attachments.get(name.removeprefix("attachment:"))))
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(self._path), name))
        own_name = re.split(r"[/\\]", name)[-1]  # an LMS keeps no folders
        path = (
            beside
            if beside in self._files
            else next((p for p in self._files if posixpath.basename(p) == own_name), "")
        )
        return picture_file(path, self._files[path]) if path and "://" not in name else None


def picture_file(path: str, data: bytes) -> tuple[str, str] | None:
    kind = "image/webp" if path.lower().endswith(".webp") else mimetypes.guess_type(path)[0]
    return (kind, markup.in_base64(data)) if kind in markup.PICTURE_TYPES else None


def _picture_in(bundle: dict[str, Any]) -> tuple[str, str] | None:
    for kind in markup.PICTURE_TYPES:
        if content := as_text(bundle.get(kind)):
            return kind, markup.in_base64(content.encode(errors="replace")) if "<" in content[
                :1000
            ] else content
    return None


def _joined(outputs: Sequence[Any]) -> list[dict[str, Any]]:
    """A kernel sends a loop's printing in many pieces."""
    joined = []
    for stream, group in groupby(
        map(as_dict, outputs), lambda o: o.get("output_type") == "stream" and str(o.get("name"))
    ):
        if stream:
            joined.append(
                {
                    "output_type": "stream",
                    "name": stream,
                    "text": [as_text(o.get("text")) or "" for o in group],
                }
            )
        else:
            joined += group
    return joined


def _coloured(code: str) -> list[str]:
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import PythonLexer

    if len(code) > _MAX_PRINTED:
        return html.escape(code).split("\n")
    text: str = highlight(code, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return text.removesuffix("\n").split("\n")
