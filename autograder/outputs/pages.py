"""The templates of the HTML pages. Every value is escaped, and a page loads nothing and runs no script."""

from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from ..language import pick


def template(name: str, language: str) -> Template:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["say"] = partial(pick, language=language)
    environment.filters["number"] = lambda value: "–" if value is None else f"{round(value, 2):g}"
    return environment.get_template(name, globals={"language": language})
