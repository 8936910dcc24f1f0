"""The session's cookie. It follows the `url` setting, which can change while the site runs."""

from typing import Any

from flask import Flask, Response, request, session
from flask.sessions import SecureCookieSessionInterface, SessionMixin

from .context import portal

# The only kind that a browser keeps in an LMS's frame when it blocks third-party cookies.
FRAMED: dict[str, Any] = {"secure": True, "samesite": "None", "partitioned": True}


def is_encrypted() -> bool:
    return portal().watch.course.settings.url.startswith("https:")


class Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return self.get_cookie_partitioned(app) or is_encrypted()

    def get_cookie_partitioned(self, app: Flask) -> bool:
        return bool(session.get("framed"))

    def get_cookie_samesite(self, app: Flask) -> str:
        return "None" if self.get_cookie_partitioned(app) else "Lax"

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"

    def save_session(self, app: Flask, session: SessionMixin, response: Response) -> None:
        if (
            session.modified and portal().watch.roll.lti.platform
        ):  # one of the other kind would compete with it
            other = {"secure": is_encrypted()} if session.get("framed") else FRAMED
            response.delete_cookie(self.get_cookie_name(app), path=self.get_cookie_path(app), **other)
        super().save_session(app, session, response)
