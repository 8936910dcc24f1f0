"""The `student` fixture: a notebook's names, living in a sandboxed process."""

from typing import Any

from .session import FUNCTION, Session


class Student:
    """`student.x` is the value of the student's x; `student.f(...)` calls their f in the sandbox."""

    def __init__(self, session: Session) -> None:
        self.__session = session

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in self.__session.functions and (value := self.__session.get(name)) is not FUNCTION:
            return value

        def function(*arguments: object, **keywords: object) -> Any:
            return self.__session.call(name, arguments, keywords)

        return function
