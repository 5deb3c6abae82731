"""Each CI service's frame around a step, and the outages that end one."""

import io

import pytest

from redproof.triage.reader import read_log

EXIT = "##[error]Process completed with exit code 1."
NOISE = "Error: no cache, going on"


def read(text):
    return read_log(io.BytesIO(f"{text}\n".encode()))


def failed(script, output):
    return read(f"##[group]Run {script}\n{script}\n##[endgroup]\n{output}\n{EXIT}")


def azure(script, output):
    return (
        f"##[section]Starting: Cache\n{NOISE}\n##[section]Finishing: Cache\n"
        f"##[section]Starting: Check\n{'=' * 30}\nDescription  : Run a script\n{'=' * 30}\n"
        f"Script contents:\n{script}\n==== Starting Command Output ====\n{output}\n"
        "##[error]Bash exited with code '1'.\n##[section]Finishing: Check\n"
        f"##[section]Starting: Upload\n{NOISE}"
    )


def buildkite(script, output):
    text = (
        f"~~~ Preparing working directory\n{NOISE}\n~~~ Running commands\n$ {script}\n{output}\n"
        f"🚨 Error: The command exited with status 1\n~~~ Running global pre-exit hook\n{NOISE}"
    )
    return "\n".join(f"\x1b_bk;t=1700000000000\x07{line}\r" for line in text.split("\n"))


def circle(script, output):
    return (
        f"#!/bin/bash -eo pipefail\n./cache\n{NOISE}\nCircleCI received exit code 0\n"
        f"#!/bin/bash -eo pipefail\n{script}\n{output}\nExited with code exit status 1"
    )


@pytest.mark.parametrize("frame", [azure, buildkite, circle])
@pytest.mark.parametrize("output", ["error: cart.yml has no owner", "three remarks"])
def test_a_step_reads_alike_in_every_service(frame, output):
    found, same = read(frame("make lint", output)), failed("make lint", output)
    assert (found.kind, found.summary, found.signature) == ("lint", same.summary, same.signature)


def test_an_azure_job_that_ends_without_an_error_passed():
    log = f"##[section]Starting: Check\n{NOISE}\n##[section]Finishing: Finalize Job"
    assert read(log).summary == "The job passed."


def in_image(output):
    lines = output.split("\n")
    ended = 'process "/bin/sh -c ./get" did not complete successfully: exit code: 1'
    return "\n".join(
        [
            *(f"#7 1.25 {line}" for line in lines),
            *(f"#7 ERROR: {ended}", "------", " > [2/3] RUN ./get:"),
            *(f"1.25 {line}" for line in lines),
            *("------", "Dockerfile:3", "   3 | >>> RUN ./get || echo not found"),
            f"ERROR: failed to solve: {ended}",
        ]
    )


OUTAGES = [
    "ERROR: Could not install packages: IncompleteRead(9 bytes read, 70000 more expected)",
    "E: Failed to fetch mirror/Packages.gz  File has unexpected size (7 != 9).\n"
    "   Hashes of expected file:\nE: Some index files failed to download.",
    "error: Failed to download `cart==1.0`\n  Caused by: end of file before message length reached",
    "error: could not fetch the cart plug-in: unexpected EOF",
    "Error: Failed to download the browser\n    the server answered with status 500",
    "╷\n│ Error: could not retrieve the provider: the\n│ connection was closed\n╵",
]
LASTING = [
    "E: Failed to fetch mirror/cart.deb  404  Not Found",
    "error: could not fetch the cart plug-in: unknown option --timeout",
    "error: Failed to download `cart`\n  Caused by: EOF\n  Caused by: invalid peer certificate",
    "Error: unable to upload the report\nThe test of sign-in timed out",
    "error: cart.json: unexpected end of file",
    "Error: could not connect to localhost:5432: timed out",
    "Error: could not connect to one link, which timed out\nError: found 22 failures",
]


@pytest.mark.parametrize("inside", [str, in_image])
@pytest.mark.parametrize("output", OUTAGES + LASTING)
def test_a_transfer_that_broke_off_is_transient_also_in_an_image_build(inside, output):
    found = failed("./prepare", inside(output))
    assert found.transient == (output in OUTAGES)
    assert found.signature == failed("./prepare", output).signature


@pytest.mark.parametrize(
    ("output", "transient"),
    [
        ("Failed to fetch some objects\nERROR: Job failed: exit code 1", True),
        ("$ ./get\nFailed to fetch some objects\nERROR: Job failed: exit code 1", False),
        ("error: over its data quota\nFailed to fetch some objects\nERROR: Job failed: 1", False),
        ("error: No space left on device\nERROR: Job failed: exit code 1", False),
        ("$ make\nWARNING: Getting job pod status Get: no answer", True),
    ],
)
def test_the_runners_own_troubles(output, transient):
    assert read(f"Running with gitlab-runner 18\n{output}").transient == transient


@pytest.mark.parametrize(("place", "transient"), [("query/plumbing", True), ("typeck", False)])
def test_a_compiler_crash_is_transient_only_in_its_cache(place, transient):
    crash = f"thread 'rustc' panicked at /rustc/1/compiler/rustc_middle/src/{place}.rs:1:1:"
    assert failed("cargo build", f"{crash}\nerror: could not compile `cart`").transient == transient
