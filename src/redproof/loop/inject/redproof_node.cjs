// For Node, what redproof_date.py, _seed.py and _cores.py are for Python. Loaded by NODE_OPTIONS.
"use strict";
const { appendFileSync, realpathSync } = require("fs");
const vm = require("vm");

const { REDPROOF_DATE, REDPROOF_SEED, REDPROOF_RUN, REDPROOF_CHECKOUT } = process.env;
// Taking a stack trace is slow, so a line that calls in a tight loop is only watched for a while.
const MAX_LOOKS = 20000;
const root = realpathSync(REDPROOF_CHECKOUT || ".") + "/";
const seen = new Set();
let looks = 0;

function note(kind) {
  if (++looks > MAX_LOOKS) return;
  // Under the message come this function and our stand-in, then the callers.
  for (const frame of String(new Error().stack).split("\n").slice(3, 7)) {
    const place = /^(.+?:\d+):\d+/.exec(frame.split(root)[1] || "");
    if (!place || place[1].includes("node_modules/")) continue;
    if (seen.has(kind + place[1])) return;
    seen.add(kind + place[1]);
    try {
      if (REDPROOF_RUN) appendFileSync(`${REDPROOF_RUN}/${kind}.seen`, `${place[1]}\n`);
    } catch {
      // Only a hint is lost.
    }
    return;
  }
}

function shiftDate(scope) {
  const Real = scope.Date;
  const realNow = Real.now;
  const today = new Real();
  const midnight = Real.UTC(today.getFullYear(), today.getMonth(), today.getDate());
  const [day, hours] = REDPROOF_DATE.split(" ");
  const shift = Real.parse(day) - midnight + Number(hours) * 3600000;
  Real.now = function now() {
    note("date");
    return realNow() + shift;
  };
  scope.Date = Real.prototype.constructor = new Proxy(Real, {
    apply: () => new Real(Real.now()).toString(),
    construct: (_, args, kind) => Reflect.construct(Real, args.length ? args : [Real.now()], kind),
  });
}

function pinRandom(scope) {
  const { createHash } = require("crypto");
  let state = createHash("sha256").update(REDPROOF_SEED).digest().readUInt32BE(0) || 1;
  scope.Math.random = function random() {
    note("seed");
    // Marsaglia's 32-bit xorshift.
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

function install(scope) {
  if (REDPROOF_DATE) shiftDate(scope);
  if (REDPROOF_SEED) pinRandom(scope);
}

function setCores(cores) {
  const os = require("os");
  const [core] = os.cpus();
  os.cpus = () => Array(cores).fill(core);
  os.availableParallelism = () => cores;
  require("module").syncBuiltinESMExports();
}

if (process.env.REDPROOF_CORES) setCores(Number(process.env.REDPROOF_CORES));
install(globalThis);
// Jest runs each file in a context with a Date and a Math of its own.
const { createContext } = vm;
vm.createContext = (...args) => {
  const known = args[0] !== null && typeof args[0] === "object" && vm.isContext(args[0]);
  const context = createContext(...args);
  if (!known) install(vm.runInContext("globalThis", context));
  return context;
};
