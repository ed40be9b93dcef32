"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;
const pathText = (path) => path.join(" > ");

// Strings are appended as text nodes, so nothing that a seller wrote is parsed as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Shows the first few of thousands of rows, and more on request.
function fill(name, items, cellsOf) {
  const body = byId(name);
  const more = byId(`more-${name}`);
  const add = (count) => {
    const next = items.slice(body.rows.length, body.rows.length + count);
    body.append(...next.map((item) => element("tr", "", ...cellsOf(item))));
    more.hidden = body.rows.length === items.length;
    more.textContent = `Show more (${number(items.length - body.rows.length)} left)`;
  };
  body.replaceChildren();
  more.onclick = () => add(100);
  add(12);
}

function showPaths() {
  const wanted = byId("search").value.trim().toLowerCase();
  const found = data.paths.filter(([path]) => pathText(path).toLowerCase().includes(wanted));
  fill("paths", found, ([path, rows, right, takenFor, takenForRows]) => [
    element("td", "", pathText(path)),
    element("td", "figure", number(rows)),
    element("td", "figure", percent(right / rows)),
    element("td", "", takenFor ? `${pathText(takenFor)} (${number(takenForRows)})` : ""),
  ]);
}

function suspectCells(suspect) {
  const tick = Object.assign(element("input", ""), { type: "checkbox", ariaLabel: "Accept" });
  tick.onchange = () => (suspect.accepted = tick.checked);
  return [
    element("td", "", suspect.title),
    element("td", "", suspect.given),
    element("td", "", suspect.suggested),
    element("td", "figure", `${(100 * suspect.confidence).toFixed(1)}%`),
    element("td", "figure", tick),
  ];
}

function exportCorrections() {
  const lines = data.suspects.map((row) => (row.accepted ? row.csvCorrected : row.csvKept));
  const href = URL.createObjectURL(new Blob([data.csvHeader, ...lines], { type: "text/csv" }));
  Object.assign(element("a", ""), { href, download: "corrections.csv" }).click();
}

if (data.paths.length) {
  byId("search").oninput = showPaths;
  showPaths();
}
if (data.suspects.length) {
  byId("export").onclick = exportCorrections;
  fill("suspects", data.suspects, suspectCells);
}
