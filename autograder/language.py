"""One rule for every bilingual text: English first, then `[ko]`, then Korean."""

import re

LANGUAGES = ("en", "ko")
MARK = "[ko]"

_COMMENT_OR_STRING = re.compile(
    r"""(?P<hash>\#+)(?P<comment>[^\n]*)
      | (?P<triple>\"\"\"|''')(?P<long>(?:\\[\s\S]|[^\\])*?)(?P=triple)
      | (?P<quote>["'])(?P<short>(?:\\[\s\S]|[^\\\n])*?)(?P=quote)""",
    re.VERBOSE,
)


def pick(text: str, language: str) -> str:
    """The half of `text` in `language`, with the outer white space of the whole."""
    english, mark, korean = text.partition(MARK)
    if not mark:
        return text
    before, after = text[: -len(text.lstrip())], text[len(text.rstrip()) :]
    return before + (korean if language == "ko" else english).strip() + after


def pick_in_code(source: str, language: str) -> str:
    """Apply `pick` inside each comment and string literal."""

    def one(match: re.Match[str]) -> str:
        quote = match["triple"] or match["quote"] or ""
        text = match["comment"] or match["long"] or match["short"] or ""
        return (match["hash"] or quote) + pick(text, language) + quote

    return _COMMENT_OR_STRING.sub(one, source)
