"""`redproof serve` as a real process, on a free port of loopback."""

import contextlib
import json
import os
import queue
import re
import subprocess
import sys
import threading

SECRET = "of-the-" + "webhook"


class Served:
    def __init__(self, process):
        self.process, self._lines = process, queue.Queue()
        banner = process.stderr.readline()
        assert "Dashboard" in banner, banner + process.stderr.read()
        self.url = re.search(r"http://127\.0\.0\.1:\d+", banner)[0]
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(None)

    def next_beat(self):
        line = self._lines.get(timeout=300)
        assert line, self.process.stderr.read()
        return json.loads(line)


@contextlib.contextmanager
def served(root, env, *options):
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "redproof", "serve", "--port", "0", "--json", *options],
        cwd=root,
        env={**os.environ, "REDPROOF_WEBHOOK_SECRET": SECRET, **env},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield Served(process)
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()
