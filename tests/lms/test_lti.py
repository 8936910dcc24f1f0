"""Signing in from an LMS, its roster, and sending scores back."""

import html
import re
import socket
import time
from contextlib import closing

import jwt
import pytest
import requests
from browsers import CHROMIUM, needs_chromium
from lti_platform import OTHER_KEY, ROLE, Platform, claim
from notebooks import WRONG, solved
from playwright.sync_api import expect, sync_playwright
from sites import Site, released_course

from autograder.lms.lti import services

pytestmark = [needs_chromium, pytest.mark.slow]

ROSTER = "Student ID,Name,Email\n" + "".join(f"0{n},Name No{n},s{n}@x.org\n" for n in range(100, 110))
PICKING = {
    claim("message_type"): "LtiDeepLinkingRequest",
    claim("deep_linking_settings", "lti-dl"): {
        "accept_types": ["ltiResourceLink"],
        "accept_presentation_document_targets": ["iframe"],
        "deep_link_return_url": "http://127.0.0.1/back?a=1&b=2",
    },
}


@pytest.fixture(scope="module")
def lms(template, tmp_path_factory):
    """Connected as the manual says, and with the tool on another site than the LMS's."""
    desk = released_course(template, tmp_path_factory.mktemp("lti"))
    desk.run("roster", desk.write("list.csv", ROSTER))
    with closing(Site(desk)) as site, closing(Platform()) as lms:
        desk.configure(f"url = {site.address.replace('127.0.0.1', 'localhost')!r}")
        address = re.search(r"http\S+/register/\w+", desk.run("lti").out)[0]
        offer = {"openid_configuration": f"{lms.address}/configuration", "registration_token": "once"}
        assert [requests.get(each, offer).status_code for each in (address[:-1], address, address)] == [
            404,
            200,
            404,
        ]
        lms.enrol("t", "Tess Marlow", role="Instructor")
        assert "not been confirmed" in lms.launch("t", PICKING).text
        assert "spingrade lti --course 3" in desk.run("lti").out
        desk.run("lti", "--course", "3")
        lms.desk = desk
        yield lms
        assert "Traceback" not in site.log.read_text()


def test_a_teacher_picks_an_assignment_and_comes_in_as_staff(lms):
    message = re.search(r'name="JWT" value="(.+?)"', lms.launch("t", PICKING).text)[1]
    [link] = jwt.decode(message, lms.tool_key, ["RS256"], audience=lms.address)[
        claim("content_items", "lti-dl")
    ]
    assert (link["custom"], link["lineItem"]["scoreMaximum"]) == ({"assignment": "problem03"}, 10)
    page = lms.launch("t")
    assert page.url.endswith("/staff/problem03") and "Send scores to Physics &lt;b&gt;" in page.text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"exp": int(time.time()) - 100}, "has expired"),
        ({"nonce": "mine"}, "has expired"),
        ({"aud": "another"}, "not connected to"),
        ({"aud": ["client", "another"], "azp": "another"}, "not connected to"),
        ({"iss": "http://127.0.0.1:1"}, "not connected to"),
        ({claim("deployment_id"): "2"}, "not connected to"),
        ({claim("context"): {"id": "4"}}, "not connected to"),
        ({claim("context"): None}, "did not say"),
        ({claim("roles"): [f"{ROLE}institution/person#Instructor"]}, "Your role"),
        (PICKING | {claim("roles"): [f"{ROLE}membership#Learner"]}, "Your role"),
    ],
    ids=range(10),
)
def test_a_wrong_launch_is_refused(lms, changes, cause):
    answer = lms.launch("t", changes)
    assert answer.status_code == 403 and cause in answer.text
    assert answer.browser.get(answer.url.replace("lti/launch", "staff/")).status_code == 401


def test_a_launch_cannot_be_forged_or_replayed(lms):
    assert "signature" in lms.launch("t", key=OTHER_KEY).text
    first = lms.launch("t")
    assert first.ok and "used already" in first.again().text
    assert "did not begin in this browser" in first.again(requests).text


@pytest.mark.parametrize(
    ("user", "name", "number", "email", "outcome"),
    [
        ("a", "Any Name", "0100", "", "Name No100"),
        ("b", "Any Name", "", "S101@x.org", "Name No101"),
        ("c", "Name No102", "", "other@x.org", "only their name"),
        ("d", "Any Name", "0103", "s104@x.org", "different students"),
        ("e", "Any Name", "0103", "own@x.org", "their e-mail is not"),
        ("f", "Any Name", "103", "", "leading zeros"),
        ("g", "Any Name", "999", "new@x.org", "not on the roster"),
    ],
)
def test_students_are_joined_or_held(lms, user, name, number, email, outcome):
    lms.enrol(user, name, number, email)
    page = lms.launch(user)
    del lms.users[user]
    held = re.search(rf"(.*)\n.*--join {user} ", lms.desk.run("lti").out)
    assert outcome in (held[1] if held else page.text) and page.status_code == (403 if held else 200)
    assert page.browser.get(page.url.split("/lti")[0].split("/assign")[0] + "/staff/").status_code == 401


