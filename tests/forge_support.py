"""A scriptable stand-in for GitHub, on loopback.

    with FakeGitHub() as hub:
        run = hub.add_run(commit, {"lint": PASS, "test": "FAILED test_a.py::test_b"})
        hub.rerun(run, {"lint": PASS, "test": PASS})
        hub.fail(502, path="/logs", times=3)
        repo.redproof("sweep", env=hub.env)  # or use hub.client()

A job is PASS, the log of a failure (text or bytes), or a `FakeJob`. Replies hold only the fields
that matter to us; tests/forge/test_github_description.py checks them against GitHub's own words.
"""

import hashlib
import io
import itertools
import json
import re
import threading
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from redproof.config import SweepSettings
from redproof.forge.discover import find_forge

TOKEN = "stand-in-" + "token-4f9a1c"
DROP = 0  # as a status: close the connection without an answer
MISSING, EXPIRED = 404, 410  # as a job's log


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object


@dataclass
class Answer:
    status: int
    body: object = b""  # bytes, or anything for JSON
    headers: dict = field(default_factory=dict)


class Server:
    """Gives each request to `answer`, and keeps both in `exchanges`."""

    def __init__(self, answer):
        self.answer, self.exchanges = answer, []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    @property
    def requests(self):
        return [request for request, _ in self.exchanges]

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, owner = urlsplit(self.path), self.server.owner
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        query = dict(parse_qsl(url.query))
        request = Request(self.command, url.path, query, headers, json.loads(body or b"null"))
        answer = owner.answer(request)
        owner.exchanges.append((request, answer))
        if answer.status == DROP:
            return
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(data), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PATCH = do_PUT = do_GET

    def log_message(self, *_):
        pass


@dataclass(frozen=True)
class FakeJob:
    conclusion: str | None = "failure"  # None: still running
    log: str | bytes | int = "All is well.\n"  # or MISSING, EXPIRED
    step: str = "Run the tests"
    steps: dict | None = None  # conclusions by name, in place of `step`
    note: str = ""  # its annotation
    minutes: float = 2


