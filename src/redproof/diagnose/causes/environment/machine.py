"""How this machine may differ from a green one, variables and the clock aside."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field, replace

from redproof.diagnose.causes.environment import hooks
from redproof.diagnose.causes.environment.describe import Dependence, error_of
from redproof.diagnose.causes.environment.variables import Setting, changed
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources
from redproof.loop.load import usable_cores
from redproof.loop.world import World
from redproof.text import count

USUAL_UMASK = 0o022
OTHER_UMASKS = (0o002, 0o077)
OTHER_CORES = (1, 4, 16)
WITHOUT_ROOT = "without root's privileges"
_MODES = re.compile(r"(?i)st_mode|S_IMODE|\.mode\b|Perm\(\)|permissions\(|\bstat -|\bls -l")
_PERMISSIONS = re.compile(
    r"(?i)chmod|set_?permissions|permission ?(error|denied)|EACCES|EPERM|gete?uid|os\.access"
    r"|\bid -u|whoami|\bas root\b|superuser"
)
_CORES = re.compile(
    r"cpu_count|\bcpus\b|NumCPU|GOMAXPROCS|\bnproc\b|sched_getaffinity"
    r"|available_?[pP]arallelism|availableProcessors"
)
# Neither changes who owns a file, so the checkout and the tools stay within reach.
_DROP_ROOT = (
    "unshare --user --map-user=65534 --map-group=65534",
    "setpriv --inh-caps=-all --bounding-set=-dac_override,-dac_read_search,-fowner",
)


@dataclass(frozen=True)
class Condition:
    """One way to start the loop otherwise."""

    dependence: Dependence = field(compare=False)
    wrapper: str = ""
    settings: tuple[Setting, ...] = ()

    def applied(self, world: World) -> World:
        for setting in self.settings:
            world = (hooks.hooked if setting.name == hooks.CORES else changed)(world, setting)
        return replace(world, wrappers=(*world.wrappers, *filter(None, [self.wrapper])))


def usual_umask(inquiry: Inquiry, sources: Sources) -> list[Condition]:
    return _umasks(inquiry, sources, (USUAL_UMASK,))


def other_umasks(inquiry: Inquiry, sources: Sources) -> list[Condition]:
    return _umasks(inquiry, sources, OTHER_UMASKS if sources.matching(_MODES) else ())


def _umasks(inquiry: Inquiry, sources: Sources, masks: tuple[int, ...]) -> list[Condition]:
    if re.search(r"\bumask\b", inquiry.red.command):
        return []  # it would override ours
    # A shell is asked, since Python can only read the mask by changing it under other threads.
    ours = int(subprocess.run(["sh", "-c", "umask"], capture_output=True, check=True).stdout, 8)
    advice = "Set the mode of each file explicitly, or have the test set its own umask."
    red, lines = f"with umask {ours:03o}", sources.matching(_MODES)
    return [
        Condition(
            Dependence("umask", "the umask", red, f"with umask {mask:03o}", advice, lines),
            f"umask {mask:03o};",
        )
        for mask in masks
        if mask != ours
    ]


def root_may_matter(inquiry: Inquiry, sources: Sources) -> bool:
    """Root may read and write any file, so no test of a refusal can pass for it."""
    return os.geteuid() == 0 and bool(
        _PERMISSIONS.search(error_of(inquiry)) or sources.matching(_PERMISSIONS)
    )


def ordinary_user(inquiry: Inquiry, sources: Sources) -> list[Condition]:
    wrappers = _DROP_ROOT if root_may_matter(inquiry, sources) else ()
    wrapper = next(filter(_works, wrappers), None)
    dependence = Dependence(
        "user",
        "the user who runs it",
        "as root",
        WITHOUT_ROOT,
        "Run the tests as an ordinary user, or skip this one for root.",
        sources.matching(_PERMISSIONS),
    )
    return [Condition(dependence, wrapper)] if wrapper else []


def other_cores(sources: Sources) -> list[Condition]:
    """Python and Node are told of any number. Other programs can only be given fewer."""
    lines, ours = sources.matching(_CORES), usable_cores()
    found = []
    for number in OTHER_CORES if lines else ():
        wrapper, settings = "", [Setting("OMP_NUM_THREADS", str(number))]  # `nproc` answers that
        if hooks.reaches(sources):
            settings.append(Setting(hooks.CORES, str(number)))
        elif number < len(ours) and shutil.which("taskset"):
            wrapper = f"taskset -c {','.join(map(str, ours[:number]))}"
        elif not any("nproc" in line.text for line in lines):
            continue
        dependence = Dependence(
            "cores",
            "the number of cores",
            f"with this machine's {len(ours)}",
            f"with {count(number, 'core')}",
            "Make the code hold for any number of cores, or have the test fix the number.",
            lines,
        )
        found += [Condition(dependence, wrapper, tuple(settings))] * (number != len(ours))
    return found


def _works(wrapper: str) -> bool:
    words = [*shlex.split(wrapper), "true"]
    found = shutil.which(words[0])
    return bool(found) and subprocess.run(words, capture_output=True).returncode == 0
