"""Keep the whole run's reports, which a rerun of a few tests would write over."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from redproof.ecosystems.site import Site
from redproof.git.command import Git

_REPORT = re.compile(r"(?i)cov|junit|report|result|jacoco|\.(xml|html|json|trx|tap|out|log)$")
_PATH = re.compile(r"""[^\s=:,<>'"]+""")


@contextmanager
def keeping_reports(site: Site, lines: str) -> Iterator[None]:
    """Of the files that the run wrote: those that are named like reports, or in `lines`."""
    here = site.root / site.subfolder
    mentioned = (here / path for path in _PATH.findall(os.path.expandvars(lines)))
    written = {f for f in (*_named_like_reports(site), *mentioned) if site.is_fresh(f)}
    copies = {
        file: Path(shutil.copy2(file, site.folder / f"report-{number}"))
        for number, file in enumerate(filter(Path.is_file, written))
    }
    try:
        yield
    finally:
        for file, copy in copies.items():
            if not file.exists() or file.stat().st_mtime_ns != copy.stat().st_mtime_ns:
                file.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(copy, file)


def _named_like_reports(site: Site) -> Iterator[Path]:
    installed = ("--exclude=node_modules", "--exclude=site-packages")
    listed = Git(site.root).attempt("ls-files", "-z", "--others", *installed).stdout
    names = (*site.files, *os.fsdecode(listed).split("\0"))
    return (site.root / name for name in names if _REPORT.search(name))
