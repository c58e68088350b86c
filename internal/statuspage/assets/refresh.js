// Keeps the page current without reloading it. Only the server renders: Idiomorph (0BSD, from npm) changes just what differs,
// and knows an element again by its id. So a selection, the focus and what is open stay, and nothing ever waits for them.
"use strict";

const view = () => document.getElementById("view");
let arrived = Date.now();
let latest = 0;
let timer;

// Ages count from the server's own figure, so a wrong clock here changes nothing.
function tick() {
  for (const time of document.querySelectorAll("[data-age]")) {
    const seconds = Math.floor(Number(time.dataset.age) + (Date.now() - arrived) / 1000);
    time.textContent = seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min`;
  }
}

// keepPlace returns a function that scrolls what is being read back to where it was. Rows may change places, so it follows the median.
function keepPlace() {
  const top = (element) => element.getBoundingClientRect().top;
  const inSight = (element) => element.checkVisibility?.() !== false && element.getBoundingClientRect().bottom > 0 && top(element) < innerHeight;
  const sections = [...document.querySelectorAll("main > [id]")].filter(inSight);
  const read = sections.find((section) => section.contains(document.activeElement) && inSight(document.activeElement)) ??
    sections.findLast((section) => top(section) < innerHeight / 2) ?? sections[0];
  if (scrollY === 0 || !read) return () => {};
  const rows = [...read.querySelectorAll("[id]")].filter(inSight);
  const tops = new Map([...rows, ...sections].map((element) => [element, top(element)]));
  return () => {
    const stayed = [rows, [read], sections].map((some) => some.filter((element) => element.isConnected)).find((some) => some.length) ?? [];
    const shifts = stayed.map((element) => top(element) - tops.get(element)).sort((a, b) => a - b);
    const shift = shifts[shifts.length >> 1];
    if (Math.abs(shift) >= 1) scrollBy(0, shift); // any scroll would end a fling
  };
}

// keepFocus returns a function that puts the focus back on what does the same, or on nothing. It must never rest on another link.
function keepFocus() {
  const focused = document.activeElement;
  const home = focused.closest("[id]");
  const purpose = (element) => element.getAttribute("href") ?? element.closest(".command")?.firstChild.textContent ?? element.name;
  const wanted = purpose(focused);
  const same = (element) => element.tagName === focused.tagName && element.closest("[id]") === home && purpose(element) === wanted;
  return () => {
    if (!home || same(document.activeElement)) return;
    document.activeElement.blur();
    [home, ...home.querySelectorAll(focused.tagName)].find(same)?.focus({ preventScroll: true });
  };
}

function keepChoices(old, fresh) {
  if (!old.id) return true; // it is new
  if (old.tagName === "DETAILS") fresh.open = old.open;
  return old.tagName !== "FORM";
}

function show(page) {
  const restore = [keepFocus(), keepPlace()];
  Idiomorph.morph(view(), page.getElementById("view"), { restoreFocus: false, callbacks: { beforeNodeMorphed: keepChoices } });
  document.title = page.title;
  arrived = Date.now();
  tick();
  restore.forEach((step) => step());
  return true;
}

function schedule(delay = Number(view().dataset.refresh)) {
  clearTimeout(timer);
  if (delay) timer = setTimeout(refresh, delay);
}

async function refresh() {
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
  let shown = false;
  try {
    if (page?.getElementById("view")) shown = show(page);
  } finally {
    document.body.classList.toggle("offline", !shown); // also if the page could not be changed, which must not leave it green
    schedule();
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.form?.id !== "search") return;
  const address = new URL(location.href);
  address.searchParams.set(target.name, target.value);
  address.searchParams.delete("groups");
  address.searchParams.delete("topics");
  history.replaceState(null, "", address);
  latest++;
  schedule(200);
});
document.addEventListener("visibilitychange", refresh);
tick();
setInterval(tick, 1000);
schedule();
