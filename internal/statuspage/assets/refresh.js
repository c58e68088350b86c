// Keeps the page current without reloading it, so that scroll, the search box and open findings stay as they are.
// Only the server renders: this swaps in the parts marked data-live.
"use strict";

const interval = () => Number(document.body.dataset.refresh) || 5000;
const layout = (page) => [...page.querySelectorAll("[data-live]")].map((part) => part.id).join();
const opened = new Map(); // the reader's choices, by data-key
const arrivals = new WeakMap();
let latest = 0;
let timer;

// Ages count from the server's own figure, so a wrong clock here changes nothing.
function tick() {
  for (const time of document.querySelectorAll("[data-age]")) {
    if (!arrivals.has(time)) arrivals.set(time, Date.now());
    const age = Number(time.dataset.age) + Date.now() - arrivals.get(time);
    const seconds = Math.floor(age / 1000);
    time.textContent = seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min`;
    if (time.closest("header")) document.body.classList.toggle("stale", age > Number(time.dataset.limit));
  }
}

function swap(old, fresh) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(old, true)) {
    return false; // somebody is copying from it
  }
  const focusable = (part) => [...part.querySelectorAll("a, summary")];
  const focused = focusable(old).indexOf(document.activeElement);
  const scrolled = [...old.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  for (const details of fresh.querySelectorAll("details")) {
    details.open = opened.get(details.dataset.key) ?? details.open;
  }
  old.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((box, i) => (box.scrollLeft = scrolled[i] ?? 0));
  focusable(fresh)[focused]?.focus({ preventScroll: true });
  return true;
}

function show(page) {
  if (layout(page) !== layout(document)) {
    document.querySelector("main").replaceWith(page.querySelector("main"));
  }
  const position = scrollY;
  let whole = true;
  for (const fresh of page.querySelectorAll("main [data-live]")) {
    whole = swap(document.getElementById(fresh.id), fresh) && whole;
  }
  // The age is that of the oldest part on show.
  if (whole) document.getElementById("age").replaceWith(page.getElementById("age"));
  scrollTo(scrollX, position);
  document.title = page.title;
  document.body.dataset.refresh = page.body.dataset.refresh;
  tick();
}

async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  const mine = ++latest;
  let page = null;
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
    page = new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {
    // Shown as offline below, like a proxy's error page.
  }
  if (mine !== latest) return;
  const ours = Boolean(page?.getElementById("age"));
  document.body.classList.toggle("offline", !ours);
  if (ours) show(page);
  timer = setTimeout(refresh, interval());
}

document.addEventListener("input", ({ target }) => {
  if (target.name !== "q") return;
  const address = new URL(location.href);
  address.searchParams.set("q", target.value);
  address.searchParams.delete("groups");
  history.replaceState(null, "", address);
  latest++;
  clearTimeout(timer);
  timer = setTimeout(refresh, 200);
});
document.addEventListener("click", ({ target }) => {
  const details = target.closest("summary")?.parentElement;
  if (details) opened.set(details.dataset.key, !details.open);
});
document.addEventListener("visibilitychange", refresh);
tick();
setInterval(tick, 1000);
timer = setTimeout(refresh, interval());
