"""A cause is seen, taught, repaired when it returns, told from another, and halted at last."""

import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from redproof.cli.demo import project
from redproof.cli.demo.stage import Stage
from redproof.errors import BadInput, Exit
from redproof.model.incident import Incident
from redproof.report.terminal import MAX_WIDTH

AUTHOR = "You"


def tell(folder: Path | None) -> None:
    console = Console(highlight=False)
    console.width = min(console.width, MAX_WIDTH)
    stage, python = Stage(_empty(folder), console), _python()
    heal = ("heal", "--", python, "-m", "unittest")
    _set_up(stage, python)
    _teach(stage, _first_sight(stage, heal))
    _return(stage, heal)
    _look_alike(stage, heal)
    _breaker(stage, heal)
    stage.scene("The end", f"The repository is in {stage.root}. There, try `redproof memory list`.")
    stage.say(
        "In a project of your own, give it the command that fails: `redproof heal -- pytest`."
    )


def _set_up(stage: Stage, python: str) -> None:
    command = json.dumps(shlex.quote(python), ensure_ascii=False)[1:-1]
    files = {
        "cart.py": project.CART,
        "test_cart.py": project.TESTS,
        "review.py": project.REVIEWER,
        "redproof.toml": project.SETTINGS.format(python=command),
        ".gitignore": "__pycache__/\n",
    }
    for name, text in files.items():
        (stage.root / name).write_text(text, encoding="utf-8")
    stage.git("init", "--quiet", "--initial-branch=main")
    stage.git("config", "user.name", AUTHOR)
    stage.git("config", "user.email", "you@example.invalid")
    stage.commit("Add the cart")


def _first_sight(stage: Stage, heal: tuple[str, ...]) -> Incident:
    stage.scene(
        "1. A new cause stops",
        "A small shop has a cart and two tests. A tidy-up turns one red. redproof has never seen "
        "this cause, so it proves it and stops. Every command below really runs.",
    )
    stage.commit("Tidy the shipping rule", project.OFF_BY_ONE)
    (stage.root / "README.md").write_text("# Shop\n")
    stage.commit("Add a README")
    return stage.in_full(*heal, expect=Exit.STOP)


def _teach(stage: Stage, incident: Incident) -> None:
    stage.scene(
        "2. A person fixes it, and teaches redproof",
        "The fix is reviewed, here by a short script, and verified on the state that failed.",
    )
    stage.git("apply", incident.diff or "", shown=True)
    stage.git("commit", "--all", "--message", "Ship free from exactly $50", shown=True)
    stage.in_brief(
        *("learn", incident.id, "--fix", "HEAD", "--by", AUTHOR),
        expect=Exit.DONE,
        fields=("reviewer_verdict", "verified", "immunisation", "outcome"),
    )


def _return(stage: Stage, heal: tuple[str, ...]) -> None:
    stage.scene(
        "3. The same cause comes back, and is repaired",
        "The lines have moved, and another commit makes the same mistake. The cause is known and "
        "its blast radius is low, so the fix goes on a side branch. Merging it is up to you.",
    )
    stage.commit("Count the items", project.NEW_FUNCTION)
    stage.commit("Simplify the shipping rule", project.OFF_BY_ONE)
    repaired = stage.in_full(*heal, expect=Exit.DONE)
    stage.git("merge", "--no-edit", repaired.branch or "", shown=True)


def _look_alike(stage: Stage, heal: tuple[str, ...]) -> None:
    stage.scene(
        "4. The same symptom from another cause still stops",
        "The same test fails with the same error, but now because the threshold was raised. That "
        "may well be meant, and redproof leaves it to a person.",
    )
    stage.commit("Raise the free shipping threshold", project.RAISED_THRESHOLD)
    fields = ("symptom", "cause", "classification", "outcome")
    stage.in_brief(*heal, expect=Exit.STOP, fields=fields)
    stage.commit("Restore the threshold", project.RAISED_THRESHOLD[::-1])


def _breaker(stage: Stage, heal: tuple[str, ...]) -> None:
    stage.scene(
        "5. Three repairs in a day trip the breaker",
        "The first mistake returns twice more, and is repaired and merged each time. When it "
        "returns yet again, something larger is wrong: redproof halts until a person resets it.",
    )
    for _ in range(2):
        stage.commit("Simplify the shipping rule again", project.OFF_BY_ONE)
        repaired = stage.in_brief(*heal, expect=Exit.DONE, fields=("outcome", "branch"))
        stage.git("merge", "--no-edit", repaired["branch"])
    stage.commit("Simplify the shipping rule once more", project.OFF_BY_ONE)
    stage.in_full(*heal, expect=Exit.BREAKER)


def _empty(folder: Path | None) -> Path:
    if folder is None:
        return Path(tempfile.mkdtemp(prefix="redproof-demo-")).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is not an empty folder.", "Name a new one, or leave it out.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def _python() -> str:
    """By its short name, if that is the Python that runs us."""
    ours = Path(sys.executable).resolve()
    found = ((name, shutil.which(name)) for name in ("python", "python3"))
    return next((n for n, path in found if path and Path(path).resolve() == ours), sys.executable)
