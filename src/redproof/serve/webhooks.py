"""Whether a delivery is the forge's, and what it is about. Header names are in lower case."""

import base64
import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import parse_qs

import msgspec

from redproof.errors import BadInput
from redproof.forge.actions import Repository, WorkflowRun
from redproof.forge.base import ForgeKind
from redproof.forge.pipelines import Pipeline

MAX_SKEW_SECONDS = 300


@dataclass(frozen=True)
class Event:
    """A run has finished. `branch` is empty if the forge did not say."""

    kind: ForgeKind
    repository: str
    branch: str


class _RunDelivery(msgspec.Struct):
    action: str
    workflow_run: WorkflowRun
    repository: Repository


class _Project(msgspec.Struct):
    path_with_namespace: str


class _PipelineDelivery(msgspec.Struct):
    object_attributes: Pipeline
    project: _Project


def authentic(headers: Mapping[str, str], body: bytes, secret: str, now: float) -> bool:
    if not secret:
        return False
    if "webhook-signature" in headers and _signed_by_gitlab(headers, body, secret, now):
        return True
    digest = hmac.digest(_bytes(secret), body, "sha256").hex()
    expected = {
        "x-hub-signature-256": f"sha256={digest}",
        "x-gitea-signature": digest,
        "x-gitlab-token": secret,
    }
    return any(same_secret(headers.get(name, ""), value) for name, value in expected.items())


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(expected))


def read_event(headers: Mapping[str, str], body: bytes) -> Event | None:
    """None unless a run of the repository's own code has finished, and not the sweeper's."""
    kind: ForgeKind
    try:
        if body.startswith(b"payload="):  # GitHub's default is a form
            body = parse_qs(body.decode()).get("payload", [""])[0].encode()
        if headers.get("x-gitlab-event") == "Pipeline Hook":
            pipeline = msgspec.json.decode(body, type=_PipelineDelivery)
            kind, repository = "gitlab", pipeline.project.path_with_namespace
            run = pipeline.object_attributes.as_run("")
            finished = run.conclusion != "pending"
        elif "workflow_run" in (headers.get("x-gitea-event"), headers.get("x-github-event")):
            delivery = msgspec.json.decode(body, type=_RunDelivery)
            kind = "gitea" if "x-gitea-event" in headers else "github"
            repository = delivery.repository.full_name or ""
            run = delivery.workflow_run.as_run(repository, "")
            finished = delivery.action == "completed"
        else:
            return None
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise BadInput("The body is not the event that its header names.") from None
    if not finished or run.fork or run.proposed or run.own:
        return None
    return Event(kind, repository, run.branch)


def _signed_by_gitlab(headers: Mapping[str, str], body: bytes, secret: str, now: float) -> bool:
    stamp = headers.get("webhook-timestamp", "")
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        if not key or abs(now - int(stamp)) > MAX_SKEW_SECONDS:
            return False
    except (ValueError, OverflowError):
        return False
    signed = _bytes(f"{headers.get('webhook-id', '')}.{stamp}.") + body
    expected = "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    return any(same_secret(each, expected) for each in headers["webhook-signature"].split())


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
