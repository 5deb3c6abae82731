"""Logs as the APIs of CircleCI, Buildkite and Azure Pipelines hand them out: inside JSON."""

import msgspec

from redproof.triage.reports.source import Source


class _CircleOutput(msgspec.Struct):
    message: str
    type: str
    time: str


class _BuildkiteLog(msgspec.Struct):
    content: str
    size: int


class _AzureLog(msgspec.Struct):
    count: int
    value: list[str]


class _Refusal(msgspec.Struct):
    message: str


def is_api_reply(source: Source) -> bool:
    """What a service answers in place of a log, or a step prints as its only error."""
    return source.fit(_Refusal) is not None


def enclosed_log(source: Source) -> bytes | None:
    if circle := source.fit(list[_CircleOutput]):
        text = "".join(output.message for output in circle)
    elif buildkite := source.fit(_BuildkiteLog):
        text = buildkite.content
    elif azure := source.fit(_AzureLog):
        text = "\n".join(azure.value)
    else:
        return None
    return text.encode(errors="replace")
