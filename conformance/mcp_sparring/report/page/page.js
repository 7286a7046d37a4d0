// The page is whole without this script, which only filters it and follows links to checks.
const form = document.getElementById("filters");
const rows = [...document.querySelectorAll(".check")];
const texts = new Map();

function textOf(row, group) {
  if (!texts.has(group)) {
    const check = row.querySelector("summary code").textContent;
    const cases = group.querySelector(".where").textContent.split(", ").map((where) => `${check}[${where}]`);
    const parts = [...cases, row.querySelector(".about")?.textContent, group.textContent];
    texts.set(group, parts.join(" ").toLowerCase());
  }
  return texts.get(group);
}

function filter() {
  const { text, outcome, level, family, run } = Object.fromEntries(new FormData(form));
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (row, group) =>
    (!family || row.dataset.family === family) &&
    (!run || group.dataset.run === run) &&
    (!level || group.dataset.level === level) &&
    (!outcome || group.dataset.outcome.split(" ").includes(outcome)) &&
    words.every((word) => textOf(row, group).includes(word));
  for (const row of rows) {
    const groups = [...row.querySelectorAll(".group")];
    for (const group of groups) group.hidden = !matches(row, group);
    row.hidden = groups.every((group) => group.hidden);
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").value = `${shown} of ${rows.length}`;
  document.getElementById("nothing").hidden = shown > 0;
}

function showOnly(wanted) {
  for (const field of form.elements) field.value = wanted[field.name] ?? "";
  filter();
}

function openCheck(hash) {
  const row = rows.find((row) => `#${row.id}` === decodeURIComponent(hash));
  if (!row) return;
  if (row.hidden) showOnly({});
  row.open = true;
  row.scrollIntoView();
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("click", ({ target }) => {
    const link = target.closest("a");
    if (target.id === "clear") showOnly({});
    else if (link?.matches(".score")) showOnly(link.dataset);
    else if (link) openCheck(link.getAttribute("href"));
    // The address of an open check can then be sent to a colleague.
    const closed = target.closest(".check:not([open]) > summary")?.parentElement;
    if (closed) history.replaceState(null, "", `#${encodeURI(closed.id)}`);
  });
  addEventListener("hashchange", () => openCheck(location.hash));
  filter();
  openCheck(location.hash);
}
