"""A real Temporal server, real workers and a forge with many repositories, all on loopback."""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import psutil

from forge_support import TOKEN, Answer, FakeGitHub, Server
from gitea_support import free_port

SETTINGS = "[sweep]\nstate_branch = true\n"


def until(condition, seconds=180):
    """Patient, because a loaded machine is slow; it returns as soon as it can."""
    deadline, pause = time.monotonic() + seconds, 0.05
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause := min(pause * 1.2, 0.5))
    return found


@contextmanager
def temporal_server(folder):
    """Gives the process, with its `address` and the address of its `metrics`."""
    port, metrics = free_port(), free_port()
    command = ["temporal", "server", "start-dev", "--ip", "127.0.0.1", "--headless"]
    command += ["--port", str(port), "--metrics-port", str(metrics), "--log-level", "error"]
    command += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    log = folder / "temporal.log"

    def is_up():
        assert server.poll() is None, log.read_text()
        return f":{port}" in log.read_text()

    with log.open("w") as output:
        server = subprocess.Popen(command, env=env, stdout=output, stderr=output)
    try:
        until(is_up)
        server.address = f"127.0.0.1:{port}"
        server.metrics = f"http://127.0.0.1:{metrics}/metrics"
        yield server
    finally:
        server.kill()
        server.wait()


class Hub(Server):
    """One origin for many stand-ins. `before` may answer a request in their place."""

    def __init__(self):
        super().__init__(self._answer)
        self.repositories, self.before = {}, lambda request: None
        self._tokens, self._open = {}, ExitStack()

    def add(self, name, token=TOKEN, logs=True):
        self.repositories[name], self._tokens[name] = FakeGitHub(name), token
        self._open.callback(self.repositories[name]._http.server_close)
        if logs:
            self._open.enter_context(self.repositories[name].storage)
        return self.repositories[name]

    def __exit__(self, *_):
        self._open.close()
        super().__exit__()

    def _answer(self, request):
        request.repository = re.match(r"/repos/([^/]+/[^/]+)", request.path)[1]
        request.time = time.time()
        if answer := self.before(request):
            return answer
        if request.headers.get("authorization") != f"Bearer {self._tokens[request.repository]}":
            # As a careless proxy would, so that a leak has something to leak.
            return Answer(401, {"message": f"Bad {request.headers.get('authorization')}"})
        ours = replace(request, headers={**request.headers, "authorization": f"Bearer {TOKEN}"})
        return self.repositories[request.repository].answer(ours)


class Process:
    """A `redproof fleet` command that runs until it is stopped."""

    def __init__(self, folder, words, env):
        folder.mkdir()
        self._out, self._err = folder / "out", folder / "err"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "redproof", "fleet", *map(str, words)],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        self.pid = self.process.pid

    @property
    def said(self):
        return self._err.read_text()

    @property
    def outcomes(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    def wait_for(self, text):
        until(lambda: text in self.said or self.process.poll() is not None)
        assert text in self.said, self.said
        return self

    def family(self):
        with suppress(psutil.Error):
            if self.process.poll() is None:
                return [own := psutil.Process(self.pid), *own.children(recursive=True)]
        return []

    def kill(self):
        """As if its machine were lost: nothing that it started gets to tidy up."""
        family = self.family()
        for action in ("suspend", "kill"):
            for member in family:
                with suppress(psutil.Error):
                    getattr(member, action)()
        self.process.wait()


class Site:
    """A fleet file, and the processes that serve it."""

    def __init__(self, folder, address, name, hub):
        self.folder, self.address, self.name, self.hub = folder, address, name, hub
        self.file, self.listed, self.top = folder / "fleet.toml", {}, ""
        self.env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        self.env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        self.env |= {"REDPROOF_CACHE": str(folder / "cache"), "OUR_TOKEN": TOKEN}
        self.processes = []
        folder.mkdir(exist_ok=True)
        self.loop, self._client = asyncio.new_event_loop(), None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
        self.listed, self.top = {}, ""
        self.apply()
        self.loop.close()

    def remote(self, name):
        return self.folder / "remotes" / f"{name}.git"

    def publish(self, repo, name, **settings):
        """Give `repo` a remote and a forge, and list it. Returns the forge."""
        repo.git("clone", "--quiet", "--bare", ".", str(self.remote(name)))
        repo.git("remote", "add", "origin", str(self.remote(name)))
        self.list(name, **settings)
        return self.hub.add(name, self.env.get(self.listed[name]["token_variable"]))

    def state(self, name, path):
        """A file of the state branch."""
        command = ["git", "-C", self.remote(name), "show", f"redproof-state:{path}"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def beat(self, name):
        """Apply the file, have one more beat, and give its outcome."""
        before = len(self.outcomes(name))
        if self.apply()[name] != "created":
            self.wake(name)
        until(lambda: len(self.outcomes(name)) > before and self.row(name).now == "idle")
        return self.outcomes(name)[-1]

    def list(self, name, **settings):
        usual = {"url": str(self.remote(name)), "api_url": self.hub.url}
        self.listed[name] = usual | {"token_variable": "OUR_TOKEN", "every_minutes": 720} | settings

    def write(self):
        lines = [f'name = "{self.name}"', "" if self.listed else "repository = []", self.top]
        lines += ["[temporal]", f'address = "{self.address}"']
        for settings in self.listed.values():
            lines += ["[[repository]]", *(f"{k} = {json.dumps(v)}" for k, v in settings.items())]
        draft = self.file.with_suffix(".draft")
        draft.write_text("\n".join(lines))
        draft.replace(self.file)

    def start(self, *words):
        folder = self.folder / f"process-{len(self.processes)}"
        clones = ["--json", "--clones", folder / "clones"] if words[0] == "worker" else []
        self.processes.append(Process(folder, [*words, *clones, "--file", self.file], self.env))
        return self.processes[-1]

    def outcomes(self, name):
        everyone = (each for process in self.processes for each in process.outcomes)
        return sorted((e for e in everyone if e["repository"] == name), key=lambda e: e["ts"])

    @property
    def fleet(self):
        from redproof.fleet.file import load_fleet

        return load_fleet(self.file)

    @property
    def client(self):
        from temporalio.client import Client

        self._client = self._client or self.run(Client.connect(self.address))
        return self._client

    def run(self, coroutine):
        return self.loop.run_until_complete(coroutine)

    def apply(self, **options):
        from redproof.fleet.schedules import apply

        self.write()
        return {a.repository: a.change for a in self.run(apply(self.client, self.fleet, **options))}

    def wake(self, name):
        from redproof.fleet.messages import schedule_id
        from redproof.fleet.schedules import wake

        assert self.run(wake(self.client, schedule_id(self.name, name)))

    def row(self, name):
        from redproof.fleet.status import fleet_status

        return self.run(fleet_status(self.client, self.fleet, [name])).repositories[0]

    def histories(self, kind=""):
        """Of every run of this fleet's workflows, as the server keeps them."""

        async def read(client):
            query = f'WorkflowId STARTS_WITH "redproof/{self.name}/{kind}"'
            return [each async for each in client.list_workflows(query).map_histories()]

        return self.run(read(self.client))
