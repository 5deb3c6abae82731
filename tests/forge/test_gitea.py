"""On a real Gitea, which serves five items a page here."""

import pytest

from gitea_support import running_gitea, workflow
from support import needs

pytestmark = needs("gitea")


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        yield server


def test_the_client_reads_runs_and_opens_one_pull_request(gitea, repo):
    runner, forge = gitea.host(repo, "client"), gitea.client("client")
    for name in "abcde":
        repo.write(workflow("true", name))
    commit = repo.commit(workflow("echo boom; false"))
    repo.git("push", "--quiet", "origin", "main")
    assert sorted(runner.work() for _ in range(6)) == [False, *[True] * 5]
    assert len(forge.runs(forge.default_branch())) == 5
    runs = forge.runs("main", lambda runs: True)
    assert [run.commit for run in runs] == [commit] * 6
    (red,) = (run for run in runs if run.conclusion != "success")
    (job,) = forge.jobs(red)
    assert (job.name, job.failed, forge.junit(red)) == ("test", True, [])
    assert forge.log(job).data.endswith(b"boom\n")
    assert (forge.branch_tip("main"), forge.branch_tip("gone")) == (commit, None)

    gitea.api("POST", "/repos/owner/client/branches", new_branch_name="redproof/fix")
    assert forge.find_pull_request("redproof/fix", "main") is None
    opened = [forge.open_pull_request("redproof/fix", "main", "Fix", "") for _ in range(2)]
    assert [(pull.number, pull.created) for pull in opened] == [(1, True), (1, False)]
    assert len(forge.runs("main", lambda runs: True)) == 6
