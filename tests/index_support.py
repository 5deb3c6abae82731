"""Package indexes on loopback, whose releases have dates."""

import contextlib
import io
import json
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from workspace_support import wheel


class _Handler(SimpleHTTPRequestHandler):
    def guess_type(self, path):
        is_page = str(path).endswith("index.json")
        return "application/vnd.pypi.simple.v1+json" if is_page else super().guess_type(path)

    def translate_path(self, path):
        return super().translate_path(f"{path}index.json" if path.endswith("/") else path)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def use_for_npm(monkeypatch, url, folder):
    settings = {"registry": url, "cache": folder / "npm", "store_dir": folder / "store"}
    settings |= {"audit": "false", "update_notifier": "false", "noproxy": "127.0.0.1"}
    for name, value in settings.items():
        monkeypatch.delenv(f"NPM_CONFIG_{name.upper()}", raising=False)
        monkeypatch.setenv(f"npm_config_{name}", str(value))


def archive(path, top, files):
    with tarfile.open(path, "w:gz") as packed:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(text)
            packed.addfile(member, io.BytesIO(text.encode()))


def publish(folder, url, name, version, files, day=None, **fields):
    """An npm package. It becomes the latest release."""
    manifest = {"name": name, "version": version, **fields}
    tarball = f"{name}-{version}.tgz"
    archive(folder / tarball, "package", {"package.json": json.dumps(manifest), **files})
    listing = folder / name
    page = json.loads(listing.read_text()) if listing.exists() else {"name": name, "versions": {}}
    page["versions"][version] = {**manifest, "dist": {"tarball": f"{url}/{tarball}"}}
    if day:
        page.setdefault("time", {})[version] = f"{day}T00:00:00.000Z"
    listing.write_text(json.dumps(page | {"dist-tags": {"latest": version}}))


def upload(folder, name, version, source, day, requires=()):
    """A Python package of one module."""
    file = wheel(folder / name, name, version, {f"{name}.py": source}, requires)
    listing = folder / name / "index.json"
    files = json.loads(listing.read_text())["files"] if listing.exists() else []
    files.append(
        {"filename": file.name, "url": file.name, "hashes": {}, "upload-time": f"{day}T00:00:00Z"}
    )
    listing.write_text(json.dumps({"meta": {"api-version": "1.0"}, "name": name, "files": files}))
    return file
