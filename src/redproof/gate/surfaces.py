"""The kinds of file, and of code, whose change can set off more than its callers."""

import re
from dataclasses import dataclass

from redproof.ecosystems.table import gathered


@dataclass(frozen=True)
class Surface:
    name: str  # completes "It changes ..."
    trigger: str  # completes "It could trigger ..."
    path: re.Pattern[str] | None = None
    code: re.Pattern[str] | None = None  # looked for in the definitions that changed


def _path(*, folders: str = "(?!)", names: str = "(?!)") -> re.Pattern[str]:
    return re.compile(rf"(^|/)(({folders})/|({names})$)", re.IGNORECASE)


_BUILD_FILES = r"pnpm-[^/]*\.yaml|[^/]*\.lockb?|build\.rs|(module|package)-info\.java"
PIPELINE = Surface(
    "a CI, deploy or scheduled workflow",
    "pipeline runs, deployments and scheduled jobs",
    _path(
        folders=r"\.github|\.gitea|\.forgejo|\.gitlab|\.circleci|\.buildkite|\.?ci|\.husky|\.githooks"
        r"|deploy(ments?)?|k8s|kubernetes|helm|terraform|ansible|infra(structure)?|cron(\.d|jobs)?|dags",
        names=r"\.(gitlab-ci|travis|drone|woodpecker)\.ya?ml|(azure|bitbucket)-pipelines\.ya?ml"
        r"|(Jenkins|Proc|Docker|Container)file[^/]*|(docker-)?compose[^/]*\.ya?ml|crontab|fabfile\.py"
        r"|[^/]*\.(tf|tfvars|cron|timer|service|dockerfile)|(deploy|release|publish|cron)([_.-][^/]*)?"
        r"|(serverless|cloudbuild|app)\.ya?ml|(vercel|netlify|fly|wrangler)\.(json|toml)",
    ),
    re.compile(r"\bcrontab\(|@Scheduled\b|\bcron\.schedule\(|\bschedule\.every\(|\bCronJob\("),
)
SURFACES = (
    PIPELINE,
    Surface(
        "a schema or migration",
        "a migration, and changes to stored data that `git revert` does not undo",
        _path(
            folders=r"migrations?|migrate|alembic|flyway|liquibase|prisma|schemas?",
            names=r"[^/]*\.(sql|ddl|prisma|proto|graphql|gql|avsc|xsd|thrift)"
            r"|([^/]*[._-])?(schemas?|migrations?|migrate)([._-][^/]*)?\.\w+|(openapi|swagger)\.\w+",
        ),
        re.compile(
            r"(?i:\b(create|alter|drop|truncate)\s+(unique\s+)?(table|index|schema|database)\b)"
            r"|\bmodels\.(\w+Field|ForeignKey)\(|\b(Column|mapped_column)\(|__tablename__"
            r"|@(Entity|Table)\b|gorm:\"|\b(create|drop|alter)_?[Tt]able\(|\b(create|drop)_all\("
        ),
    ),
    Surface(
        "permissions",
        "a change in who may do what",
        _path(
            folders=r"permissions?|rbac|iam|acls?|authz|authori[sz]ation",
            names=r"CODEOWNERS|sudoers|[^/]*\.rego|(permissions?|rbac|iam|acls?|authz?|authori[sz]ation)\.\w+",
        ),
        re.compile(
            r"\b(GRANT|REVOKE)\s+\w+|(?i:\b(grant|revoke)\s+(all|select|insert|update|delete)\b"
            r"|\b[lf]?ch(mod|own)(sync)?\b|\bset_?(e?[ug]id|(posixfile)?permissions)\b"
            r"|\b(has|check|require)s?_?(perm|permission|role)s?\b|\bis_?(admin|superuser|authori[sz]ed)\b"
            r"|\bpermission_(required|classes)\b)"
        ),
    ),
    Surface(
        "a dependency manifest",
        "new installs, rebuilds and the invalidation of dependency caches",
        _path(
            folders=r"requirements|vendor",
            names="|".join([*gathered("manifests"), *gathered("locks"), _BUILD_FILES]),
        ),
    ),
    Surface(
        "configuration",
        "different behaviour wherever that configuration is read",
        _path(
            folders=r"configs?|conf|settings",
            names=r"[^/]*\.(toml|ya?ml|ini|cfg|conf|properties|env)|\.env[^/]*|\.[^/]*rc(\.\w+)?"
            r"|([^/]*[._-])?(config|configuration|settings|conf)(\.[^/]+)|[jt]sconfig[^/]*\.json"
            r"|(conftest|noxfile|sitecustomize|[aw]sgi)\.py|Makefile|\.git(attributes|modules|ignore)",
        ),
    ),
)
ENVIRONMENT = re.compile(
    r"\b(os\.environ|([Gg]et|[Ss]et|put|Lookup)[Ee]nv\b|process\.env\b|meta\.env\b|env::(set_)?var)"
)
