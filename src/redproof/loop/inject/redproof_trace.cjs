// For Node, what redproof_trace.py is for Python: which of the checkout's lines ran, by V8's own
// block coverage. Loaded by NODE_OPTIONS. Only a hint, so every failure here is swallowed.
"use strict";
const { readFileSync, realpathSync, writeFileSync } = require("fs");
const { fileURLToPath } = require("url");

const { REDPROOF_RUN, REDPROOF_CHECKOUT, NODE_V8_COVERAGE } = process.env;
const [NEVER, IMPORTED, RUN] = [0, 1, 2];

// What became of each character. V8 lists outer ranges before those inside them.
function marksOf(source, functions) {
  const marks = new Uint8Array(source.length);
  functions.forEach(({ ranges }, order) => {
    for (const { startOffset, endOffset, count } of ranges) {
      marks.fill(count ? (order ? RUN : IMPORTED) : NEVER, startOffset, endOffset);
    }
  });
  return marks;
}

function linesOf(source, marks) {
  const lines = { [NEVER]: [], [IMPORTED]: [], [RUN]: [] };
  let offset = 0;
  source.split("\n").forEach((line, index) => {
    const start = line.search(/[^\s}]/);
    if (start >= 0) lines[marks[offset + start]].push(index + 1);
    offset += line.length + 1;
  });
  return { imported: lines[IMPORTED], run: lines[RUN] };
}

function save(scripts) {
  const root = realpathSync(REDPROOF_CHECKOUT) + "/";
  const record = [];
  for (const { url, functions } of scripts) {
    const file = url.startsWith("file://") ? fileURLToPath(url) : url;
    if (!file.startsWith(root) || file.includes("/node_modules/")) continue;
    const source = readFileSync(file, "utf8");
    // What Jest, Vitest or a loader has transformed no longer lines up with the file.
    const isAsOnDisk = Math.abs(functions[0].ranges[0].endOffset - source.length) <= 1;
    const lines = isAsOnDisk ? linesOf(source, marksOf(source, functions)) : null;
    record.push({ path: file.slice(root.length), lines });
  }
  writeFileSync(`${REDPROOF_RUN}/node-trace-${process.pid}.json`, JSON.stringify(record));
}

function quietly(work) {
  try {
    work();
  } catch {
    // Only a hint is lost.
  }
}

// Reading coverage resets it, which would spoil the user's own.
if (REDPROOF_RUN && !NODE_V8_COVERAGE && require("worker_threads").isMainThread) {
  quietly(() => {
    const session = new (require("inspector").Session)();
    session.connect();
    session.post("Profiler.enable");
    session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
    process.on("exit", () =>
      quietly(() => {
        session.post("Profiler.takePreciseCoverage", (_, got) => quietly(() => save(got.result)));
        session.disconnect();
      }),
    );
  });
}
