"""The failure-class library: one committed JSON file for each class, named after its id."""

import json
import re
import unicodedata
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from redproof.agents import class_file
from redproof.agents.places import CLASSES, cache_folder, checksum, project_root
from redproof.agents.shape.signature import Signature
from redproof.agents.table import Table, class_files, load_table
from redproof.errors import BadInput
from redproof.memory.files import lock, write_atomically
from redproof.redact import redact_fields


class Example(msgspec.Struct, frozen=True, kw_only=True):
    path: str = ""
    language: str
    before: list[str]
    after: list[str]

    @property
    def signature(self) -> Signature:
        return class_file.example_signature(self.language, self.before, self.after)


class Enforcement(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: Literal["ast-grep", "test"]
    grammar: str = ""  # ast-grep's name for the language that the rule was shown to work in
    config: dict[str, Any] = {}
    command: str = ""
    folder: str = ""  # where the command runs, from the top of the repository


class FailureClass(msgspec.Struct, frozen=True, kw_only=True):
    version: int = class_file.FORMAT_VERSION
    id: str = ""
    name: str = ""
    rule: str
    created: str = ""
    incidents: list[str] = []
    merged: list[str] = []  # the ids of the classes that became part of this one
    enforcement: list[Enforcement] = []
    examples: list[Example]
    diff: list[str] = []  # the first fix, on which enforcement is tried

    @property
    def names(self) -> list[str]:
        return [self.id, *self.merged]

    def made_after(self, moment: float) -> bool:
        try:
            return datetime.fromisoformat(self.created).timestamp() > moment
        except ValueError:
            return False


def id_for(name: str) -> str:
    """Lower case and plain, so that it names the same one file on every system."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall(r"[a-z0-9_]+", plain))
    if slug and len(slug) <= 64 and not re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", slug):
        return slug
    return f"{slug[:55].rstrip('-') or 'class'}-{checksum(name):08x}"


@dataclass(frozen=True)
class Library:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Library":
        return cls(Path(project_root(str(folder))))

    def ids(self) -> list[str]:
        return sorted(class_files(str(self.root)))

    def path(self, class_id: str) -> Path:
        return self.root / CLASSES / f"{class_id}.json"

    def every(self) -> list[FailureClass]:
        return [self.read(class_id) for class_id in self.ids()]

    def table(self) -> Table:
        return load_table(str(self.root))

    def find(self, name: str) -> FailureClass:
        """By id or name, also of a class that was merged into another."""
        ids = self.ids()
        if known := next((each for each in (name, id_for(name)) if each in ids), None):
            return self.read(known)
        if heir := next((found for found in self.every() if id_for(name) in found.merged), None):
            return heir
        raise BadInput(f"There is no class {name!r}.", "See `redproof classes list`.")

    def read(self, class_id: str) -> FailureClass:
        try:
            found = msgspec.convert(class_file.read_class(str(self.path(class_id))), FailureClass)
            if not all(example.signature for example in found.examples):
                raise ValueError("has an example that changes no code")
        except OSError as error:
            problem = f"cannot be read: {error.strerror}"
        except msgspec.ValidationError as error:
            problem = f"has a wrong field: {error}"
        except ValueError as error:
            problem = str(error)
        else:
            return msgspec.structs.replace(found, id=class_id, name=found.name or class_id)
        raise BadInput(f"{CLASSES}/{class_id}.json {problem}.", "Correct the file, or delete it.")

    def readable(self, class_id: str) -> FailureClass | None:
        try:
            return self.read(class_id)
        except BadInput:
            return None

    def save(self, found: FailureClass) -> FailureClass:
        """Store the class, redacted, with any fields that others added to its file."""
        path = self.path(found.id)
        record = class_file.read_class(str(path)) if path.exists() else {}
        record |= redact_fields(msgspec.to_builtins(found)) | {"id": found.id}
        data = f"{json.dumps(record, indent=2)}\n".encode()
        if len(data) > class_file.MAX_BYTES or len(found.examples) > class_file.MAX_EXAMPLES:
            raise BadInput(
                f"The class {found.id} would have more than {class_file.MAX_EXAMPLES} examples, "
                "or be larger than 1 MiB.",
                "Give a smaller diff, or split the class.",
            )
        write_atomically(path, data)
        return self.read(found.id)

    def lock(self) -> AbstractContextManager[None]:
        """Held from reading a class to saving it, so that two commands lose nothing."""
        return lock(Path(cache_folder(str(self.root)), "library.lock"), 60, "the class library")
