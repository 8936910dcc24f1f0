"""Errors that are shown as a message, without a traceback."""


class Refusal(Exception):
    """The command cannot go on. The message says why, and what to do."""


class GaveWay(BaseException):
    """A job has had its turn on a worker. It says nothing about the submission."""


class GraderFault(Exception):
    """A submission could not be graded for a reason that is not the student's."""


class ModelFails(GraderFault):
    """The model answer fails one of its own tests, so nobody can be graded by them."""
