// The list and the open incident. All that they show follows from the address's fragment.

const ROWS_AT_A_TIME = 50;
const FILTERS = ["q", "outcome", "cause", "from", "to"];
const sheet = byId("sheet");
let loaded = false;
let state = {};
let found = [];
let listed = null; // the filters that `found` is for

function readFragment() {
  const fragment = location.hash.slice(1);
  const bare = fragment && !fragment.includes("=") && !byId(fragment);
  return Object.fromEntries(new URLSearchParams(bare ? `incident=${fragment}` : fragment));
}

const fragmentOf = (changes) =>
  `#${new URLSearchParams(Object.entries({ ...state, ...changes }).filter(([, value]) => value))}`;

function change(changes) {
  history.replaceState(null, "", fragmentOf(changes));
  show();
}

const listRow = (row) =>
  html("li", "",
    html("a", { class: "row", href: fragmentOf({ incident: row.key }), "data-key": row.key },
      html("span", "status", icon(row.group), html("span", "", cut(row.label, 40))),
      html("span", "grow",
        html("span", "clamp", prose(cut(row.headline, 400))),
        row.byline && html("span", "clamp soft small", prose(cut(row.byline, 300)))),
      html("span", "labels", row.waits && html("span", "tag strong", "waiting"), tags(row)),
      html("span", "soft aside", time(row.stamp))));

function listMore() {
  const list = byId("list");
  const next = found.slice(list.children.length, list.children.length + ROWS_AT_A_TIME).map(listRow);
  list.append(...next);
  byId("show-more").hidden = list.children.length >= found.length;
  return next[0]?.firstChild;
}

function showList() {
  const filters = JSON.stringify([loaded, FILTERS.map((name) => state[name])]);
  if (!byId("list") || filters === listed) return;
  listed = filters;
  for (const input of byId("filters").querySelectorAll("input")) {
    const value = state[input.name] ?? "";
    if (input.type === "radio") input.checked = input.value === value;
    else if (input.value !== value) input.value = value;
  }
  found = matching(state);
  byId("list").replaceChildren();
  listMore();
  const narrowed = FILTERS.some((name) => state[name]);
  const total = narrowed ? `${number(found.length)} of ${number(rows.length)}` : "Newest first";
  byId("found").textContent = loaded ? total + (state.cause ? ", with one cause" : "") : "Reading the rest…";
  byId("clear").hidden = !narrowed;
  byId("no-match").hidden = !loaded || found.length > 0;
}

function neighbour(step) {
  const at = found.findIndex((row) => row.key === state.incident);
  return at < 0 ? undefined : found[at + step];
}

async function showSheet() {
  const key = state.incident;
  if (!key) return sheet.close();
  const row = rows.find((each) => each.key === key);
  if (!row && !loaded) return;
  const nodes = row ? storyNodes(row, await storyOf(row)) : missingNodes(key);
  if (key !== state.incident) return; // the reader has moved on
  byId("newer").disabled = !neighbour(-1);
  byId("older").disabled = !neighbour(1);
  if (sheet.open && byId("sheet-id").textContent === key) return;
  byId("sheet-id").textContent = key;
  const story = byId("story");
  story.replaceChildren();
  filled(story, {}, nodes);
  if (!sheet.open) sheet.showModal();
  story.scrollTop = 0;
  story.focus();
}

function show() {
  state = readFragment();
  showList();
  showSheet();
}

function turn(step) {
  const row = neighbour(step);
  if (row) change({ incident: row.key });
}

function focusSearch() {
  byId("incidents").scrollIntoView();
  document.querySelector("[name=q]")?.focus();
}

function moveInList(step) {
  const here = document.activeElement.closest("#list > li");
  const there = here ? (step > 0 ? here.nextSibling : here.previousSibling) : byId("list")?.firstChild;
  (there?.firstChild ?? (here && step > 0 ? listMore() : null))?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("input:not([type=radio])");
  const intoList = event.target.name === "q" && ["ArrowDown", "Enter"].includes(event.key);
  const arrows = event.target.closest("#list") ? { ArrowDown: 1, ArrowUp: -1 } : {};
  const step = intoList ? 1 : !typing && { j: 1, k: -1, ...arrows }[event.key];
  if (step) (sheet.open ? turn : moveInList)(step);
  else if (event.key === "/" && !typing && !sheet.open) focusSearch();
  else return;
  event.preventDefault();
}

const ACTIONS = {
  "[data-copy]": copy,
  "[data-to-list]": () => byId("incidents").scrollIntoView(),
  "#find": focusSearch,
  "#show-more": () => listMore()?.focus({ preventScroll: true }),
  "#clear": () => {
    change(Object.fromEntries(FILTERS.map((name) => [name, ""])));
    focusSearch();
  },
  "#newer": () => turn(-1),
  "#older": () => turn(1),
  "#close": () => sheet.close(),
};

// A drag between the incident and its backdrop also ends in a click on the backdrop.
let pressed = [];
document.addEventListener("pointerdown", ({ target }) => (pressed = [target]));
document.addEventListener("pointerup", ({ target }) => pressed.push(target));
document.addEventListener("click", ({ target }) => {
  if ([target, ...pressed].every((each) => each === sheet)) sheet.close();
  for (const [selector, act] of Object.entries(ACTIONS)) {
    const node = target.closest(selector);
    if (node) act(node);
  }
});
document.addEventListener("keydown", onKey);
byId("filters")?.addEventListener("input", ({ target }) => change({ [target.name]: target.value }));
sheet.addEventListener("close", () => {
  if (sheet.open) return;
  const key = byId("sheet-id").textContent;
  if (state.incident === key) change({ incident: "" });
  if (document.activeElement.closest("#list")) {
    [...document.querySelectorAll("#list a")].find((link) => link.dataset.key === key)?.focus();
  }
});
addEventListener("hashchange", show);

for (const code of document.querySelectorAll(".command code")) code.replaceChildren(...words(code.textContent));
for (const patch of document.querySelectorAll("pre.diff")) patch.replaceWith(diff(patch.textContent));
age();
setInterval(age, 60_000);
await loadRows(show);
loaded = true;
show();
if (FILTERS.some((name) => state[name])) byId("incidents").scrollIntoView();
document.documentElement.dataset.loaded = rows.length;
