"""GitLab's replies. Only ids are required of them."""

import re
from xml.etree import ElementTree

from msgspec import Struct

from redproof.forge.base import EXTERNAL, SWEEPER_JOB, Conclusion, Job, JUnitFile, PullRequest, Run
from redproof.forge.client import moment, web_url
from redproof.git.command import commit_id
from redproof.text import printable

_UNFINISHED = (
    "created waiting_for_resource waiting_for_callback preparing pending running canceling"
)
_CONCLUSIONS: dict[str | None, Conclusion] = {
    "success": "success",
    "failed": "failure",
    "canceled": "cancelled",
    "skipped": "skipped",
    "manual": "blocked",
    "scheduled": "blocked",  # a delayed job
}
# Listed with the branch's pipelines, though they do not test it.
_BYSTANDERS = (
    "container_registry_push",
    "duo_workflow",
    "ondemand_dast_scan",
    "ondemand_dast_validation",
    "pipeline_execution_policy_schedule",
    "security_orchestration_policy",
    "webide",
)
_TIME_OUTS = ("job_execution_timeout", "server_timeout_running", "server_timeout_canceling")
_INFRASTRUCTURE = (
    "api_failure",
    "ci_quota_exceeded",
    "no_matching_runner",
    "no_updates_canceling",
    "no_updates_running",
    "runner_configuration_error",
    "runner_external_dependency_failure",
    "runner_interrupted",
    "runner_system_failure",
    "scheduler_failure",
    "stuck_or_timeout_failure",
    "stuck_pending_no_matching_runners",
    "stuck_pending_with_matching_runners",
)
_RESULTS = {"failed": "failure", "error": "error", "skipped": "skipped"}


class Pipeline(Struct):
    id: int
    project_id: int | None = None
    sha: str | None = None
    ref: str | None = None
    status: str | None = None
    source: str | None = None
    name: str | None = None
    web_url: str | None = None
    created_at: str | None = None
    updated_at: str | None = None

    def as_run(self, branch: str) -> Run:
        source, updated = self.source or "", moment(self.updated_at)
        own = self.name == SWEEPER_JOB
        # These often run other jobs: their green is their own.
        workflow = source if source in ("schedule", EXTERNAL) else "pipeline"
        return Run(
            id=self.id,
            commit=commit_id(self.sha),
            branch=self.ref or branch,
            conclusion="skipped" if own or source in _BYSTANDERS else _conclusion(self.status),
            own=own,
            workflow=self.name or workflow,
            workflow_id=workflow,
            event=source,
            proposed=source in ("merge_request_event", "external_pull_request_event"),
            url=web_url(self.web_url),
            started=moment(self.created_at),
            rerun_mark=str(int(updated.timestamp())) if updated else "",
        )


class PipelineJob(Struct):
    id: int
    name: str | None = None
    status: str | None = None
    allow_failure: bool | None = None
    failure_reason: str | None = None
    web_url: str | None = None
    pipeline: Pipeline | None = None
    downstream_pipeline: Pipeline | None = None

    def child(self) -> int | None:
        """The pipeline that this trigger started, if it is in the same project."""
        ours, theirs = self.pipeline, self.downstream_pipeline
        return theirs.id if ours and theirs and ours.project_id == theirs.project_id else None

    def as_job(self, prefix: str) -> Job:
        reason = (self.failure_reason or "") if self.status == "failed" else ""
        return Job(
            id=self.id,
            name=prefix + (self.name or f"job {self.id}"),
            conclusion="timed_out" if reason in _TIME_OUTS else _conclusion(self.status),
            reason=reason,
            infrastructure=reason in _INFRASTRUCTURE,
            unpaid=reason == "ci_quota_exceeded",
            allowed_to_fail=bool(self.allow_failure),
            url=web_url(self.web_url),
        )


class Linted(Struct):
    valid: bool = False
    merged_yaml: str | None = None


class Schedule(Struct):
    id: int
    active: bool = False
    last_pipeline: Pipeline | None = None


class MergeRequest(Struct):
    iid: int
    state: str | None = None
    web_url: str | None = None
    sha: str | None = None
    source_branch: str | None = None
    target_branch: str | None = None
    source_project_id: int | None = None
    target_project_id: int | None = None

    def joins(self, head: str, base: str) -> bool:
        ours = self.source_project_id == self.target_project_id
        return ours and (self.source_branch, self.target_branch) == (head, base)

    def as_pull_request(self) -> PullRequest:
        url = web_url(self.web_url)
        if self.state == "merged":
            return PullRequest(self.iid, url, "merged")
        return PullRequest(self.iid, url, "closed" if self.state == "closed" else "open")


class User(Struct):
    id: int


class Note(Struct):
    id: int
    body: str | None = None
    author: User | None = None


class Commit(Struct):
    parent_ids: list[str] = []


class Case(Struct):
    status: str | None = None
    name: str | None = None
    classname: str | None = None
    file: str | None = None
    system_output: str | None = None
    stack_trace: str | None = None


class Suite(Struct):
    name: str = ""
    test_cases: list[Case] = []

    def as_junit(self) -> JUnitFile:
        suite = ElementTree.Element("testsuite", name=printable(self.name))
        for case in self.test_cases:
            named = {"name": case.name, "classname": case.classname, "file": case.file}
            attributes = {key: printable(value) for key, value in named.items() if value}
            element = ElementTree.SubElement(suite, "testcase", attributes)
            if case.status != "success":
                result = ElementTree.SubElement(element, _RESULTS.get(case.status or "", "skipped"))
                result.text = printable(
                    "\n".join(filter(None, (case.system_output, case.stack_trace)))
                )
        return JUnitFile(self.name, "test_report.xml", ElementTree.tostring(suite, "utf-8"))


class Report(Struct):
    test_suites: list[Suite] = []


def without_quick_actions(description: str) -> str:
    """GitLab obeys a line such as `/merge`, and a quoted log could hold one."""
    return re.sub(r"(?m)^(?=/[A-Za-z_]+(?:\s|$))", " ", description)


def _conclusion(status: str | None) -> Conclusion:
    return "pending" if status in _UNFINISHED.split() else _CONCLUSIONS.get(status, "unknown")
