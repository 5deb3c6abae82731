// The incidents, read from the blocks that payload.py wrote.

const rows = [];
const storyBlocks = document.querySelectorAll("script.stories");
const unpacked = new Map();

async function readBlock(node) {
  if (node.type === "application/json") return JSON.parse(node.textContent);
  const binary = atob(node.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Without case, accents or the marks of code. */
const folded = (text) => text.normalize("NFKD").replace(/[\p{Mn}`]/gu, "").toLowerCase();

function addRows(values, block) {
  values.forEach(([key, stamp, group, label, headline, byline, tags, waits, cause, more], place) => {
    const row = { key, stamp, group, label, headline, byline, tags, waits, cause, block, place };
    row.text = folded([key, label, headline, byline, ...tags, more].join("\n"));
    rows.push(row);
  });
}

/** Calls `onFirst` as soon as there is something to show. */
async function loadRows(onFirst) {
  const [first, ...rest] = document.querySelectorAll("script.rows");
  if (!first) return;
  addRows(await readBlock(first), 0);
  if (rest.length) onFirst();
  const blocks = rest.map(readBlock);
  for (const [at, block] of blocks.entries()) addRows(await block, at + 1);
}

async function storyOf({ block, place }) {
  if (!unpacked.has(block)) unpacked.set(block, readBlock(storyBlocks[block]));
  return (await unpacked.get(block))[place];
}

function matching({ q = "", outcome, cause, from, to }) {
  const words = folded(q).split(/\s+/).filter(Boolean);
  return rows.filter(
    (row) =>
      (!outcome || (outcome === "waiting" ? row.waits : row.group === outcome)) &&
      (!cause || row.cause === cause) &&
      (!from || (row.stamp && row.stamp >= from)) &&
      (!to || (row.stamp && row.stamp.slice(0, 10) <= to)) &&
      words.every((word) => row.text.includes(word)),
  );
}
