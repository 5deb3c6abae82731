import pytest

from redproof.gate.surfaces import ENVIRONMENT, SURFACES

PATHS = {
    "a CI, deploy or scheduled workflow": """
        .github/a.py .githooks/a.py deploy/a.py x/Dags/a.py .gitlab-ci.yml bitbucket-pipelines.yml
        Jenkinsfile fabfile.py main.tf x/release_notes.py serverless.yml netlify.toml""",
    "a schema or migration": """
        migrations/a.py schemas/a.py a.sql a.thrift user_schema.py swagger.json""",
    "permissions": "permissions/a.py authorisation/a.py CODEOWNERS a.rego x/auth.py",
    "a dependency manifest": """
        requirements/a.txt vendor/a.go pyproject.toml Pipfile package.json Cargo.toml build.rs
        module-info.java""",
    "configuration": """
        config/a.py settings/a.py a.toml .eslintrc.js app_settings.py tsconfig.json conftest.py
        .gitignore""",
    None: "price.py redeploy/a.py src/author.py a.sql.py deployer.py",
}
CODE = {
    "a CI, deploy or scheduled workflow": ["crontab(hour=1)", "@Scheduled", "new CronJob(spec)"],
    "a schema or migration": [
        "drop Table t",
        "models.CharField()",
        "__tablename__ = 't'",
        "@Entity",
        "Base.create_all()",
    ],
    "permissions": [
        "GRANT usage",
        "revoke delete on t",
        "os.chmod(p)",
        "user.isAdmin",
        "@permission_required",
    ],
    None: ["grant = 1", "table.create()", "column(a)"],
}


@pytest.mark.parametrize("name", PATHS)
def test_a_path_belongs_to_the_first_surface_that_names_it(name):
    for path in PATHS[name].split():
        assert next((s.name for s in SURFACES if s.path.search(path)), None) == name, path


@pytest.mark.parametrize("name", CODE)
def test_code_shows_a_surface_in_any_file(name):
    for code in CODE[name]:
        found = [s.name for s in SURFACES if s.code and s.code.search(code)]
        assert found == ([name] if name else []), code


def test_environment_variables_are_seen_in_every_language():
    for code in ("os.environ['A']", "os.Getenv(a)", "process.env.A", "env::var(a)"):
        assert ENVIRONMENT.search(code)
    assert not ENVIRONMENT.search("environment.name")


def test_every_surface_says_what_it_could_trigger():
    assert all(surface.trigger for surface in SURFACES)
