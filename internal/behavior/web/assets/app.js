// Keeps the page current. The server renders every part; this asks for them
// again, swaps in those that changed, and recolours the tree in place.

const LIVE_POLL_MS = 200;
const QUIET_POLL_MS = 1500;
// The first visit to a late part of a long recording replays all that came before.
const SLOW_MS = 500;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** The element to keep current: an execution's view, or a listing (a list or a run of trials), which is fetched whole. */
const view = byId("view") ?? byId("listing");
const isListing = view?.id === "listing";

/** The recorded tick that is wanted, or 0 for the latest state. */
let wanted = Number(view?.dataset.tick);
/** Whether the address names an execution. If not, the page switches to each new execution. */
let pinned = location.pathname !== "/";
/** While the recording plays: when it started, and from which tick. @type {{at: number, tick: number} | null} */
let playing = null;
let listedAt = performance.now();
let timer = 0;
/** The request under way. @type {AbortController | null} */
let request = null;
/** @type {HTMLElement[]} */
let nodes = [];
/** Whether the mouse button is down. The page is not updated then, so that the click still hits its target. */
let pressing = false;

const lastTick = () => Number(view.dataset.ticks);
const isLive = () => view.dataset.live === "true";

/** @param {number} ms */
function schedule(ms) {
  clearTimeout(timer);
  timer = setTimeout(refresh, ms);
}

async function refresh() {
  if (request || document.hidden) return; // the end of the request, or a visibilitychange, schedules the next refresh
  const { signal } = (request = new AbortController());
  if (playing) advance(playing);
  const asked = wanted;
  const watch = setInterval(() => whileSlow(asked), SLOW_MS);
  let healthy = false;
  try {
    const response = await fetch(isListing ? location.href : `/parts?${query()}`, { signal });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    healthy = response.ok;
    if (healthy) show(fresh, asked);
    else byId("trouble").replaceChildren(...(fresh.querySelector("main") ?? fresh.body).childNodes);
  } catch {
    healthy = signal.aborted;
    const notice = Object.assign(document.createElement("p"), {
      className: "notice warn",
      role: "alert",
      textContent: "No contact with ethogram behavior view, so this page is out of date and its stop button cannot work. Still trying.",
    });
    byId("trouble").replaceChildren(notice);
  }
  byId("trouble").hidden = healthy;
  clearInterval(watch);
  view.ariaBusy = request = null;
  if (healthy && (playing || wanted !== asked)) schedule(playing ? 16 : 0);
  else schedule(healthy && (isLive() || pressing) ? LIVE_POLL_MS : QUIET_POLL_MS);
}

/**
 * Shows that a replay is taking long, and cancels its request once another tick is wanted.
 * @param {number} asked
 */
function whileSlow(asked) {
  if (asked) view.ariaBusy = "true";
  if (asked && wanted !== asked) request?.abort();
}

function query() {
  const params = new URLSearchParams({ tree: view.dataset.tree ?? "" });
  if (pinned) params.set("id", view.dataset.id ?? "");
  if (wanted) params.set("tick", String(wanted));
  if (performance.now() - listedAt >= QUIET_POLL_MS) {
    params.set("list", "1");
    listedAt = performance.now();
  }
  return params;
}

/**
 * @param {Document} fresh
 * @param {number} asked the tick that was requested
 */
function show(fresh, asked) {
  const next = /** @type {HTMLElement} */ (fresh.getElementById(view.id));
  // All panels show the same tick, so none is updated while text is selected. The kill switch is still updated.
  const selection = getSelection();
  const selecting = Boolean(selection && !selection.isCollapsed && view.contains(selection.anchorNode));
  view.classList.toggle("held", selecting);
  if (selecting) next.querySelectorAll("[data-part=latch], [data-part=stop]").forEach(place);
  if (selecting || pressing) return;
  if (next.dataset.id !== view.dataset.id) return location.reload();
  const moved = next.dataset.active !== view.dataset.active || next.dataset.tree !== view.dataset.tree;
  Object.assign(view.dataset, next.dataset);
  next.querySelectorAll("[data-part]").forEach(place);
  if (!view.dataset.id) return;
  // The recording may end before the requested tick. For a live execution, wait: its recording will reach that tick.
  const shown = Number(view.dataset.tick);
  const coming = isLive() && asked <= lastTick() && !playing && !byId("hole");
  if (shown < asked && wanted === asked && !coming) go(playing && isLive() ? 0 : shown);
  paint(moved);
  syncControls();
}

/** @param {Element} part */
function place(part) {
  const old = view.querySelector(`[data-part="${part.getAttribute("data-part")}"]`);
  if (!old) return;
  if (!part.matches(".tree")) return amend(old, part);
  old.replaceChildren(...part.childNodes); // a tree is sent only when it must be replaced
  nodes = [];
}

/**
 * Makes one node's content like another's. What has not changed stays, with its focus and its scroll position.
 * @param {Node} old
 * @param {Node} fresh
 */
