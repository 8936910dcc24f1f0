"""The templates of the HTML pages. Every value is escaped, and a page loads nothing and runs no script."""

from datetime import timedelta
from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from ..language import pick


@cache
def template(name: str, language: str) -> Template:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["say"] = partial(pick, language=language)
    environment.filters["number"] = lambda value: "–" if value is None else f"{round(value, 2):g}"
    environment.filters["duration"] = partial(_duration, language=language)
    return environment.get_template(name, globals={"language": language})


def _duration(span: timedelta, language: str) -> str:
    """In its two largest units, rounded up to the minute."""
    hours, minutes = divmod(-(-span // timedelta(minutes=1)), 60)
    parts = [(hours // 24, "day", "일"), (hours % 24, "hour", "시간"), (minutes, "minute", "분")]
    return " ".join(
        f"{count}{korean}" if language == "ko" else f"{count} {unit}{'' if count == 1 else 's'}"
        for count, unit, korean in [part for part in parts if part[0]][:2]
    )
