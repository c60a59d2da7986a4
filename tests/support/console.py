"""Talks to the console of a background `redotap console` or `redotap run`."""

import http.client
import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from support.paths import BINARY
from support.tap import SANITIZERS
from support.waiting import PATIENCE

ANNOUNCEMENT = re.compile(r"the console is at (\S+) and its token is in ([^\s\"]+)")


def launch(tap, *arguments):
    """Starts `redotap console` in the tap's folder, with only these arguments."""
    with (tap.directory / "log").open("w") as log:
        tap.process = subprocess.Popen(
            [BINARY, "console", "-Dcdc.http.listen=0", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=tap.directory,
            env=os.environ | SANITIZERS | tap.env,
        )
    return Console(tap)


def launch_configured(tap):
    tap.configure()
    return launch(tap, "-c", tap.database.properties, "-c", tap.directory / "tap.properties")


class Console:
    def __init__(self, tap):
        self.tap = tap
        self.url, token_file = tap.wait_until(lambda: ANNOUNCEMENT.search(tap.log)).groups()
        self.port = urlsplit(self.url).port
        self.token_file = Path(tap.directory, token_file)
        self.token = self.token_file.read_text().strip()
        self.tls = None

    def request(self, method, path, body=None, **headers):
        """Sends only the headers given. Gives the response, with its body as `text`."""
        kind = http.client.HTTPSConnection if self.tls else http.client.HTTPConnection
        options = {"context": self.tls} if self.tls else {}
        connection = kind("127.0.0.1", self.port, timeout=PATIENCE, **options)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            response.text = response.read().decode()
        finally:
            connection.close()
        return response

    def api(self, method, path, status=200, **body):
        response = self.request(
            method,
            f"/api/{path}",
            json.dumps(body) if body else None,
            Authorization=f"Bearer {self.token}",
        )
        assert response.status == status, response.text
        answer = json.loads(response.text)
        return answer if status == 200 else answer["error"]

    def wait_for_state(self, state):
        def reached():
            status = self.api("GET", "status")
            return status["state"] == state and status

        return self.tap.wait_until(reached, f"the state {state}")

    def metrics(self):
        """Each sample's value, by its name and labels as they are written."""
        lines = self.request("GET", "/metrics").text.splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name.removeprefix("redotap_"): float(value) for name, value in samples}
