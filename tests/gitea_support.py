"""A real Gitea on loopback, and the least of a runner: it runs a job's `run:` steps in a clone."""

import base64
import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx
import yaml

from redproof.config import SweepSettings
from redproof.forge.base import OWN_WORKFLOWS
from redproof.forge.discover import find_forge

OWNER = "owner"
NOBODY = 65534

SETTINGS = """\
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 10000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 5
[webhook]
ALLOWED_HOST_LIST = loopback
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


def workflow(command, name="ci"):
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": command}]}
    document = {"name": name.upper(), "on": {"push": {"branches": ["main"]}}, "jobs": {"test": job}}
    return {f".gitea/workflows/{name}.yml": yaml.safe_dump(document)}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(find, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


@contextlib.contextmanager
def running_gitea():
    # Not under pytest's folder: Gitea refuses to be root, and no other user may enter there.
    with tempfile.TemporaryDirectory(prefix="gitea-") as home:
        port, settings = free_port(), Path(home, "app.ini")
        settings.write_text(SETTINGS.format(home=home, port=port))
        options = {"cwd": home, "env": {"HOME": home, "PATH": os.environ["PATH"]}}
        if os.getuid() == 0:
            for path in (home, settings):
                os.chown(path, NOBODY, NOBODY)
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            # A link may lead through folders that only root can enter.
            program = shutil.copy(shutil.which("gitea"), Path(home, "gitea"))
        else:
            program = shutil.which("gitea")
        gitea = [program, "--config", settings]

        def call(line):
            done = subprocess.run(
                [*gitea, *line.split()], capture_output=True, text=True, **options
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout.split()

        call("migrate")
        token = call(
            f"admin user create --admin --username {OWNER} --email owner@example.invalid "
            f"--password {secrets.token_hex(12)} --must-change-password=false --access-token"
        )[-1]
        with Path(home, "output").open("w") as output:
            process = subprocess.Popen([*gitea, "web"], stdout=output, stderr=output, **options)
        try:
            yield Gitea(f"http://127.0.0.1:{port}", token)
        finally:
            process.kill()
            process.wait()


class Gitea:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self.env = {"GITEA_URL": url, "GITEA_TOKEN": token}
        self._http = httpx.Client(base_url=url, trust_env=False, timeout=60)
        eventually(self._is_up)

    def _is_up(self):
        with contextlib.suppress(httpx.TransportError):
            return self._http.get("/api/healthz").is_success

    def api(self, method, path, **body):
        headers = {"Authorization": f"token {self.token}"}
        reply = self._http.request(method, f"/api/v1{path}", json=body or None, headers=headers)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def client(self, name):
        return find_forge(None, SweepSettings(), f"{OWNER}/{name}", self.env)

    def host(self, repo, name):
        """Make a private repository the `origin` of `repo`, and return its runner."""
        self.api("POST", "/user/repos", name=name, private=True, default_branch="main")
        repo.git("remote", "add", "origin", f"{self.url}/{OWNER}/{name}.git")
        repo.git("config", f"http.{self.url}/.extraHeader", f"Authorization: token {self.token}")
        made = self.api("POST", f"/repos/{OWNER}/{name}/actions/runners/registration-token")
        return Runner(self._http, made["token"], repo)


class Runner:
    def __init__(self, http, registration, repo):
        self._http, self._repo, self._headers, self._sweeps = http, repo, {}, []
        runner = self._call("Register", name="test", token=registration, labels=["ubuntu-latest"])
        runner = runner["runner"]
        self._headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def _call(self, method, **body):
        path = f"/api/actions/runner.v1.RunnerService/{method}"
        reply = self._http.post(path, json=body, headers=self._headers)
        assert reply.is_success, reply.text
        return reply.json()

    def push(self, branch="main"):
        """Push, and run the job that this starts. True if it passed."""
        self._repo.git("push", "--quiet", "origin", branch)
        return self.work()

    def sweeper_event(self, commit):
        """Wait until the end of that commit's run has started one of redproof's workflows."""

        def find():
            assert self._next_task() is None
            runs = (event for event in self._sweeps if "workflow_run" in event)
            return next((e for e in runs if e["workflow_run"]["head_sha"] == commit), None)

        return eventually(find)

    def _next_task(self):
        task = self._call("FetchTask").get("task")
        if task and task["context"]["workflow"] in OWN_WORKFLOWS:
            self._sweeps.append(task["context"]["event"])
            return None
        return task

    def work(self):
        task = eventually(self._next_task)
        (job,) = yaml.safe_load(base64.b64decode(task["workflowPayload"]))["jobs"].values()
        script = "\n".join(step["run"] for step in job["steps"])
        with tempfile.TemporaryDirectory() as clone:
            self._repo.git("fetch", "--quiet", "origin", task["context"]["sha"])
            self._repo.git("clone", "--quiet", "--shared", "--no-checkout", ".", clone)
            self._repo.git("-C", clone, "checkout", "--quiet", task["context"]["sha"])
            done = subprocess.run(
                ["sh", "-ec", f"exec 2>&1\n{script}"],
                cwd=clone,
                env=os.environ | {"GITHUB_BASE_REF": task["context"]["base_ref"]},
                capture_output=True,
                text=True,
            )
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        rows = [{"time": now, "content": line} for line in done.stdout.splitlines()]
        self._call("UpdateLog", taskId=task["id"], rows=rows, noMore=True)
        result = "RESULT_FAILURE" if done.returncode else "RESULT_SUCCESS"
        ended = {"result": result, "startedAt": now, "stoppedAt": now}
        self._call("UpdateTask", state={"id": task["id"], "steps": [ended], **ended})
        return done.returncode == 0
