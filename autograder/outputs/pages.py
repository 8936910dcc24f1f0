"""The templates of the HTML pages. Every value is escaped, and a page loads nothing and runs no script."""

from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template, pass_context
from markupsafe import Markup

from ..language import pick
from ..notebook import markup

# They take the language from the page's own variable of that name.
FILTERS: dict[str, Callable[..., Any]] = {
    "say": pass_context(lambda page, text: pick(text, page["language"])),
    "duration": pass_context(lambda page, span: _duration(span, page["language"])),
    "markdown": pass_context(lambda page, text: Markup(markup.remark(text, page["language"]))),
    "signed": lambda value: f"{round(value, 2):+g}".replace("-", "−") if value else "−0",
    "number": lambda value: "–" if value is None else f"{round(value, 2):g}",
}


@cache
def template(name: str, language: str) -> Template:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(FILTERS)
    environment.globals["language"] = language
    return environment.get_template(name)


def _duration(span: timedelta, language: str) -> str:
    """In its two largest units, rounded up to the minute."""
    hours, minutes = divmod(-(-span // timedelta(minutes=1)), 60)
    parts = [(hours // 24, "day", "일"), (hours % 24, "hour", "시간"), (minutes, "minute", "분")]
    return " ".join(
        f"{count}{korean}" if language == "ko" else f"{count} {unit}{'' if count == 1 else 's'}"
        for count, unit, korean in [part for part in parts if part[0]][:2]
    )
