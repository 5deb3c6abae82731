// One incident: the parts of its report (report/document.py), its picture and its record.

const MAX_COLOURED_LINES = 3000;

function diff(text) {
  const lines = text.replace(/\n$/, "").replace(/^diff --git .*\nindex .*\n(?=--- )/gm, "").split("\n");
  let [oldLeft, newLeft] = [0, 0]; // a removed line may itself start with "--", so count the hunk
  const kindOf = (line) => {
    const hunk = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(line);
    if (hunk) {
      [oldLeft, newLeft] = [Number(hunk[1] ?? 1), Number(hunk[2] ?? 1)];
      return "hunk";
    }
    if (oldLeft <= 0 && newLeft <= 0 && /^(diff |index |--- |\+\+\+ )/.test(line)) return "file";
    const kind = { "+": "added", "-": "removed" }[line[0]] ?? "";
    if (line[0] !== "\\") [oldLeft, newLeft] = [oldLeft - (kind !== "added"), newLeft - (kind !== "removed")];
    return kind;
  };
  return html("pre", { class: "diff", tabindex: 0 },
    html("code", "",
      lines.slice(0, MAX_COLOURED_LINES).map((line) => html("span", kindOf(line), `${line}\n`)),
      lines.slice(MAX_COLOURED_LINES).join("\n")));
}

const facts = (pairs, show) =>
  pairs.length && html("dl", "facts", pairs.map(([name, value]) => [html("dt", "", name), html("dd", "", show(value))]));

const tableRow = (tag, cells) => html("tr", "", cells.map((cell) => html(tag, "", prose(cell))));

const PARTS = {
  Heading: (text) => html("h3", "", prose(text)),
  Paragraph: (text) => html("p", "", prose(text)),
  Facts: (pairs) => facts(pairs, prose),
  Bullets: (items) => html("ul", "bullets", items.map((item) => html("li", "", prose(item)))),
  Table: (header, body) =>
    html("div", "scroll", html("table", "", tableRow("th", header), body.map((cells) => tableRow("td", cells)))),
  Code: (text, language) =>
    language === "diff" ? diff(text) : html("pre", { tabindex: 0 }, html("code", "", text)),
};

const part = ([kind, ...values]) => PARTS[kind](...values);

const incidentLink = (key) => html("a", { href: `#incident=${encodeURIComponent(key)}` }, key);

function recordValue(value) {
  if (Array.isArray(value)) return html("ul", "bullets", value.map((item) => html("li", "", recordValue(item))));
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}

function recordOf(row, { record, line }) {
  if (!record) return html("p", "note", "The incident file does not hold it: it is not finished, or its record is on another branch.");
  const byHand = !record.version;
  const says = (value) => byHand || !(value === null || value === "" || value.length === 0);
  const pairs = Object.entries(record).filter(([, value]) => says(value));
  return html("details", { class: "record", open: byHand ? "open" : "" },
    html("summary", "", `${row.group === "unreadable" ? "The text of" : "The record,"} line ${number(line)}`),
    facts(pairs, recordValue));
}

function storyNodes(row, story) {
  const parts = story.parts.map(part);
  // The opening facts come first, then the picture, then the rest of the report.
  const opening = story.parts[0]?.[0] === "Facts" ? parts.shift() : null;
  return [
    html("p", "labels",
      html("span", "status", icon(row.group), row.label),
      story.proven && html("span", "tag strong", "cause proven"),
      tags(row),
      html("span", "soft", row.stamp && utc(row.stamp))),
    html("h2", { id: "sheet-title" }, prose(row.headline)),
    opening,
    facts(story.related, incidentLink),
    story.runs && picture(story.runs),
    parts,
    story.next?.length && [
      html("h3", "", "Next"),
      story.next.map(([purpose, line]) => [html("p", "purpose", prose(purpose)), command(line)]),
    ],
    recordOf(row, story),
  ];
}

const tags = (row) => row.tags.map((tag) => html("span", "tag", cut(tag, 40)));

const missingNodes = (key) => [
  html("h2", { id: "sheet-title" }, "No such incident"),
  html("p", "", "This page holds no incident ", html("code", "", key), ". It may be newer than the page, or on another branch."),
];
