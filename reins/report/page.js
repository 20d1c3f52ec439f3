// The item table. Text from the run reaches the page only as text nodes.

const PAGE = 100;
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]/gu;
const [table, search, state, count, more] = ["items", "search", "state", "count", "more"].map((id) =>
  document.getElementById(id),
);
const block = Number(table.dataset.block);
const meanings = Object.fromEntries([...state.options].map((option) => [option.value, option.dataset.meaning]));
const turns = document.querySelectorAll("script.turns");

async function unpack(script) {
  const binary = atob(script.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

function visible(text) {
  const escape = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, escape);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.map((child) => (child instanceof Node ? child : visible(String(child)))));
  return made;
}

// The system text is long, and much the same for every item, so it starts folded.
function body(label, text) {
  const pre = element("pre", "", text);
  if (label !== "system" || text.length < 200) return pre;
  return element("details", "", element("summary", "", `${text.length.toLocaleString("en")} characters`), pre);
}

function chapter([title, detail, tone, blocks]) {
  const entries = blocks.flatMap(([label, text]) => [
    element("dt", "", label),
    ...(text ? [element("dd", "", body(label, text))] : []),
  ]);
  const heading = element("h3", "", title, " ", element("small", "", detail));
  return element("article", tone, heading, element("dl", "", ...entries));
}

async function toggle(row, number) {
  const open = row.ariaExpanded !== "true";
  row.ariaExpanded = String(open);
  if (!open) return row.nextSibling.remove();
  const cell = element("td");
  cell.colSpan = row.cells.length;
  row.after(element("tr", "story", cell));
  const story = (await unpack(turns[Math.floor(number / block)]))[number % block];
  const absent = `To keep this page small, these turns were left out. See them with: reins show ${items[number][0]}`;
  cell.append(...(story ? story.map(chapter) : [element("p", "quiet", absent)]));
}

function itemRow(number) {
  const [key, state, input, outcome, turnCount, backend, decided] = items[number];
  const badge = element("span", "badge", decided ? decided : meanings[state]);
  const cells = [key, badge, input, outcome, turnCount, backend].map((value) => element("td", "", value));
  const row = element("tr", `item ${state}`, ...cells);
  row.tabIndex = 0;
  row.ariaExpanded = "false";
  row.onclick = () => toggle(row, number);
  row.onkeydown = (event) => event.key === "Enter" && toggle(row, number);
  return row;
}

function showMore() {
  table.append(...found.slice(shown, shown + PAGE).map(itemRow));
  shown = Math.min(shown + PAGE, found.length);
  more.hidden = shown === found.length;
  count.textContent = found.length ? `${shown.toLocaleString("en")} of ${found.length.toLocaleString("en")}` : "No item matches.";
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (item, number) => {
    if (state.value && item[1] !== state.value) return false;
    if (!words.length) return true;
    searchable[number] ??= `${item.join(" ")} ${meanings[item[1]]}`.toLowerCase();
    return words.every((word) => searchable[number].includes(word));
  };
  found = [...items.keys()].filter((number) => matches(items[number], number));
  shown = 0;
  table.replaceChildren();
  showMore();
}

const items = (await Promise.all([...document.querySelectorAll("script.rows")].map(unpack))).flat();
const searchable = new Array(items.length);
let found, shown;
search.oninput = state.onchange = filter;
more.onclick = showMore;
filter();
