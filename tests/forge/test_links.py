import pytest

from redproof.config import SweepSettings
from redproof.errors import BadInput
from redproof.forge.links import address_of, parse_link
from redproof.forge.tokens import find_token

RUN = "/octo/shop/actions/runs/7"


@pytest.mark.parametrize(
    ("path", "repository", "numbers"),
    [
        (f"{RUN}/", "octo/shop", (7, None, None)),
        (f"{RUN}/job/9?pr=3#step:4:1", "octo/shop", (7, 9, None)),
        (f"{RUN}/attempts/2", "octo/shop", (7, None, 2)),
        (f"{RUN}/jobs/0", "octo/shop", (7, 0, None)),
        ("/group/sub/shop/-/pipelines/7/failures", "group/sub/shop", (7, None, None)),
        ("/group/shop/-/jobs/9/raw", "group/shop", (None, 9, None)),
    ],
)
def test_a_link_is_read_as_people_copy_it(path, repository, numbers):
    link = parse_link(f" https://ada:pw@code.example{path}\n")
    assert (link.remote.path, (link.run, link.job, link.attempt)) == (repository, numbers)
    assert not {"@", "?", "#"} & set(link.url)


@pytest.mark.parametrize(
    "text", ["", "7", "https://code.example/octo/shop/pull/3", f"file://x{RUN}", f"http://[{RUN}"]
)
def test_any_other_address_is_refused(text):
    with pytest.raises(BadInput, match="not the address of a CI run"):
        parse_link(text)


@pytest.mark.parametrize(
    ("url", "environ", "kind", "api", "gets_token"),
    [
        (f"https://code.example{RUN}", {"GITHUB_TOKEN": "t"}, "github", "/api/v3", False),
        (
            f"https://code.example{RUN}",
            {"GITEA_URL": "code.example", "GITEA_TOKEN": "t", "GITHUB_REPOSITORY": "a/b"},
            "gitea",
            "/api/v1",
            True,
        ),
        ("http://code.example/octo/shop/-/jobs/9", {"GITLAB_TOKEN": "t"}, "gitlab", "/v4", False),
    ],
)
def test_a_link_finds_its_api_and_attracts_no_token(url, environ, kind, api, gets_token):
    address = address_of(parse_link(url), SweepSettings(), environ)
    assert (address.kind, address.repository) == (kind, "octo/shop")
    assert "//code.example/" in address.api_url and address.api_url.endswith(api)
    assert bool(find_token(address, environ | {"PATH": ""})) == gets_token
