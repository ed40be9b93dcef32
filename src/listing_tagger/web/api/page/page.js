"use strict";

const LEAST_SHOWN = 0.01;
const $ = (id) => document.getElementById(id);

// Everything is set as text, so a title can never become markup.
function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function share(name, detail, value) {
  return element("li", { className: "share" },
    element("span", {}, element("small", {}, detail), name),
    element("output", {}, `${Math.round(100 * value)}%`),
    element("progress", { value, ariaHidden: "true" }));
}

function verdict(category) {
  if (!category) return "This server has no model, so it gives advice only.";
  if (!category.path.length) return "Nothing in this title is known yet. Keep typing.";
  if (!category.needs_review) return "Sure enough to need no review.";
  if (!category.accepted_path.length) return "Needs review.";
  return `Needs review. Sure only of ${category.accepted_path.join(" › ")}.`;
}

function show({ category, quality }) {
  $("verdict").textContent = verdict(category);
  $("verdict").className = category && !category.needs_review ? "sure" : "";
  $("candidates").replaceChildren(...(category?.candidates ?? [])
    .filter(({ probability }, rank) => rank === 0 || probability >= LEAST_SHOWN)
    .map(({ path, probability }) => share(path.at(-1), path.slice(0, -1).join(" › "), probability)));
  $("scores").replaceChildren(...[["Clarity", quality.clarity], ["Conciseness", quality.conciseness]]
    .filter(([, score]) => score !== null)
    .map(([name, score]) => share(name, "", score)));
  const issues = quality.issues.map(({ message }) => element("li", {}, message));
  $("issues").replaceChildren(...(issues.length ? issues : [element("li", { className: "none" }, "No issues.")]));
  $("suggestion").hidden = !quality.suggested_title;
  $("suggested").textContent = quality.suggested_title ?? "";
  $("version").textContent = quality.model_version ? `Version ${quality.model_version}.` : "";
}

async function ask(listing) {
  const token = $("token").value.trim();
  const response = await fetch("v1/tag", {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(listing),
  });
  if (response.status === 401) $("login").hidden = false;
  return response.json();
}

let latest = 0;

async function update() {
  const number = ++latest;
  const listing = { title: $("title").value, brand: $("brand").value, description: $("description").value };
  const answer = listing.title.trim()
    ? await ask(listing).catch(() => ({ error: "The server cannot be reached." }))
    : {};
  // Answers can overtake each other, and only the one for the present text may show.
  if (number !== latest) return;
  $("problem").hidden = !answer.error;
  $("problem").textContent = answer.error ?? "";
  $("answer").hidden = !answer.quality;
  if (answer.quality) show(answer);
}

document.addEventListener("input", update);
$("use").addEventListener("click", () => {
  $("title").value = $("suggested").textContent;
  $("title").focus();
  update();
});
update();
