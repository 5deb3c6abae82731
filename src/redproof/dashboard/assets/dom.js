// Users' text only ever becomes text nodes. The page's policy refuses markup made from strings.

const SVG = "http://www.w3.org/2000/svg";
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en-US");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

function filled(node, attributes, children) {
  const given = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(given)) if (value !== "") node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

/** An element. `attributes` may be just its class. */
const html = (tag, attributes = "", ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = "", ...children) =>
  filled(document.createElementNS(SVG, tag), attributes, children);

const icon = (name) =>
  svg("svg", { class: `icon is-${name}`, "aria-hidden": true }, svg("use", { href: `#icon-${name}` }));

/** Pairs of backticks mark code, as in a report. */
const prose = (text) =>
  text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? html("code", "", piece) : piece));

const cut = (text, limit) => (text.length > limit ? `${text.slice(0, limit)}…` : text);

/** A word is a box, so that no line breaks inside `--flag`. */
const words = (line) => line.split(/(\s+)/).map((word, at) => (at % 2 ? word : html("span", "", word)));

const command = (line) =>
  html("div", "command", html("code", "", words(line)), html("button", { type: "button", "data-copy": true }, "Copy"));

const utc = (stamp) => `${stamp.slice(0, 16).replace("T", " ")} UTC`;

function ago(stamp) {
  const minutes = Math.floor((Date.now() - Date.parse(stamp)) / 60_000);
  if (!(minutes >= -1)) return utc(stamp);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return minutes < 30 * 1440 ? `${Math.floor(minutes / 1440)} days ago` : stamp.slice(0, 10);
}

const time = (stamp) =>
  stamp ? html("time", { datetime: stamp, title: utc(stamp) }, ago(stamp)) : "no date";

/** A saved page ages, and must not go on saying "just now" or "is green". */
function age() {
  const verdict = byId("verdict");
  if (Date.now() > Date.parse(verdict.dataset.from)) {
    document.title = document.title.replace(verdict.textContent, () => verdict.dataset.later);
    verdict.textContent = verdict.dataset.later;
    if (byId("branch").classList.replace("is-green", "is-unknown")) {
      byId("branch").querySelector(".icon").replaceWith(icon("unknown"));
    }
  }
  for (const node of document.querySelectorAll("time")) {
    node.title = utc(node.dateTime);
    node.textContent = ago(node.dateTime);
  }
}

async function copy(button) {
  const code = button.previousElementSibling;
  let said = "Copied";
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // Over plain HTTP there is no clipboard API.
    getSelection().selectAllChildren(code);
    if (!document.execCommand("copy")) said = "Selected";
  }
  button.textContent = byId("said").textContent = said;
  setTimeout(() => {
    button.textContent = "Copy";
    byId("said").textContent = "";
  }, 1500);
}
