"""What a statement of a job's script does, which decides whether a replay may run it. Pure."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum

from redproof.ecosystems.table import gathered, runners
from redproof.shell import TooDeep, commands
from redproof.shell.launchers import launched


class Role(IntEnum):
    """A statement has the highest of its commands'."""

    IDLE = 0  # it only prints
    SHAPE = 1  # it sets a variable, an option or the folder
    CHECK = 2
    INSTALL = 3  # of the project's packages
    WORK = 4  # a build, a generator, or anything unknown
    SERVICE = 5  # it drives containers, which outlive the run
    MACHINE = 6  # it changes the machine
    SHIP = 7  # it deploys, publishes or tells the world


def _starts(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?:{'|'.join(patterns)})(?: |$)")


_SHIPS = _starts(
    [
        r"git (\S+ )*?push|(docker|podman|buildah|helm) (\S+ )*?(--)?(push|login)",
        "kubectl|helm (upgrade|install|uninstall)",
        r"(terraform|tofu|pulumi) (\S+ )?(apply|up|destroy)",
        "aws|gcloud|gsutil|az|fly|flyctl|heroku|vercel|netlify|wrangler|firebase|serverless",
        r"ansible(-playbook)?|ssh|scp|sftp|rsync .*\w:\S*|gh|glab|sendmail|codecov\S*|coveralls",
        r"curl(?!.*[ /](localhost|127\.0\.0\.1)[:/ ])"
        r" (\S+ )*?(-[a-zA-Z]*[dFT]|--(data|form|json|upload)\S*|(-X|--request) ?(?!GET)\w+)",
        r"wget .*--post\S*",
        *gathered("publishes"),
    ]
)
_MACHINE = _starts(
    [
        "sudo|su|apt|apt-get|aptitude|add-apt-repository|dpkg|apk|yum|dnf|zypper|pacman|brew|snap",
        "choco|winget|systemctl|service|sysctl|mount|swapoff|useradd|adduser|pkill|killall",
        r"update-[a-z-]+|locale-gen|ldconfig|ssh-add|gpg .*--import|git config .*--(global|system)",
        r"(docker|podman) (\w+ )?(prune|rmi?|kill|stop)|(make|ninja) (\S+ )*?install",
        "cmake --install",
        *gathered("global_installs"),
        *gathered("tool_installs"),
    ]
)
_SERVICE = _starts(["docker|docker-compose|podman|kind|minikube"])
_INSTALL = _starts(gathered("installs"))
_CHECK = _starts([rf"(?!.* --(fix|write)\b)({'|'.join(gathered('checks'))}|shellcheck)"])
_SHAPE = _starts([r"cd|pushd|popd|export|unset|set|shopt|umask|ulimit|(source|\.) \S*/activate"])
_IDLE = _starts(
    [
        r"echo|printf|true|:|pwd|date|ls|cat|which|command -v|type|env$|printenv|uname",
        "df|du|free|nproc",
        r"whoami|id|sleep|grep|head|tail|sort|curl|\[\[?|test|\S+ (--version|-V|-v|version)$",
        r"git (status|log|show|rev-parse)|\S+ (list|freeze|env|info)$",
    ]
)
_RUNS_TASKS = re.compile(r"(npm|pnpm|yarn|bun|make|just|rake) (run )?(?P<task>[\w:-]+)")
_CHECKING_TASK = re.compile(r"(test|lint|typecheck|check)s?\b(?!.*fix)")
_BUILDS_OR_TESTS = re.compile(
    r"((ba)?sh (\S*/)?|(make|just|rake|cargo|go|cmake|dotnet) (-\S* )*)?"
    r"[^\s/]*(build|compile|generat|test|check|lint|tsc|tox|nox)"
)
_SHIPPING_WORD = re.compile(
    r"(?<![a-z])(deploy|publish|release|upload|notify|push|ship|promote|rollout)(?![a-z])"
)
_SHIPPING_NAME = re.compile(
    r"\b(deploy|publish|roll ?out)|^\W*(upload|notify|release|push|ship|promote)\b", re.IGNORECASE
)
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}"}
_WRITERS = {"rm", "cp", "mv", "ln", "tee", "chmod", "chown", "install", "sed", "tar", "unzip"}
_OUTSIDE = r"(?:~|\$\{?HOME\b|/(?:usr|etc|opt|var(?!/tmp|/folders)|root|home|bin|lib|\*|$))"
_OURS = re.compile(r"\$\{?(GITHUB_WORKSPACE|RUNNER_TEMP|CI_PROJECT_DIR|PWD)\b")
_WRITES_OUTSIDE = re.compile(rf">\s*[\"']?{_OUTSIDE}")
_FETCHED_SCRIPT = re.compile(r"\b(curl|wget)\b.*\|\s*(ba|z)?sh\b|sh (-c \"?\$|<)\((curl|wget)\b")
_TO_THE_RUNNER = re.compile(r">>?\s*[\"']?\$\{?GITHUB_(ENV|PATH|OUTPUT|STEP_SUMMARY)\b")
_WRITES = re.compile(r">\s*(?![&>\s]|/dev/null)|\bcurl\b.* (-[a-zA-Z]*[oO]|--output)\b")


