// Record what Jest, Mocha and Vitest do, as ecosystems/events.py reads it. Loaded by NODE_OPTIONS.
"use strict";
const { openSync, writeSync } = require("fs");
const Module = require("module");
const { join, relative } = require("path");

const { REDPROOF_RUN, REDPROOF_RECORDING, REDPROOF_VITEST } = process.env;
const MAX_ERROR = 8000;
const COLOUR = /\x1b\[[\d;]*m/g;
const folder = process.cwd.bind(process);
let isTaken = !REDPROOF_RUN || REDPROOF_RECORDING === REDPROOF_RUN;

// A function that records an event; null inside another session, such as one that a test starts.
function openSession(runner) {
  if (isTaken) return null;
  isTaken = true;
  process.env.REDPROOF_RECORDING = REDPROOF_RUN;
  const moment = String(process.hrtime.bigint()).padStart(20, "0");
  const name = join(REDPROOF_RUN, `${runner}-${moment}-${process.pid}.events`);
  const { stringify } = JSON;
  const plain = (_, value) =>
    typeof value === "string"
      ? Buffer.from(value.replace(COLOUR, "").slice(0, MAX_ERROR)).toString()
      : (value ?? undefined);
  let file;
  return (event, fields) => {
    try {
      file = file ?? openSync(name, "a", 0o600);
      writeSync(file, `${stringify({ event, ...fields }, plain)}\n`);
    } catch {
      // A recording with no end counts as unfinished.
    }
  };
}

// Jest's scheduler adds each file's results to the total with this, whatever its reporters are.
function recordingJest(original) {
  const record = openSession("jest");
  if (!record) return original;
  let total;
  function addResult(all, ofFile) {
    original.addResult(all, ofFile);
    if (!total) record("session", { folder: folder() });
    total = all;
    const file = relative(folder(), ofFile.testFilePath);
    if (ofFile.testExecError) record("broken", { test: file });
    for (const test of ofFile.testResults) {
      record(["passed", "failed"].includes(test.status) ? test.status : "skipped", {
        file,
        groups: test.ancestorTitles,
        test: test.title,
        error: test.failureMessages[0],
      });
    }
  }
  process.on("exit", () => {
    if (!total) return;
    const ended = total.numPassedTestSuites + total.numPendingTestSuites;
    // With --bail it leaves early, but only after a failure.
    if (ended === total.numTotalTestSuites || total.numFailedTestSuites) {
      const stops_at_failure = ended + total.numFailedTestSuites < total.numTotalTestSuites;
      record("finished", { stops_at_failure });
    }
  });
  return { ...original, __esModule: true, addResult };
}

function recordMocha(Runner) {
  const EVENTS = { test: "started", pass: "passed", fail: "failed", pending: "skipped" };
  const { emit } = Runner.prototype;
  let outermost, record;
  Runner.prototype.emit = function (event, test, error) {
    if (event === "start" && !outermost) {
      [outermost, record] = [this, openSession("mocha")];
      record?.("session", { folder: folder() });
    } else if (this === outermost && record && event === "end") {
      record("finished", { planned: this.total, stops_at_failure: Boolean(this.suite.bail()) });
    } else if (this === outermost && record && EVENTS[event]) {
      const groups = test.titlePath();
      const fields = { test: groups.pop(), groups, source: test.file };
      if (event === "pending") record("started", fields);
      const isTest = event !== "fail" || test.type === "test";
      record(isTest ? EVENTS[event] : "broken", {
        ...fields,
        error: isTest && error ? `${error.name}: ${error.message}` : "",
      });
    }
    return emit.apply(this, arguments);
  };
}

// Vitest loads this file again, as a reporter. Before version 3 it calls none of these.
module.exports = class VitestReporter {
  onTestRunStart() {
    this.record = openSession("vitest");
    this.record?.("session", { folder: folder() });
  }

  onTestCaseReady(test) {
    this.record?.("started", named(test));
  }

  onTestCaseResult(test) {
    const { state, errors } = test.result();
    this.record?.(state, {
      ...named(test),
      error: state === "failed" && errors?.[0] ? `${errors[0].name}: ${errors[0].message}` : "",
    });
  }

  onTestRunEnd() {
    this.record?.("finished");
  }
};

function named(test) {
  const groups = [];
  for (let suite = test.parent; suite.type === "suite"; suite = suite.parent) {
    groups.unshift(suite.name);
  }
  return { file: relative(test.project.config.root, test.module.moduleId), groups, test: test.name };
}

if (!isTaken && !process.env.MOCHA_WORKER_ID) {
  const load = Module._load;
  let jest, mocha;
  Module._load = function (request, parent) {
    const loaded = load.apply(this, arguments);
    const from = parent?.filename || "";
    if (request === "@jest/test-result" && /@jest[\\/]core[\\/]/.test(from) && loaded.addResult) {
      return (jest = jest || recordingJest(loaded));
    }
    if (!mocha && /^\.\/runner(\.c?js)?$/.test(request) && /[\\/]mocha[\\/]lib[\\/]/.test(from)) {
      mocha = loaded.Runner || loaded;
      if (mocha.prototype?.emit) recordMocha(mocha);
    }
    return loaded;
  };
  if (REDPROOF_VITEST && /[\\/]vitest(\.mjs)?$/.test(process.argv[1] || "")) {
    // Naming any reporter turns the default one off.
    const own = process.argv.some((word) => word.startsWith("--reporter"));
    const end = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
    process.argv.splice(end, 0, ...(own ? [] : ["--reporter=default"]), `--reporter=${__filename}`);
  }
}
