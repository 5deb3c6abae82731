import json
import re

import pytest
import yaml

from redproof.agents.guard.decisions import PEOPLE_ONLY
from redproof.agents.install import shipped_skills
from redproof.memory.intake import parse_incidents
from redproof.model.incident import could_make_known
from redproof.model.moment import utc_now

SKILLS = {path.split("/")[-2]: text for path, text in shipped_skills().items()}
CHAIN = "breaker prove contain diagnose classify propose review verify cooldown immunise remember"


def test_there_is_a_skill_for_each_step():
    assert set(SKILLS) == {f"redproof-{step}" for step in CHAIN.split()}


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_is_short_and_leaves_decisions_to_people(name):
    _, head, body = SKILLS[name].split("---\n", 2)
    assert yaml.safe_load(head)["name"] == name
    assert "Use " in yaml.safe_load(head)["description"]
    assert len(body.split()) < 200
    assert set(re.findall(r"redproof-[a-z]+", body)) <= set(SKILLS)
    lines = re.findall(r"`redproof ([^`]+)`", body)
    assert lines
    for line in lines:
        assert not line.startswith(PEOPLE_ONLY) or "person" in body


def test_the_sample_record_is_one_that_an_agent_may_add():
    sample = re.search(r"```json\n(.*?)```", SKILLS["redproof-remember"], re.DOTALL)[1]
    [incident] = parse_incidents(sample.encode(), "the skill", utc_now())
    assert incident.cause == json.loads(sample)["cause"]
    assert not incident.extra
    assert not could_make_known(incident)
