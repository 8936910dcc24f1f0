"""hidden/examples.py: answers that students might write, each with the verdict it must get."""

import re
from dataclasses import dataclass

from ..errors import Refusal
from ..language import MARK, pick
from ..notebook.statements import split

_HEADER = re.compile(r"^# ?%%(.*)\n((?:#.*\n)*)", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    correct: bool
    label: str
    hint: str  # shown to a student whose result equals this example's; may be empty
    code: str
    binds: frozenset[str]

    @property
    def title(self) -> str:
        """Bilingual, if the label is."""
        replaced = ", ".join(sorted(self.binds))
        return f" {MARK} ".join(f"{replaced}: {half.strip()}" for half in self.label.split(MARK))

    @property
    def name(self) -> str:
        return pick(self.title, "en")


def parse_examples(path: str, text: str, model_names: frozenset[str]) -> tuple[Example, ...]:
    """Code above the first `# %%` line goes before each example."""
    preamble, *parts = _HEADER.split(text)
    shared = "".join(s.code + "\n" for s in split(preamble) if s.binds or s.syntax_error)
    examples: dict[str, Example] = {}
    for header, comments, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        verdict, _, label = (part.strip() for part in header.partition(":"))
        where = f"{path}, `# %%{header}`"
        if verdict.lower() not in ("correct", "wrong") or not label:
            raise Refusal(f"{where}: write `# %% correct: LABEL` or `# %% wrong: LABEL`.")
        for statement in (*split(preamble), *split(body)):
            if statement.syntax_error:
                raise Refusal(f"{where}: SyntaxError: {statement.syntax_error}")
        binds = model_names & {name for statement in split(body) for name in statement.binds}
        if not binds:
            raise Refusal(f"{where} defines none of the answers: {', '.join(sorted(model_names))}.")
        hint = " ".join(line.lstrip("# ") for line in comments.splitlines()).strip()
        correct = verdict.lower() == "correct"
        code = (shared + "\n\n" if shared else "") + body.strip()
        example = Example(correct, label, "" if correct or hint == MARK else hint, code, binds)
        if examples.setdefault(example.name, example) is not example:
            raise Refusal(f"{where}: another example of the same answer has this label.")
    return tuple(examples.values())
