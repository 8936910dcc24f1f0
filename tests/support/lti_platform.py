"""An LMS on loopback, with the shapes and habits of Moodle 4.4. Its users are simulated."""

import html
import json
import threading
import time
from urllib.parse import parse_qsl, urlsplit

import jwt
import requests
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import Flask, abort, request
from werkzeug.serving import make_server

SPEC = "https://purl.imsglobal.org/spec"
ROLE = "http://purl.imsglobal.org/vocab/lis/v2/"
KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))


def claim(name, spec="lti"):
    return f"{SPEC}/{spec}/claim/{name}"


class Platform:
    def __init__(self):
        self.users, self.columns, self.grades, self.posts, self.faults, self.overridden = (
            {},
            [],
            {},
            [],
            {},
            set(),
        )
        self.scores_only = False
        app = Flask(__name__)
        for path, view in {
            "/configuration": self.configuration,
            "/register": self.register,
            "/certs": lambda: {
                "keys": [json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key())) | {"kid": "k"}]
            },
            "/token": self.token,
            "/auth": self.authorise,
            "/frame/<user>": lambda user: (
                f'<iframe width=1000 height=700 src="{html.escape(self.login_address(user))}">'
            ),
            "/members": self.members,
            "/lineitems": lambda: self.require("lineitem") or self.columns,
            "/lineitems/7/lineitem/results": self.results,
            "/lineitems/7/lineitem/scores": self.score,
        }.items():
            app.add_url_rule(path, path, view, methods=["GET", "POST"])
        self.server = make_server("127.0.0.1", 0, app, threaded=True)
        self.address = f"http://127.0.0.1:{self.server.server_port}"
        self.column = f"{self.address}/lineitems/7/lineitem?type_id=1"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def close(self):
        self.server.shutdown()

    def enrol(self, user, name, number="", email="", role="Learner"):
        first, last = name.split()
        facts = {"given_name": first, "family_name": last, "email": email, "lis_person_sourcedid": number}
        self.users[user] = {"user_id": user, "status": "Active", "roles": [role], **facts}

    def configuration(self):
        ends = {"token_endpoint": "token", "jwks_uri": "certs", "authorization_endpoint": "auth"}
        ends["registration_endpoint"] = "register"
        return {"issuer": self.address} | {name: f"{self.address}/{path}" for name, path in ends.items()}

    def register(self):
        assert request.headers["Authorization"] == "Bearer once"
        self.tool = request.json
        self.tool_key = jwt.PyJWKClient(self.tool["jwks_uri"]).get_signing_keys()[0].key
        return self.tool | {"client_id": "client"}

    def token(self):
        jwt.decode(
            request.form["client_assertion"], self.tool_key, ["RS256"], audience=f"{self.address}/token"
        )
        return {"access_token": request.form["scope"], "token_type": "Bearer", "expires_in": 3600}

    def require(self, scope):
        if not request.headers["Authorization"].endswith(scope) or (self.scores_only and scope != "score"):
            abort(401)

    def login_address(self, user):
        return f"{self.tool['initiate_login_uri']}?iss={self.address}&client_id=client&login_hint={user}"

    def signed(self, user, nonce, changes=(), key=KEY):
        facts = self.users[user]
        claims = {
            **{name: facts[name] for name in ("given_name", "family_name", "email")},
            "iss": self.address,
            "aud": "client",
            "sub": user,
            "nonce": nonce,
            "iat": int(time.time()),
            "exp": int(time.time()) + 60,
            claim("version"): "1.3.0",
            claim("deployment_id"): "1",
            claim("message_type"): "LtiResourceLinkRequest",
            claim("resource_link"): {"id": "1"},
            claim("context"): {"id": "3", "title": "Physics <b>"},
            claim("lis"): {"person_sourcedid": facts["lis_person_sourcedid"]},
            claim("roles"): [f"{ROLE}membership#{facts['roles'][0]}"],
            claim("custom"): {"assignment": "problem03"},
            claim("endpoint", "lti-ags"): {
                "lineitems": f"{self.address}/lineitems?type_id=1",
                "lineitem": self.column,
            },
            claim("namesroleservice", "lti-nrps"): {"context_memberships_url": f"{self.address}/members"},
        }
        return jwt.encode(claims | dict(changes), key, "RS256", {"kid": "k"})

    def authorise(self):
        given = request.args
        fields = {"state": given["state"], "id_token": self.signed(given["login_hint"], given["nonce"])}
        inputs = "".join(f'<input name="{name}" value="{value}">' for name, value in fields.items())
        form = f'<form method=post action="{given["redirect_uri"]}">{inputs}</form>'
        return form + "<script>document.forms[0].submit()</script>"

    def launch(self, user, changes=(), key=KEY):
        """Gives the tool's answer, with `browser` and `again`."""
        browser = requests.Session()
        browser.trust_env = False
        location = browser.get(self.login_address(user), allow_redirects=False).headers["Location"]
        asked = dict(parse_qsl(urlsplit(location).query))
        form = {"state": asked["state"], "id_token": self.signed(user, asked["nonce"], changes, key)}
        answer = browser.post(asked["redirect_uri"], form)
        answer.browser, answer.again = browser, lambda who=browser: who.post(asked["redirect_uri"], form)
        return answer

    def members(self):
        self.require("contextmembership.readonly")
        start, everyone = request.args.get("from", 0, type=int), [*self.users.values()]
        more = (
            {"Link": f'<{self.address}/members?from={start + 2}>; rel="next"'}
            if everyone[start + 2 :]
            else {}
        )
        return {"members": everyone[start : start + 2]}, more

    def results(self):
        self.require("result.readonly")
        return [{"userId": user, "resultMaximum": 100, **grade} for user, grade in self.grades.items()]

    def score(self):
        self.require("score")
        sent = request.get_json(force=True)
        self.posts.append(user := sent["userId"])
        if self.faults.get(user):
            return [], self.faults[user].pop(0)
        if user not in self.overridden:
            given = sent["gradingProgress"] == "FullyGraded" and sent.get("scoreGiven") is not None
            scaled = 100 * sent["scoreGiven"] / sent["scoreMaximum"] if given else None
            self.grades[user] = {"resultScore": scaled, "comment": sent.get("comment")}
        return ""
