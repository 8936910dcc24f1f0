"""Markdown, maths and HTML that a student or a TA wrote, as HTML in which nothing can run or load.

nh3 has the last word on every tag and attribute. Whatever is left out is named in its place.
"""

import base64
import html
import re
import string
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any
from urllib.parse import unquote

from ..language import pick

MAX_TEXT = 100_000  # characters of Markdown or HTML, not counting its pictures
MAX_PICTURE = 12_000_000  # in base64
PICTURE_TYPES = tuple(f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "bmp", "avif", "svg+xml"))
_MAX_FORMULA = 5000
_DATA = re.compile(r"data:(image/[\w+]+);base64,([A-Za-z0-9+/=]+)")
_BASE64 = f"{string.ascii_letters}{string.digits}+/=".encode()
_TAGS = """a abbr b blockquote br caption center code col colgroup dd del details div dl dt em h1 h2 h3 h4 h5
    h6 hr i img ins kbd li mark ol p pre q s small span strike strong sub summary sup table tbody td tfoot th
    thead tr tt u ul"""
_MATH_TAGS = """math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot
    mrow ms mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
_MATH_ATTRIBUTES = """accent columnalign display displaystyle fence form largeop linethickness lspace
    mathvariant maxsize minsize movablelimits notation rspace scriptlevel separator stretchy width"""
_KNOWN_TAGS = {*f"{_TAGS} {_MATH_TAGS} big figcaption figure font html body section style".split()}
_LONE_TAGS = {"br", "hr", "img", "center", "div", "font", "li", "span"}
_ACTIVE = re.compile(
    r"<(script|iframe|object|embed|video|audio|canvas|svg|form|input|button)\b", re.IGNORECASE
)
# Where the converter, or MathML as browsers have it, would change the meaning.
_REWRITTEN = {
    r"\\\\\[-?[\d.]+\w\w\]": r"\\\\",
    r"\\tag\*?\{([^{}]*)\}": r"\\qquad(\1)",
    r"\\not\s*=": r"\\neq ",
    r"(\\[dt]?(?:binom|frac))\s*(\d)\s*(\w)": r"\1{\2}{\3}",
}
_MISREAD = re.compile(
    r"\\(def|(re)?newcommand|newenvironment|not|[bx]?cancel|cancelto|sout)(?![a-zA-Z])|(?<!\\)\$"
)
_NOTES = {
    "active": "Left out: {0}, which could run or load something."
    " [ko] 실행되거나 외부 자료를 불러올 수 있어 뺐습니다: {0}",
    "remote": "A picture from the web is not loaded: {0} [ko] 웹에 있는 그림은 불러오지 않습니다: {0}",
    "absent": "A picture that was not handed in, or cannot be shown:"
    " {0} [ko] 제출되지 않았거나 표시할 수 없는 그림입니다: {0}",
    "long": "The rest is left out: {0} more characters. [ko] 나머지 {0}자는 생략했습니다.",
    "many": "{0} more outputs are left out. [ko] 나머지 출력 {0}개는 생략했습니다.",
    "large": "A picture is left out for its size. [ko] 그림이 너무 커서 뺐습니다.",
    "kind": "Output that cannot be shown here: {0} [ko] 여기서는 표시할 수 없는 출력입니다: {0}",
    "sandbox": "No output was saved. This is what the cell gave when we ran it. [ko] 저장된 출력이 없어,"
    " 채점기에서 이 셀을 실행한 결과를 보여 드립니다.",
}

Pictures = Callable[[str], tuple[str, str] | None]  # from a name to the type and the base64 of that picture


def note(kind: str, language: str, *values: object) -> str:
    text = pick(_NOTES[kind], language).format(*(str(value)[:200] for value in values))
    return f'<span class="left-out"><i>[{html.escape(text)}]</i></span>'


def picture(kind: str, content: str, language: str) -> str:
    """In an <img>, even an SVG can neither run nor load anything."""
    if len(content) > MAX_PICTURE:
        return note("large", language)
    data = content.encode(errors="replace").translate(None, string.whitespace.encode())
    if kind not in PICTURE_TYPES or not data or data.translate(None, _BASE64):
        return note("absent", language, kind)
    return f'<img alt="" src="data:{kind};base64,{data.decode()}">'


def in_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def markdown(text: str, language: str, pictures: Pictures = lambda name: None) -> str:
    return _safe(text, language, pictures, lambda text: _converted(text, True))


def remark(text: str, language: str) -> str:
    """Typed into a form or a command, where "<" is only a character."""
    return _safe(text, language, lambda name: None, lambda text: _converted(text, False))


def _converted(text: str, with_html: bool) -> str:
    """Jupyter sets maths aside before it reads Markdown, so a bar in a formula ends no table cell."""

    def without_bars(formula: re.Match[str]) -> str:
        return formula[0].replace("\\|", "\\Vert ").replace("|", "\\vert{}")

    text = re.sub(r"\\\\\((.{1,500}?)\\\\\)", r"$\1$", text)
    text = re.sub(
        r"(?m)^\|.*", lambda row: re.sub(r"\$(?:[^$\s][^$]*)?[^$\s|]\|?\$", without_bars, row[0]), text
    )
    text = re.sub(r"\]\(attachment:[^)\"\n]{1,200}\)", lambda link: link[0].replace(" ", "%20"), text)
    closed = {name.lower() for name in re.findall(r"</(\w+)", text)}
    return str(_parser(with_html).render(text, {"tags": (closed & _KNOWN_TAGS) | _LONE_TAGS}))


def cleaned(text: str, language: str) -> str:
    return _safe(text, language, lambda name: None, lambda text: text)


def _safe(text: str, language: str, pictures: Pictures, convert: Callable[[str], str]) -> str:
    inline: dict[str, tuple[str, str]] = {}  # Colab pastes a photo as megabytes of text

    def set_aside(match: re.Match[str]) -> str:
        inline[name := f"inline-picture-{len(inline)}"] = match[1], match[2]
        return name

    text = _DATA.sub(set_aside, text)
    converted = convert(text[:MAX_TEXT])
    notes = [note("long", language, len(text) - MAX_TEXT)] if len(text) > MAX_TEXT else []
    if active := sorted({f"<{tag.lower()}>" for tag in _ACTIVE.findall(converted)}):
        notes.append(note("active", language, ", ".join(active)))
    room = 3 * MAX_PICTURE

    def shown(match: re.Match[str]) -> str:
        nonlocal room
        name = unquote(html.unescape(match[1] or ""))
        if not (found := inline.get(name) or pictures(name)):
            return note("remote" if re.match(r"(https?:)?//", name) else "absent", language, name)
        room -= len(found[1])
        return picture(*found, language) if room > 0 else note("large", language)

    # nh3 writes each <img> in this one form, and no other "<" outside a tag's own or a quoted attribute.
    return re.sub(r'<img(?: src="([^"]*)")?>', shown, _cleaner().clean(converted)) + "".join(notes)


@cache
def _cleaner() -> Any:
    import nh3

    attributes = {
        **dict.fromkeys(_MATH_TAGS.split(), set(_MATH_ATTRIBUTES.split())),
        **dict.fromkeys(("td", "th"), {"colspan", "rowspan"}),
        "*": set(),
        "a": {"href"},
        "img": {"src"},
        "ol": {"start"},
    }

    def allowed(tag: str, attribute: str, value: str) -> str | None:
        is_local_link = attribute == "href" and not re.match(r"https?://|mailto:", value)
        return None if is_local_link or "<" in value or ">" in value else value

    return nh3.Cleaner(
        tags={*_TAGS.split(), *_MATH_TAGS.split()},
        attributes=attributes,
        attribute_filter=allowed,
        url_schemes={"http", "https", "mailto", "attachment", "file"},
    )


@cache
def _parser(with_html: bool) -> Any:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.amsmath import amsmath_plugin
    from mdit_py_plugins.dollarmath import dollarmath_plugin
    from mdit_py_plugins.texmath import texmath_plugin

    def tag_or_text(renderer: Any, tokens: Any, place: int, options: object, page: Any) -> str:
        """A physicist's <s> is no tag, since nothing closes it."""
        name = re.match(r"\s*</?([\w-]+)", content := tokens[place].content)
        is_tag = not name or name[1].lower() in page["tags"] or _ACTIVE.match(content.replace("</", "<", 1))
        return str(content if is_tag else html.escape(content))

    def numbered(renderer: Any, tokens: Any, place: int, *unused: object) -> str:
        return formula(rf"{tokens[place].content} \qquad ({tokens[place].info})", True)

    parser = MarkdownIt("commonmark", {"html": with_html, "breaks": not with_html})
    parser.enable(["table", "strikethrough"]).use(texmath_plugin, delimiters="brackets")
    parser.add_render_rule("math_block_eqno", numbered)
    for kind in ("html_inline", "html_block"):
        parser.add_render_rule(kind, tag_or_text)
    parser.use(
        dollarmath_plugin, double_inline=True, renderer=lambda tex, how: formula(tex, how["display_mode"])
    )
    return parser.use(amsmath_plugin, renderer=lambda tex: formula(tex, True))


@lru_cache(maxsize=1024)
def formula(tex: str, block: bool) -> str:
    """MathML that is still to be cleaned, or the LaTeX as typed if it cannot be read."""
    from latex2mathml.converter import convert

    plain = re.sub(r"\\(begin|end)\{equation\*?\}|\\nonumber|\\label\{.*?\}", "", tex)
    plain = re.sub(r"(\\(?:begin|end)\{)(?:aligned|align|eqnarray|gather|split)\*?\}", r"\1align*}", plain)
    for pattern, replacement in _REWRITTEN.items():
        plain = re.sub(pattern, replacement, plain)
    try:
        braces = re.sub(r"\\.|[^{}]", "", tex)
        is_whole = len(tex) <= _MAX_FORMULA and braces.count("{") == braces.count("}")
        if is_whole and not _MISREAD.search(plain):
            return str(convert(plain, display="block" if block else "inline"))
    except Exception:
        pass
    return f"<code>{html.escape(tex)}</code>"
