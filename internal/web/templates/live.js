// Keeps the page up to date while its tab is visible. The server draws everything; this fetches it again, and filters its rows.
"use strict";

const pauseMs = 2000;
const timeoutMs = 5000;
const byId = (id) => document.getElementById(id);

// Behind a proxy's prefix with no last slash, relative addresses would leave the prefix.
if ("atRoot" in document.body.dataset && !location.pathname.endsWith("/")) {
  history.replaceState(null, "", location.pathname + "/" + location.search + location.hash);
}

// wholePage is the query of this page without its filters.
const target = new URLSearchParams(location.search).get("target");
const wholePage = "?" + new URLSearchParams(target === null ? {} : { target });

// A pause is kept for the tab, with each page as it was seen, so that a reload or a link does not end it.
const pauseKey = "inference_exporter " + location.pathname.replace(/explain$/, "");
let paused = false;
let frozenPages = {};
withStorage((storage) => {
  paused = storage.getItem(pauseKey) !== null;
  frozenPages = JSON.parse(storage.getItem(pauseKey)) ?? {};
});

// html is the whole page as the exporter last sent it.
let html = frozenPages[wholePage];
let lost = false;
let timer;
let latestRequest = 0;
let lastAnswer = new Date();

// A browser may forbid the storage, or find it full. A pause then lasts only as long as the page.
function withStorage(use) {
  try {
    use(sessionStorage);
  } catch {}
}

function storePause() {
  frozenPages = paused ? { ...frozenPages, [wholePage]: html } : {};
  withStorage((storage) => (paused ? storage.setItem(pauseKey, JSON.stringify(frozenPages)) : storage.removeItem(pauseKey)));
}

// The base leaves out a password in the page's address, with which fetch would refuse.
function request(address, method) {
  return fetch(new URL(address, location.origin + location.pathname), { method, signal: AbortSignal.timeout(timeoutMs) });
}

const parse = (text) => new DOMParser().parseFromString(text, "text/html");

// keyOf is what a node is known by when the rows around it come, go or change places.
const keyOf = (node) => node.nodeName + " " + (node.id || node.dataset?.key || "");

// patch changes only what differs, so that the focus, a selection and a click under way all survive.
function patch(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
    return;
  }
  if (shown.nodeName === "NOSCRIPT") return;
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const unused = new Map();
  for (const child of shown.childNodes) {
    if (!unused.get(keyOf(child))?.push(child)) unused.set(keyOf(child), [child]);
  }
  const children = [...fresh.childNodes].map((child) => {
    const kept = unused.get(keyOf(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  [...unused.values()].flat().forEach((child) => child.remove());
  children.forEach((child, i) => shown.childNodes[i] === child || shown.insertBefore(child, shown.childNodes[i]));
}

// filter does to the whole status page what the server does for a browser that runs no script.
function filter(page) {
  const form = page.getElementById("filters");
  if (!form) return;
  const query = new URLSearchParams(location.search);
  const text = query.get("q") ?? "";
  const chip = byId("filters").querySelector(`[data-show="${CSS.escape(query.get("show")?.toLowerCase() ?? "")}"]`);
  const show = chip?.dataset.show ?? "";
  if (chip && !form.querySelector(`[data-show="${show}"]`)) {
    form.querySelector("nav").appendChild(chip.cloneNode(true)).querySelector("b").textContent = "0";
  }
  for (const link of form.querySelectorAll("[data-show]")) {
    link.setAttribute("href", addressOf(link.dataset.show, text));
    link.ariaCurrent = link.dataset.show === show ? "true" : null;
  }
  form.elements.show.setAttribute("value", show);
  form.elements.q.setAttribute("value", text);

  const models = new Set();
  for (const row of page.querySelectorAll("#targets tbody")) {
    if ((!show || row.classList.contains(show)) && row.dataset.search.includes(text.trim().toLowerCase())) models.add(row.dataset.model);
    else row.remove();
  }
  page.querySelectorAll("#models tbody").forEach((row) => models.has(row.dataset.key) || row.remove());
  page.querySelectorAll("#targets, #capacity").forEach((part) => part.querySelector("tbody") || part.remove());
  page.getElementById("no-match")?.toggleAttribute("hidden", models.size > 0);
}

function addressOf(show, q) {
  return "?" + new URLSearchParams(Object.entries({ show, q }).filter(([, value]) => value));
}

function setFilters(show, text) {
  history.replaceState(null, "", addressOf(show, text));
  draw();
}

let title = document.title;

function draw() {
  if (html) {
    const page = parse(html);
    page.querySelectorAll("noscript").forEach((element) => element.replaceChildren());
    filter(page);
    const focused = document.activeElement;
    patch(byId("exporter"), page.getElementById("exporter"));
    if (focused !== document.activeElement) focused.focus({ preventScroll: true }); // A row that moves loses it.
    title = page.title;
  }
  const state = lost ? "lost" : paused ? "paused" : "live";
  const since = `Lost the exporter. What you see is from ${lastAnswer.toLocaleTimeString()}, and may no longer be true.`;
  if (document.body.dataset.state !== state) {
    document.body.dataset.state = state;
    byId("pulse").textContent = { live: "Live", paused: "Paused", lost: "No contact" }[state];
    byId("lost").textContent = lost ? since : "";
    byId("lost").hidden = !lost;
  }
  document.title = { live: "", paused: "Paused · ", lost: "⚠ No contact · " }[state] + title;
  byId("pause").textContent = paused ? "Resume" : "Pause";
}

async function fetchPage(withScrape) {
  if (withScrape && !(await request("api/v1/live", "HEAD")).ok) return null;
  const text = await (await request(wholePage, "GET")).text();
  return parse(text).getElementById("exporter") && text;
}

async function refresh(withScrape) {
  const thisRequest = ++latestRequest;
  const fresh = await fetchPage(withScrape).catch(() => null);
  if (thisRequest !== latestRequest) return;
  lost = !fresh;
  if (fresh) {
    html = fresh;
    lastAnswer = new Date();
    storePause();
  }
  draw();
}

async function keepUp() {
  clearTimeout(timer);
  if (paused && !html) await refresh(false);
  if (paused || document.hidden) return;
  await refresh(true);
  clearTimeout(timer);
  timer = setTimeout(keepUp, pauseMs);
}

byId("pause").hidden = false;
byId("pause").addEventListener("click", () => {
  paused = !paused;
  latestRequest++;
  storePause();
  draw();
  keepUp();
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.id === "controls") refresh(true);
});
document.addEventListener("input", (event) => {
  if (event.target.id === "query") setFilters(event.target.form.elements.show.value, event.target.value);
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-show]");
  if (!link || !html || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if ("clears" in link.dataset) {
    byId("query").value = "";
    byId("query").focus(); // The link is about to be hidden.
  }
  setFilters(link.dataset.show, byId("query").value);
});
document.addEventListener("visibilitychange", keepUp);
// A page that the Back button brings out of the browser's cache has missed any Pause or Resume since.
addEventListener("pageshow", (event) => event.persisted && location.reload());
draw();
keepUp();
