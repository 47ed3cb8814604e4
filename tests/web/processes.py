"""okm in processes of its own. The server's benchmark uses this too."""

import http.client
import json
import os
import re
import subprocess
import sys

ADMIN = "the-admin-token-of-the-tests"


def okm_process(*arguments, cwd=None, token=None, variables=None, **options):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OKM_")}
    environment |= {"OKM_TOKEN": token} if token else {}
    environment |= variables or {}
    environment["BROWSER"] = "true"  # a command that does nothing, so that the demo opens no window
    command = [sys.executable, "-m", "okm", *map(str, arguments)]
    return subprocess.Popen(command, cwd=cwd, env=environment, **{"stdout": subprocess.PIPE, "text": True, **options})


class Served:
    """A real `okm serve` on a free port. It logs to a file beside the workspace."""

    def __init__(self, folder, token=ADMIN, command=("serve", "--data"), variables=None):
        self.folder, self.token, self.log = folder, token, folder.with_suffix(".log")
        with self.log.open("a") as log:
            self.process = okm_process(*command, folder, "--port", 0, token=token, variables=variables, stderr=log)
        found = re.search(r"http://127.0.0.1:(\d+)", self.process.stdout.readline())
        assert found, self.log.read_text()
        self.url, self.port = found[0], int(found[1])

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def __call__(self, route, body=None, *, link=None, token=None):
        """The status and the JSON."""
        connection = link or self.connect()
        headers = {"Authorization": f"Bearer {token or self.token}"}
        connection.request(*route.split(), None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        content = response.read()
        if not link:
            connection.close()
        return response.status, json.loads(content or "null")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
