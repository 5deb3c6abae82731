from support import Repo, redproof


def test_the_demo_goes_round_the_whole_circle(tmp_path):
    done = redproof("demo", "my shop", cwd=tmp_path)
    assert done.code == 0, done.err
    records = Repo(tmp_path / "my shop").redproof("memory", "list", "--json").json_lines
    assert [(record["outcome"], record["fixed_by"]) for record in records] == [
        ("stopped-at-gate", None),
        ("fixed", "person:You"),
        ("fixed", "chain"),
        ("stopped-at-gate", None),
        ("fixed", "chain"),
        ("fixed", "chain"),
        ("breaker-tripped", None),
    ]
    assert records[0]["symptom"] == records[3]["symptom"]


def test_the_demo_refuses_a_folder_that_is_in_use(tmp_path):
    (tmp_path / "cart.py").write_text("mine")
    assert redproof("demo", ".", cwd=tmp_path).code == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
