"""Try a culprit on the interpreter or compiler of its own day before it is blamed."""

from redproof.diagnose.causes.base import Ruling, ruled_out
from redproof.diagnose.causes.code.timeline import Revision
from redproof.diagnose.causes.toolchain.grounds import stand_in
from redproof.diagnose.causes.toolchain.suspicion import suspicions, using
from redproof.diagnose.inquiry import Inquiry
from redproof.loop.world import World


def passed_on_its_toolchain(inquiry: Inquiry, culprit: Revision, world: World) -> Ruling | None:
    if culprit.uncommitted or inquiry.rate:
        return None
    for each in suspicions(inquiry, culprit.tree, culprit.day):
        if not (each.mismatch and each.mismatch.is_firm):
            continue
        tool, wanted = each.tool, each.mismatch.versions[0]
        installs = inquiry.experiments.workspace.installs.every(tool)
        then = stand_in(tool, wanted, each.running.version, installs)
        if then is None and each.sign:
            reason = f"it turns red at {culprit.name}, which may have passed then: {each.says}"
            return Ruling("inconclusive", reason, each.advice(wanted))
        if then is None or "red" in inquiry.verdicts(using(inquiry.red, tool, then)):
            continue
        old, name = using(world, tool, then), tool.named(then.version)
        if inquiry.probe(old, f"commit {culprit.name} on {name}") == "green":
            inquiry.green_tool = tool.name, then.program
            reason = f"{culprit.name}, where it turns red today, passes on {name}"
            return ruled_out(f"Commit {culprit.name} broke it", reason, (old, "green"))
    return None
