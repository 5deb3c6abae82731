// A diagnosis's search and toggle, drawn from its recorded runs. Each verdict has its own lane.

const LANE_X = { green: 20, other: 60, red: 100 };
const LANE_Y = { green: 14, other: 36, red: 58 };
const OTHER = "; “other” neither passed nor showed this failure";
const MAX_LEG_LABEL = 16;
const STEP_HEIGHT = 26;
const STEPS_AT_FIRST = 16;

const mark = (verdict, x, y) =>
  svg("svg", { x, y, class: `mark is-${verdict}` },
    svg("circle", { class: "ground", r: 9 }),
    svg("use", { href: `#icon-${verdict}`, x: -8, y: -8, width: 16, height: 16 }));

const tally = ({ runs, red_runs: red }) => (red && red < runs ? `red in ${red} of ${runs}` : counted(runs, "run"));

const caption = (name, about) => html("figcaption", "", html("b", "", name), " ", html("span", "soft", about));

function searchStep(step, at, steps, landmarks) {
  const commit = /^commit ([0-9a-f]{7,})$/.exec(step.what)?.[1];
  const landmark = commit && Object.keys(landmarks).find((name) => landmarks[name]?.startsWith(commit));
  const [x, middle] = [LANE_X[step.verdict], STEP_HEIGHT / 2];
  const towards = (other, y) =>
    other && svg("line", { class: "trace", x1: x, y1: middle, x2: LANE_X[other.verdict], y2: y });
  return html("li", { "data-verdict": step.verdict },
    html("span", "soft place", `${at + 1}`),
    svg("svg", { class: "lanes", role: "img", "aria-label": step.verdict },
      Object.values(LANE_X).map((lane) => svg("line", { class: "guide", x1: lane, x2: lane, y2: STEP_HEIGHT })),
      towards(steps[at - 1], middle - STEP_HEIGHT),
      towards(steps[at + 1], middle + STEP_HEIGHT),
      mark(step.verdict, x, middle)),
    html("span", { class: "what", title: step.what }, prose(step.what)),
    landmark && html("span", "tag", landmark),
    step.runs > 1 && html("span", "soft small", tally(step)));
}

function searchPicture(steps, landmarks) {
  const drawn = steps.map((step, at) => searchStep(step, at, steps, landmarks));
  const list = html("ol", "search", drawn.slice(0, STEPS_AT_FIRST));
  const rest = drawn.slice(STEPS_AT_FIRST);
  const more = html("button", { type: "button" }, `Show the other ${counted(rest.length, "step")}`);
  more.addEventListener("click", () => {
    filled(list, {}, rest);
    more.remove();
    byId("story").focus({ preventScroll: true });
  });
  const runs = steps.reduce((sum, step) => sum + step.runs, 0);
  return html("figure", "",
    caption("The search", counted(runs, "run") + (steps.some((step) => step.verdict === "other") ? OTHER : "")),
    html("p", { class: "lane-names", "aria-hidden": true }, Object.keys(LANE_X).map((name) => html("span", "", name))),
    list,
    rest.length && more);
}

function toggleLeg(leg, at, legs, named) {
  const y = LANE_Y[leg.verdict];
  return html("li", { "data-verdict": leg.verdict },
    svg("svg", { "aria-hidden": true },
      at && svg("line", { class: "trace", y1: LANE_Y[legs[at - 1].verdict], y2: y }),
      svg("line", { class: `level is-${leg.verdict}`, x2: "100%", y1: y, y2: y }),
      mark(leg.verdict, "50%", y)),
    html("b", "", leg.verdict),
    named && html("span", "small", prose(leg.world)),
    html("span", "soft small", tally(leg)));
}

function togglePicture(legs) {
  const named = legs.every((leg) => leg.world.length <= MAX_LEG_LABEL); // or else in a key below
  const sides = [...new Map(legs.map((leg) => [leg.world, leg.verdict]))];
  return html("figure", "",
    caption("The toggle", "the cause switched off and on, and nothing else"),
    html("div", "scroll", html("ol", "toggle", legs.map((leg, at) => toggleLeg(leg, at, legs, named)))),
    !named && facts(sides.map(([world, verdict]) => [verdict, world]), prose));
}

function picture({ status, search, toggle, rate, commit, last_green: lastGreen }) {
  const landmarks = commit ? { "to blame": commit, "last green": lastGreen } : {};
  return [
    html("h3", "", status === "proven" ? "How we know" : "What was tried"),
    html("div", "picture", search.length && searchPicture(search, landmarks), toggle.length && togglePicture(toggle)),
    rate && html("p", "soft", `Left alone, the loop is red in ${rate.red} of ${counted(rate.runs, rate.repeats > 1 ? "repeat" : "run")}.`),
  ];
}
