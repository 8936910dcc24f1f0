"""Inside the student's process: vouches for plain methods, so that calling one again is one request."""

from types import MethodType

_MOST = 16  # each is looked at after every request


class Methods:
    def __init__(self) -> None:
        self._vouched: list[tuple[object, str, object]] = []

    def vouch(self, owner: object, name: str, found: object) -> bool:
        """Whether the grader may keep what an attribute gave, until it hears otherwise."""
        if len(self._vouched) >= _MOST or type(found) is not MethodType or found.__self__ is not owner:
            return False
        if plain := _is_plain(owner, name, found.__func__):
            self._vouched.append((owner, name, found.__func__))
        return plain

    def have_changed(self) -> bool:
        """If so, all are forgotten."""
        if changed := not all(_is_plain(*each) for each in self._vouched):
            self.forget()
        return changed

    def forget(self) -> None:
        self._vouched.clear()


def _is_plain(owner: object, name: str, function: object) -> bool:
    """Whether looking it up gives this function and runs no code. Nor does finding that out."""
    kind = type(owner)
    try:
        if kind.__getattribute__ is not object.__getattribute__ or (
            kind.__dictoffset__ and name in vars(owner)
        ):
            return False
        return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None) is function
    except Exception:  # a class can hide its own dict
        return False
