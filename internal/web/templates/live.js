// Keeps the page up to date while its tab is visible. The server draws everything; this only fetches it again.
"use strict";

const pauseMs = 2000;
const timeoutMs = 5000;
const byId = (id) => document.getElementById(id);

let paused = false;
let lost = false;
let timer;
let latestRequest = 0;
let lastAnswer = new Date();

// Behind a proxy's prefix with no last slash, relative addresses would leave the prefix.
if ("atRoot" in document.body.dataset && !location.pathname.endsWith("/")) {
  history.replaceState(null, "", location.pathname + "/" + location.search + location.hash);
}

// The base leaves out a password in the page's address, with which fetch would refuse.
function request(address, method) {
  return fetch(new URL(address, location.origin + location.pathname), { method, signal: AbortSignal.timeout(timeoutMs) });
}

// patch changes only what differs, so that the focus, a selection and a click under way all survive.
function patch(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName) {
    shown.replaceWith(fresh);
    return;
  }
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
  const shownChildren = [...shown.childNodes];
  const freshChildren = [...fresh.childNodes];
  freshChildren.forEach((child, i) => (i < shownChildren.length ? patch(shownChildren[i], child) : shown.append(child)));
  shownChildren.slice(freshChildren.length).forEach((child) => child.remove());
}

async function fetchMain(withScrape) {
  if (withScrape && !(await request("api/v1/live", "HEAD")).ok) return null;
  const reply = await request(location.search, "GET");
  const main = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("exporter");
  main?.querySelectorAll("noscript").forEach((element) => element.replaceChildren());
  return main;
}

async function refresh(withScrape) {
  const thisRequest = ++latestRequest;
  const main = await fetchMain(withScrape).catch(() => null);
  if (thisRequest !== latestRequest) return;
  lost = !main;
  if (main) {
    patch(byId("exporter"), main);
    lastAnswer = new Date();
  }
  showState();
}

function showState() {
  const state = lost ? "lost" : paused ? "paused" : "live";
  const since = `Lost the exporter. What you see is from ${lastAnswer.toLocaleTimeString()}, and may no longer be true.`;
  if (document.body.dataset.state !== state) {
    document.body.dataset.state = state;
    byId("pulse").textContent = { live: "Live", paused: "Paused", lost: "No contact" }[state];
    byId("lost").textContent = lost ? since : "";
    byId("lost").hidden = !lost;
  }
  byId("pause").textContent = paused ? "Resume" : "Pause";
}

async function keepUp() {
  clearTimeout(timer);
  if (paused || document.hidden) return;
  await refresh(true);
  clearTimeout(timer);
  timer = setTimeout(keepUp, pauseMs);
}

byId("pause").hidden = false;
byId("pause").addEventListener("click", () => {
  paused = !paused;
  latestRequest++;
  showState();
  keepUp();
});
byId("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  refresh(true);
});
document.addEventListener("input", (event) => {
  if (event.target.id !== "query") return;
  history.replaceState(null, "", "?" + new URLSearchParams(new FormData(event.target.form)));
  refresh(false);
});
document.addEventListener("visibilitychange", keepUp);
showState();
keepUp();
