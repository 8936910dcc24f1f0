"""A real `spingrade serve` on loopback, and students who use it."""

import csv
import io
import re
import shutil
import subprocess
import time
from pathlib import Path

import requests
from desk import Desk
from notebooks import BIN


class Site:
    def __init__(self, desk, *options, prepare=None):
        self.desk, self.log = desk, desk.root.parent / "serve.log"
        with open(self.log, "a") as log:
            command = [BIN / "spingrade", "serve", "--port=0", "--jobs=1", *options]
            self.process = subprocess.Popen(
                command, cwd=desk.root, stdout=subprocess.PIPE, stderr=log, text=True, preexec_fn=prepare
            )
        self.address = re.search(r"http://[\d.]+:\d+", self.process.stdout.readline())[0]

    def close(self):
        self.process.terminate()
        self.process.communicate(timeout=60)

    def student(self, name):
        self.desk.write("../class.csv", f"Student ID,Name\n{name},{name.title()}\n")
        self.desk.run("roster", "../class.csv")
        [row] = csv.DictReader(io.StringIO(self.desk.run("links", name).out))
        return Student(self, name, row["link"], row["token"])


class Student:
    def __init__(self, site, name, link, token):
        self.site, self.name, self.link, self.token = site, name, link, token
        self.api, self.browser = requests.Session(), requests.Session()
        self.api.headers["Authorization"] = f"Bearer {token}"
        self.api.trust_env = self.browser.trust_env = False

    def post(self, content, assignment="problem03", name="mine.ipynb", **fields):
        address = f"{self.site.address}/api/assignments/{assignment}/attempts"
        return self.api.post(address, files={"file": (name, content)}, data=fields, timeout=30)

    def upload(self, content, **options):
        response = self.post(content, **options)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def get(self, key):
        return self.api.get(f"{self.site.address}/api/attempts/{key}", timeout=30)

    def verdict(self, key):
        for _ in range(1200):
            if (verdict := self.get(key).json())["status"] != "queued":
                return verdict
            time.sleep(0.05)
        raise TimeoutError(self.site.log.read_text())

    def score(self, content):
        verdict = self.verdict(self.upload(content))
        return verdict["status"] if verdict["score"] is None else verdict["score"]

    def page(self, path):
        if not self.browser.cookies:
            self.browser.get(self.link)
        return self.browser.get(self.site.address + path)


def released_course(template, folder):
    desk = Desk(Path(shutil.copytree(template, folder / "course")))
    for name in ("problem03", "problem04"):
        shutil.copytree(desk.root / "assignments" / name, desk.root / "exchange/spingrade/outbound" / name)
    return desk