function amend(old, fresh) {
  const wanted = [...fresh.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild?.remove();
  wanted.forEach((child, i) => {
    const kept = old.childNodes[i];
    if (!kept) old.appendChild(child);
    else if (kept.nodeName !== child.nodeName) kept.replaceWith(child);
    else if (kept instanceof Element && child instanceof Element) {
      for (const name of kept.getAttributeNames()) {
        if (!child.hasAttribute(name) && name !== "open") kept.removeAttribute(name); // the reader opens and closes details
      }
      for (const { name, value } of child.attributes) {
        if (kept.getAttribute(name) !== value) kept.setAttribute(name, value);
      }
      amend(kept, child);
    } else if (kept.nodeValue !== child.nodeValue) kept.nodeValue = child.nodeValue;
  });
}

/** @param {boolean} moved whether another node has become the active one */
function paint(moved) {
  const tree = /** @type {HTMLElement} */ (view.querySelector(".tree"));
  if (nodes.length === 0) nodes = [...tree.querySelectorAll("li")];
  const letters = view.dataset.nodes ?? "";
  nodes.forEach((node, i) => {
    const letter = letters[i] ?? ".";
    if (node.dataset.s !== letter) node.dataset.s = letter;
  });
  const active = nodes[Number(view.dataset.active)];
  if (!moved || !active) return;
  tree.querySelector("[aria-current]")?.removeAttribute("aria-current");
  active.setAttribute("aria-current", "step");
  if (/** @type {HTMLInputElement} */ (byId("follow")).checked) reveal(tree, active.children[0]);
}

/**
 * Scrolls the tree, and never the page, if a node is out of its view.
 * @param {HTMLElement} tree
 * @param {Element} node
 */
function reveal(tree, node) {
  const frame = tree.getBoundingClientRect();
  const box = node.getBoundingClientRect();
  if (box.top < frame.top || box.bottom > frame.bottom) tree.scrollTop += box.top - frame.top - frame.height / 2;
  if (box.left < frame.left || box.right > frame.right) tree.scrollLeft += box.right - frame.right + 16;
}

function syncControls() {
  const slider = /** @type {HTMLInputElement} */ (byId("slider"));
  slider.max = String(lastTick());
  slider.value = String(wanted || lastTick());
  label("play", playing ? "Pause" : "Play");
  label("latest", isLive() ? "Live" : "End");
  byId("latest").setAttribute("aria-pressed", String(!wanted));
}

/**
 * @param {string} id
 * @param {string} text
 */
function label(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @param {{at: number, tick: number}} start */
function advance(start) {
  const elapsed = (performance.now() - start.at) / 1000;
  wanted = start.tick + Math.floor(elapsed * Number(view.dataset.rate));
  if (wanted >= lastTick()) go(0);
}

/** @param {number} tick to show, or 0 for the latest state */
function go(tick) {
  wanted = tick && Math.min(Math.max(tick, 1), lastTick());
  playing = null;
  pinned = true;
  getSelection()?.removeAllRanges();
  syncControls();
  schedule(0);
  remember();
}

let rememberTimer = 0;

// Browsers limit how often the address may change, and a drag would exceed that.
function remember() {
  clearTimeout(rememberTimer);
  rememberTimer = setTimeout(() => {
    const address = byId("scrubber").getAttribute("action") ?? "/";
    history.replaceState(null, "", wanted ? `${address}?tick=${wanted}` : address);
  }, LIVE_POLL_MS);
}

function connectControls() {
  const slider = /** @type {HTMLInputElement} */ (byId("slider"));
  slider.addEventListener("input", () => go(slider.valueAsNumber));
  byId("back").addEventListener("click", () => go(Math.max((wanted || lastTick()) - 1, 1)));
  byId("forward").addEventListener("click", () => go((wanted || lastTick()) + 1));
  byId("latest").addEventListener("click", () => go(0));
  byId("follow").addEventListener("change", () => paint(true));
  byId("play").addEventListener("click", () => {
    const wasPlaying = playing;
    go(wanted && (wasPlaying || wanted < lastTick()) ? wanted : 1);
    if (!wasPlaying && wanted) playing = { at: performance.now(), tick: wanted };
    syncControls();
  });
  view.addEventListener("click", (event) => {
    const link = /** @type {Element} */ (event.target).closest("a[data-tick]");
    if (!(link instanceof HTMLElement) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    go(Number(link.dataset.tick));
  });
}

if (view) {
  if (view.dataset.id) {
    connectControls();
    paint(true);
    view.querySelector(".executions [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  addEventListener("pointerdown", ({ button, target }) => (pressing = button === 0 && target !== byId("slider")));
  for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => setTimeout(() => (pressing = false)));
  document.addEventListener("visibilitychange", () => schedule(0));
  schedule(LIVE_POLL_MS);
}
