// A diagnosis's search and toggle, drawn from its recorded runs. Each verdict has its own lane.

const LANE_X = { green: 20, other: 60, red: 100 };
const LANE_Y = { green: 14, other: 36, red: 58 };
const STEP_HEIGHT = 26;
const STEPS_AT_FIRST = 16;

const mark = (verdict, x, y) =>
  svg("svg", { x, y, class: `mark is-${verdict}` },
    svg("circle", { class: "ground", r: 9 }),
    svg("use", { href: `#icon-${verdict}`, x: -8, y: -8, width: 16, height: 16 }));

const tally = ({ runs, red_runs: red }) => (red && red < runs ? `red in ${red} of ${runs}` : counted(runs, "run"));

const caption = (name, about) => html("figcaption", "", html("b", "", name), " ", html("span", "soft", about));

function searchStep(step, at, steps) {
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
    html("span", "soft small", step.runs > 1 && tally(step)));
}

function searchPicture(steps) {
  const drawn = steps.map(searchStep);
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
    caption("The search", `${counted(steps.length, "experiment")} in ${counted(runs, "run")}`),
    html("p", { class: "lane-names", "aria-hidden": true }, Object.keys(LANE_X).map((name) => html("span", "", name))),
    list,
    rest.length && more);
}

function toggleLeg(leg, at, legs) {
  const y = LANE_Y[leg.verdict];
  return html("li", { "data-verdict": leg.verdict },
    svg("svg", { "aria-hidden": true },
      at && svg("line", { class: "trace", y1: LANE_Y[legs[at - 1].verdict], y2: y }),
      svg("line", { class: `level is-${leg.verdict}`, x2: "100%", y1: y, y2: y }),
      mark(leg.verdict, "50%", y)),
    html("b", "", leg.verdict),
    html("span", "small", prose(leg.world)),
    html("span", "soft small", tally(leg)));
}

const togglePicture = (legs) =>
  html("figure", "",
    caption("The toggle", "the cause switched off and on, and nothing else"),
    html("div", { class: "scroll", tabindex: 0 }, html("ol", "toggle", legs.map(toggleLeg))));

function picture({ search, toggle, rate }) {
  return [
    html("h3", "", toggle.length ? "How we know" : "What was tried"),
    html("div", "picture", search.length && searchPicture(search), toggle.length && togglePicture(toggle)),
    rate && html("p", "soft", `Left alone, the loop is red in ${rate.red} of ${counted(rate.runs, "run")}.`),
  ];
}