def role_of(statement: str) -> Role:
    try:
        every = commands(statement)
    except TooDeep:
        return Role.SHIP  # it cannot be checked
    roles = [_role([word for word in words if word not in _KEYWORDS]) for words in every]
    if _WRITES_OUTSIDE.search(statement) or _FETCHED_SCRIPT.search(statement):
        roles.append(Role.MACHINE)
    if re.match(r"sleep \d", statement):  # for a server, perhaps
        roles.append(Role.WORK)
    if _TO_THE_RUNNER.search(statement):
        roles.append(Role.SHAPE)
    if _WRITES.search(_TO_THE_RUNNER.sub("", statement)):
        roles.append(Role.WORK)
    return max(roles, default=Role.IDLE)


def builds_or_tests(statement: str) -> bool:
    """By its program's or its task's name. Even in a job that deploys, those do not."""
    called = (launched(words) for words in commands(statement) if _role(words) >= Role.WORK)
    lines = [" ".join([words[0].rpartition("/")[2], *words[1:]]) for words in called if words]
    return bool(lines) and all(map(_BUILDS_OR_TESTS.match, lines))


def sounds_like_shipping(name: str) -> bool:
    """Of a step or a job."""
    return bool(_SHIPPING_NAME.search(name))


def _role(words: Sequence[str]) -> Role:
    if not words:
        return Role.IDLE
    if all(re.match(r"\w+=", word) for word in words):
        return Role.SHAPE
    direct = words[next(at for at, word in enumerate(words) if not re.match(r"\w+=", word)) :]
    forms = [each for each in (direct, launched(words)) if each]
    lines = [" ".join([each[0].rpartition("/")[2], *each[1:]]) for each in forms]

    def matches(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.match, lines))

    if matches(_SHIPS):
        return Role.SHIP
    if matches(_MACHINE) or _writes_outside(direct):
        return Role.MACHINE
    for pattern, role in ((_INSTALL, Role.INSTALL), (_SHAPE, Role.SHAPE), (_CHECK, Role.CHECK)):
        if matches(pattern):
            return role
    # The project's own `scripts/test` is not the shell's `test`.
    if _IDLE.match(lines[0] if direct[0].startswith("/") else " ".join(direct)):
        return Role.IDLE
    if any(runner.find(words) is not None for runner in runners()):
        return Role.CHECK
    if any(map(_names_shipping, [word for word in direct if not word.startswith("-")][:4])):
        return Role.SHIP
    if (task := _RUNS_TASKS.match(lines[0])) and _CHECKING_TASK.match(task["task"]):
        return Role.CHECK
    return Role.SERVICE if matches(_SERVICE) else Role.WORK


def _names_shipping(word: str) -> bool:
    """A script or a task, as `./deploy.sh`; not a test, a build's folder or `Release`."""
    name = word.rpartition("/")[2]
    return bool(_SHIPPING_WORD.search(name)) and not re.search(r"test|build|check|\s", name)


def _writes_outside(words: Sequence[str]) -> bool:
    """A variable that only the runner sets is empty here, and `rm -rf $DIR/*` is then fatal."""
    if words[0] not in _WRITERS:
        return False
    targets = words[-1:] if words[0] in ("cp", "ln") else words[1:]
    unknown = words[0] == "rm" and any(w[:1] == "$" and not _OURS.match(w) for w in targets)
    return unknown or any(re.match(_OUTSIDE, word) for word in targets)