def test_mending_a_join_ends_the_wrong_session(lms):
    for user in "hi":
        lms.enrol(user, "Any Name", "0105")
    wrong = lms.launch("h")
    assert (wrong.status_code, lms.launch("i").status_code) == (200, 403)
    lms.desk.run("lti", "--join", "i", "0105")
    assert (wrong.browser.get(wrong.url).status_code, lms.launch("i").status_code) == (401, 200)
    del lms.users["h"], lms.users["i"]


def test_it_works_in_a_frame_without_third_party_cookies(lms):
    lms.enrol("j", "Any Name", "0106")
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--test-third-party-cookie-phaseout"]
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=options).new_page()
        page.goto(f"{lms.address}/frame/j")
        frame = page.frame_locator("iframe")
        expect(frame.get_by_text("Name No106")).to_be_visible()
        frame.locator("input[type=file]").set_input_files(lms.desk.write("../a.ipynb", solved()))
        expect(frame.locator(".total")).to_have_text("10 / 10")
    lms.desk.run("withdraw", "problem03", "0106")


def test_the_roster_and_the_scores(lms, monkeypatch):
    monkeypatch.setattr(services, "RETRY", services.RETRY.new(backoff_factor=0))
    desk, names = lms.desk, ["right", "busy", "locked", "teachers", "pdf", "absent", "zero"]
    lms.launch("t")
    for name in names:
        lms.enrol(name, f"{name} Roe", name, f"{name}@x.org")
    assert "7 students added" in desk.run("roster", "--pull").out
    for name in names[:5]:
        desk.submit(name, b"%PDF" if name == "pdf" else solved(*[WRONG] * (name == "busy")))
    desk.run("grade")
    desk.run("override", "problem03", "zero", "0", "--reason=Copied")
    assert "has no column" in desk.run("scores", "problem03", "--push", status=1).out and not lms.posts

    lms.columns.append({"id": lms.column, "resourceId": "problem03"})
    lms.grades |= {name: {"resultScore": 5, "comment": "See me"} for name in ("right", "teachers", "pdf")}
    lms.faults, lms.overridden = {"busy": [429, 503, 409], "locked": [500] * 4}, {"teachers"}
    out = html.unescape(desk.run("scores", "--push", status=1).out)
    for line in (
        "sent (3): busy, right, zero",
        "be locked (1): locked",
        "scale (1): teachers",
        "earlier grade (1): pdf",
    ):
        assert line in out
    grades = {name: grade["resultScore"] for name, grade in lms.grades.items()}
    assert grades == {"right": 100, "busy": 70, "zero": 0, "teachers": 5, "pdf": 5}
    assert lms.grades["right"]["comment"] == "See me"

    lms.posts.clear(), lms.overridden.clear()
    desk.run("override", "problem03", "busy", "8", "--reason=Appeal")
    assert "unchanged (2): right, zero" in desk.run("scores", "--push").out
    assert (sorted(lms.posts), lms.grades["busy"]["resultScore"]) == (["busy", "locked", "teachers"], 80)

    lms.enrol("late", "Real Right")
    lms.launch("late")
    desk.run("lti", "--join", "late", "right")
    assert "clear it in the LMS (1): user right" in desk.run("scores", "--push", status=1).out
    lms.columns[0]["resourceId"] = "problem04"
    assert "linked to problem03 and problem04" in desk.run("scores", "--push", status=1).out

    lms.scores_only = True
    desk.run("override", "problem03", "busy", "9", "--reason=Appeal")
    assert "sent (1): busy" in desk.run("scores", "--push").out and lms.grades["busy"]["resultScore"] == 90


def test_the_setting_by_hand_and_an_lms_that_hangs(lms, monkeypatch):
    ends = {"auth_url": "auth", "token_url": "token", "jwks_url": "certs"}
    own = {"issuer": lms.address, "client_id": "client", "deployment_id": "1", "context_id": "9"}
    own |= {name: f"{lms.address}/{path}" for name, path in ends.items()}
    lms.desk.configure(f"lti = {own!r}")
    assert [lms.launch("t", {claim("context"): {"id": each}}).status_code for each in "39"] == [403, 200]

    monkeypatch.setattr(services, "RETRY", services.RETRY.new(backoff_factor=0))
    monkeypatch.setattr(services, "PATIENCE", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        lms.desk.configure(f"lti['token_url'] = 'http://127.0.0.1:{silent.getsockname()[1]}/token'")
        assert "no usable answer" in lms.desk.run("roster", "--pull", status=1).err