PASS = FakeJob("success")


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class FakeGitHub(Server):
    def __init__(self, repository="octo/shop", default_branch="main", base=""):
        super().__init__(self._answer)
        self.repository, self.default_branch, self.api_url = (
            repository,
            default_branch,
            self.url + base,
        )
        self.runs = []  # as served, oldest first; change one as you like
        self.hidden = set()  # ids of runs that are not listed (yet)
        self.pulls = []
        self.comments = []  # of all pull requests
        self.reruns = []  # ids of the runs whose failed jobs were asked for again
        self.disabled = set()  # ids of workflows
        self.page_size = 100
        self.filters = True  # False: ignore every filter, as a careless server would
        self.storage = Server(self._stored)  # another origin, where redirects lead
        self._base, self._ids = base, itertools.count(1001)
        self._jobs, self._logs, self._artifacts, self._blobs = {}, {}, {}, {}
        self._faults, self._workflows, self._notes = [], {}, {}

    def __enter__(self):
        self.storage.__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        self.storage.__exit__()
        super().__exit__()

    @property
    def env(self):
        return {
            "GITHUB_API_URL": self.api_url,
            "GITHUB_REPOSITORY": self.repository,
            "GITHUB_TOKEN": TOKEN,
        }

    def client(self, **env):
        return find_forge(None, SweepSettings(), environ={**self.env, **env})

    def add_run(self, commit, jobs, *, branch=None, workflow="CI", fork=False, **fields):
        """`fields` replace those of the reply: event, conclusion, path and so on."""
        number, branch = next(self._ids), branch or self.default_branch
        ours = {"id": 1, "full_name": self.repository}
        began = datetime.now(UTC) - timedelta(minutes=5)
        run = {
            "id": number,
            "name": workflow,
            "path": f".github/workflows/{workflow.lower()}.yml",
            "workflow_id": self._workflows.setdefault(workflow, len(self._workflows) + 1),
            "head_sha": commit,
            "head_branch": branch,
            "event": "push",
            "run_attempt": 0,
            "display_title": "Change",
            "head_commit": {"message": "Change\n\nBecause."},
            "html_url": f"{self.url}/{self.repository}/actions/runs/{number}",
            "created_at": f"{began:%Y-%m-%dT%H:%M:%SZ}",
            "repository": ours,
            "head_repository": {"id": 2, "full_name": "stranger/fork"} if fork else ours,
        }
        self._jobs[number], self._artifacts[number] = [], []
        self.rerun(run, jobs)
        run.update(fields)
        self.runs.append(run)
        return run

    def rerun(self, run, jobs):
        """Add an attempt. Name all its jobs, as GitHub lists them all."""
        run["run_attempt"] += 1
        jobs = {n: job if isinstance(job, FakeJob) else FakeJob(log=job) for n, job in jobs.items()}
        for name, job in jobs.items():
            number = next(self._ids)
            ending = {"status": _status(job.conclusion), "conclusion": job.conclusion}
            self._logs[number] = job.log.encode() if isinstance(job.log, str) else job.log
            self._notes[number] = [job.note] if job.note else []
            steps = {job.step: job.conclusion} if job.steps is None else job.steps
            ended = datetime.fromisoformat(run["created_at"]) + timedelta(minutes=job.minutes)
            self._jobs[run["id"]].append(
                {
                    "id": number,
                    "run_id": run["id"],
                    "run_attempt": run["run_attempt"],
                    "name": name,
                    "html_url": f"{run['html_url']}/job/{number}",
                    "steps": [
                        {"name": step, "number": at, **ending, "conclusion": conclusion}
                        for at, (step, conclusion) in enumerate(steps.items(), 1)
                    ],
                    "started_at": run["created_at"],
                    "completed_at": f"{ended:%Y-%m-%dT%H:%M:%SZ}",
                    "check_run_url": f"{self.api_url}/repos/{self.repository}/check-runs/{number}",
                    **ending,
                }
            )
        seen = [job.conclusion for job in jobs.values()]
        worst = (c for c in (None, "failure", "timed_out", "cancelled") if c in seen)
        run["conclusion"] = next(worst, "success")
        run["status"] = _status(run["conclusion"])

    def add_artifact(self, run, name, files, *, expired=False):
        """`files` is {name: content}, to be zipped, or bytes to be served as they are."""
        number, data = next(self._ids), files if isinstance(files, bytes) else zipped(files)
        self._blobs[number] = EXPIRED if expired else data
        listed = {"id": number, "name": name, "size_in_bytes": len(data), "expired": expired}
        self._artifacts[run["id"]].append(listed)

    def fail(self, status, *, path="", method=None, times=1, headers=None, body=None, done=False):
        """Spoil the next `times` requests whose path matches; a client tries a read three times.

        The default `Retry-After: 0` on 429 and 5xx keeps tests from sleeping.
        With `done`, the request takes effect and only its answer is lost.
        """
        if headers is None:
            headers = {"Retry-After": "0"} if status == 429 or status >= 500 else {}
        answer = Answer(status, {"message": "Scripted fault"} if body is None else body, headers)
        self._faults += [(path, method, done, answer)] * times

    def clear_faults(self):
        self._faults.clear()

    def _answer(self, request):
        for at, (path, method, done, answer) in enumerate(self._faults):
            if re.search(path, request.path) and method in (None, request.method):
                del self._faults[at]
                if done:
                    self._route(request)
                return answer
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return Answer(401, {"message": "Bad credentials"})
        answer = self._route(request)
        if request.method == "GET" and answer.status == 200:
            tag = f'W/"{hashlib.sha1(repr(answer).encode()).hexdigest()}"'
            answer.headers["ETag"] = tag
            if request.headers.get("if-none-match") == tag:
                return Answer(304, headers={"ETag": tag})
        return answer

    def _route(self, request):
        routes = {
            "GET ": self._repository,
            "GET /actions/runs": self._list_runs,
            r"GET /actions/runs/(\d+)": self._get_run,
            r"GET /actions/runs/(\d+)(?:/attempts/(\d+))?/jobs": self._list_jobs,
            r"GET /actions/runs/(\d+)/artifacts": self._list_artifacts,
            r"GET /actions/jobs/(\d+)/logs": self._redirect,
            r"GET /actions/artifacts/(\d+)/zip": self._redirect,
            r"POST /actions/runs/(\d+)/cancel": self._cancel,
            r"POST /actions/runs/(\d+)/rerun-failed-jobs": self._rerun_failed,
            r"GET /check-runs/(\d+)/annotations": self._list_annotations,
            "GET /actions/workflows": self._list_workflows,
            r"GET /actions/workflows/(\d+)": self._workflow,
            r"PUT /actions/workflows/(\d+)/disable": self._disable,
            "GET /pulls": self._list_pulls,
            "POST /pulls": self._create_pull,
            r"GET /issues/\d+/comments": lambda request: self._page(request, self.comments),
            r"POST /issues/\d+/comments": self._create_comment,
            r"PATCH /issues/comments/(\d+)": self._edit_comment,
            f"GET {self._base}/user": lambda _: Answer(403, {"message": "Not for an integration"}),
        }
        inner = request.path.removeprefix(f"{self._base}/repos/{self.repository}")
        for pattern, handle in routes.items():
            if found := re.fullmatch(pattern, f"{request.method} {inner}"):
                try:
                    return handle(request, *found.groups())
                except KeyError:
                    break
        return Answer(404, {"message": "Not Found"})

    def _page(self, request, items, key=None):
        size = min(int(request.query.get("per_page", 30)), self.page_size)
        page, headers = int(request.query.get("page", 1)), {}
        if page * size < len(items):
            query = urlencode({**request.query, "page": page + 1})
            headers["Link"] = f'<{self.url}{request.path}?{query}>; rel="next"'
        shown = json.loads(json.dumps(items[(page - 1) * size : page * size]))
        return Answer(200, {"total_count": len(items), key: shown} if key else shown, headers)

    def _passes(self, request, name, value):
        return not self.filters or request.query.get(name, value) == value

    def _repository(self, _):
        return Answer(200, {"full_name": self.repository, "default_branch": self.default_branch})

    def _list_runs(self, request):
        runs = [run for run in reversed(self.runs) if run["id"] not in self.hidden]
        runs = [run for run in runs if self._passes(request, "branch", run["head_branch"])]
        return self._page(request, runs, "workflow_runs")

    def _get_run(self, _, number):
        return Answer(200, dict({run["id"]: run for run in self.runs}[int(number)]))

    def _list_jobs(self, request, run, attempt):
        jobs = self._jobs[int(run)]
        if attempt or not self.filters or request.query.get("filter") != "all":
            wanted = int(attempt or max((job["run_attempt"] for job in jobs), default=1))
            jobs = [job for job in jobs if job["run_attempt"] == wanted]
        return self._page(request, jobs, "jobs")

    def _list_artifacts(self, request, run):
        return self._page(request, self._artifacts[int(run)], "artifacts")

    def _redirect(self, _, number):
        if isinstance(content := (self._logs | self._blobs)[int(number)], int):
            return Answer(content, {"message": "Gone" if content == EXPIRED else "Not Found"})
        return Answer(302, headers={"Location": f"{self.storage.url}/{number}?signature=s3cr3t"})

    def _stored(self, request):
        return Answer(200, (self._logs | self._blobs)[int(request.path[1:])])

    def _cancel(self, _, number):
        run = {run["id"]: run for run in self.runs}[int(number)]
        if run["status"] == "completed":
            return Answer(409, {"message": "Cannot cancel a workflow run that is completed."})
        run.update(status="completed", conclusion="cancelled")
        return Answer(202, {})

    def _rerun_failed(self, _, number):
        self.reruns.append(int(number))
        return Answer(201, {})

    def _list_annotations(self, request, job):
        notes = [{"annotation_level": "failure", "message": m} for m in self._notes[int(job)]]
        return self._page(request, notes)

    def _list_workflows(self, request):
        listed = [{"id": number, "name": name} for name, number in self._workflows.items()]
        return self._page(request, listed, "workflows")

    def _workflow(self, _, number):
        state = "disabled_manually" if int(number) in self.disabled else "active"
        return Answer(200, {"id": int(number), "state": state})

    def _disable(self, _, number):
        self.disabled.add(int(number))
        return Answer(204)

    def _list_pulls(self, request):
        state = request.query.get("state", "open")
        pulls = [pull for pull in reversed(self.pulls) if state in ("all", pull["state"])]
        pulls = [pull for pull in pulls if self._passes(request, "head", pull["head"]["label"])]
        return self._page(request, pulls)

    def add_pull(self, commit):
        number = len(self.pulls) + 1
        head = {"sha": commit, "label": f"stranger:{number}"}
        self.pulls.append({"number": number, "state": "open", "head": head})

    def _create_comment(self, request):
        user = {"login": "github-actions[bot]"}
        self.comments.append({"id": next(self._ids), "user": user, **request.body})
        return Answer(201, dict(self.comments[-1]))

    def _edit_comment(self, request, number):
        comment = {each["id"]: each for each in self.comments}[int(number)]
        comment.update(request.body)
        return Answer(200, dict(comment))

    def _create_pull(self, request):
        wanted, ours = request.body, {"id": 1, "full_name": self.repository}
        label = f"{self.repository.partition('/')[0]}:{wanted['head']}"
        problem = len(wanted.get("body", "")) > 65_536 and "Body is too long"
        if any(p["state"] == "open" and p["head"]["label"] == label for p in self.pulls):
            problem = f"A pull request already exists for {label}."
        if problem:
            errors = [{"code": "custom", "message": problem}]
            return Answer(422, {"message": "Validation Failed", "errors": errors})
        number = len(self.pulls) + 1
        self.pulls.append(
            {
                "number": number,
                "html_url": f"{self.url}/{self.repository}/pull/{number}",
                "state": "open",
                "merged_at": None,
                "title": wanted["title"],
                "body": wanted.get("body"),
                "head": {"ref": wanted["head"], "label": label, "repo": ours},
                "base": {"ref": wanted["base"], "repo": ours},
            }
        )
        return Answer(201, self.pulls[-1])


def _status(conclusion):
    return "in_progress" if conclusion is None else "completed"
