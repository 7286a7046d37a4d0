// The page is whole without this script. With it, the address is the page's only state: `#PLACE?FILTER=VALUE`.
// Links, the form and opening a row just change the address, and `render` makes the page match it.
const form = document.getElementById("filters");
const notice = document.getElementById("notice");
const FACETS = ["run", "outcome", "level", "harm"];
const rows = [...document.querySelectorAll(".check")].map((element) => ({
  element,
  parts: [...element.querySelectorAll(".part")],
  gists: [...element.querySelectorAll(".gist")],
}));
const texts = new Map();
let opened = null;
let typing = false;

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function read() {
  const [place, ...query] = location.hash.slice(1).split("?");
  return { place: decoded(place), filters: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

function address(place, filters) {
  const query = `${new URLSearchParams(Object.entries(filters).filter(([, value]) => value))}`;
  return `#${encodeURIComponent(place).replaceAll("%2F", "/")}${query && `?${query}`}`;
}

// A case stands for its check, and a check or a problem may come without its prefix.
function find(place) {
  const name = place.replace(/\[.*/, "");
  const bare = name.replace(/^(problem|known)\//, "");
  const ids = [place, name, `check/${name}`, `problem/${bare}`, `known/${bare}`];
  return ids.map((id) => document.getElementById(id)).find(Boolean);
}

function textOf(row, part) {
  if (!texts.has(part)) {
    const pieces = [row.element.id.replace("check/", ""), row.element.querySelector(".about").textContent];
    const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      if (!walker.currentNode.parentElement.closest(".label")) pieces.push(walker.currentNode.data);
    }
    texts.set(part, pieces.join(" "));
  }
  return texts.get(part);
}

// A word matches from the start of a word, so that "hang" does not find "unchanged".
function patterns(text) {
  const words = text.split(/[\s[\]`]+/).filter(Boolean);
  const escaped = (word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  return words.map((word) => new RegExp(`${/^[a-z]/i.test(word) ? "(?<![a-z])" : ""}${escaped(word)}`, "i"));
}

function filter(filters, target) {
  const wanted = patterns(filters.text ?? "");
  const has = (element, facet) => !filters[facet] || element.dataset[facet]?.split(" ").includes(filters[facet]);
  let shown = 0;
  let beyond = 0;
  for (const row of rows) {
    const found = row.parts.map((part) => wanted.every((pattern) => pattern.test(textOf(row, part))));
    const inFamily = !filters.family || row.element.dataset.family === filters.family;
    let fits = row.parts.map((part, at) => found[at] && inFamily && FACETS.every((facet) => has(part, facet)));
    if (row.element === target && !fits.includes(true)) fits = fits.map(() => true);
    row.parts.forEach((part, at) => (part.hidden = row.gists[at].hidden = !fits[at]));
    row.element.hidden = !fits.includes(true);
    if (!row.element.hidden) shown += 1;
    else if (wanted.length && found.includes(true)) beyond += 1;
  }
  for (const one of document.querySelectorAll(".one")) one.hidden = !has(one, "run");
  document.body.classList.toggle("one-run", Boolean(filters.run));
  document.getElementById("shown").value = shown ? `${shown} of ${rows.length} checks.` : "No check matches.";
  Object.assign(document.getElementById("beyond"), {
    hidden: !beyond,
    textContent: `Show ${beyond} more with this text, which the filters hide`,
    href: address("checks", { text: filters.text }),
  });
}

function render({ move }) {
  const { place, filters } = read();
  const target = place ? find(place) : null;
  if (form) {
    for (const field of form.elements) {
      if (field.value !== (filters[field.name] ?? "")) field.value = filters[field.name] ?? "";
      // An address may name a value that this report does not have.
      if (field.selectedIndex < 0) field.value = "";
    }
    filter(Object.fromEntries(new FormData(form)), target);
  }
  say(place && !target ? `This report has no check, case or problem "${place}".` : "");
  if (move && opened && opened !== target) opened.open = false;
  opened = target?.matches("details") ? target : null;
  if (!(move && target)) return;
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  const focused = opened?.firstElementChild ?? Object.assign(target, { tabIndex: -1 });
  target.scrollIntoView();
  focused.focus({ preventScroll: true });
}

function go(place, filters, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address(place, filters));
  render({ move: false });
}

function say(text) {
  notice.textContent = text;
}

async function copy(text, what, instead) {
  try {
    await navigator.clipboard.writeText(text);
    say(`${what} is copied.`);
  } catch {
    say(`The browser would not copy it. ${instead()}`);
  }
}

document.addEventListener("click", (event) => {
  const { place, filters } = read();
  const link = event.target.closest("a[href^='#']");
  const row = event.target.closest("summary")?.parentElement;
  typing = false;
  say("");
  if (link?.matches(".permalink")) {
    event.preventDefault();
    copy(link.href, "The link", () => {
      history.pushState(null, "", link.href);
      return "The link is in the address bar.";
    });
  } else if (link?.hash === location.hash) {
    render({ move: true });
  } else if (event.target.matches(".command button")) {
    const command = event.target.previousElementSibling;
    copy(command.textContent, "The command", () => {
      getSelection().selectAllChildren(command);
      return "The command is selected.";
    });
  } else if (row?.id && !row.open) {
    go(row.id, filters);
  } else if (row?.id && row === find(place)) {
    go(row.closest("section").id, filters, { replace: true });
  }
});
document.addEventListener("focusin", ({ target }) => {
  if (target.matches(".command pre:focus-visible")) getSelection().selectAllChildren(target);
});
form?.addEventListener("submit", (event) => event.preventDefault());
form?.addEventListener("input", ({ target }) => {
  // A search is one step in the history, however many letters it has.
  const isText = target.name === "text";
  go("checks", Object.fromEntries(new FormData(form)), { replace: isText && typing });
  typing = isText;
});
addEventListener("hashchange", () => {
  typing = false;
  render({ move: true });
});

const widths = new ResizeObserver((changes) => {
  for (const { target } of changes) target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth;
});
document.querySelectorAll(".scroll").forEach((table) => widths.observe(table));
document.body.classList.add("scripted");
if (form) form.hidden = false;
render({ move: true });
