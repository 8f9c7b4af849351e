// Keeps the page current. The server renders every part; this asks for them
// again, swaps in those that changed, and recolours the tree in place.

const LIVE_POLL_MS = 200;
const QUIET_POLL_MS = 1500;
// The first visit to a late part of a long recording replays all that came before.
const SLOW_MS = 500;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const view = byId("view");

/** The recorded tick that is wanted, or 0 for the latest state. */
let wanted = Number(view?.dataset.tick);
/** Whether the address names an execution. If not, the page moves on to new ones. */
let pinned = location.pathname !== "/";
/** While the recording plays: when it started, and from which tick. @type {{at: number, tick: number} | null} */
let playing = null;
let listedAt = performance.now();
let timer = 0;
/** The request under way. @type {AbortController | null} */
let request = null;
/** @type {HTMLElement[]} */
let nodes = [];
/** The markup that each part was last given. @type {Map<string, string>} */
const placed = new Map();

const lastTick = () => Number(view.dataset.ticks);
const isLive = () => view.dataset.live === "true";

/** @param {number} ms */
function schedule(ms) {
  clearTimeout(timer);
  timer = setTimeout(refresh, ms);
}

async function refresh() {
  if (request || document.hidden) return; // each of these schedules another when it ends
  const { signal } = (request = new AbortController());
  if (playing) advance(playing);
  const asked = wanted;
  const watch = setInterval(() => whileSlow(asked), SLOW_MS);
  let healthy = false;
  try {
    const response = await fetch(`/parts?${query()}`, { signal });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    healthy = response.ok;
    if (healthy) show(fresh, asked);
    else byId("trouble").replaceChildren(...fresh.body.childNodes);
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
  else schedule(healthy && isLive() ? LIVE_POLL_MS : QUIET_POLL_MS);
}

/**
 * Shows that a replay is taking long, and gives it up once another tick is wanted.
 * @param {number} asked
 */
function whileSlow(asked) {
  if (asked) view.ariaBusy = "true";
  if (asked && wanted !== asked) request?.abort();
}

function query() {
  const params = new URLSearchParams({ tree: view.dataset.tree ?? "" });
  if (pinned || isLive()) params.set("id", view.dataset.id ?? "");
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
  const next = /** @type {HTMLElement} */ (fresh.getElementById("view"));
  if (next.dataset.id !== view.dataset.id) return location.reload();
  const moved = next.dataset.active !== view.dataset.active || next.dataset.tree !== view.dataset.tree;
  Object.assign(view.dataset, next.dataset);
  for (const part of next.querySelectorAll("[data-part]")) place(/** @type {HTMLElement} */ (part));
  if (!view.dataset.id) return;
  // The recording may stop short of the tick that was asked for.
  const shown = Number(view.dataset.tick);
  if (shown < asked && wanted === asked) go(playing && isLive() ? 0 : shown);
  paint(moved);
  syncControls();
}

/** @param {HTMLElement} part */
function place(part) {
  const name = part.dataset.part ?? "";
  const old = view.querySelector(`[data-part="${name}"]`);
  const markup = part.innerHTML;
  if (!old || markup === (placed.get(name) ?? old.innerHTML)) return;
  const selection = getSelection();
  const copying = selection && !selection.isCollapsed && old.contains(selection.anchorNode);
  if (name !== "tree" && copying) return;
  const focused = old.contains(document.activeElement) && document.activeElement?.getAttribute("href");
  placed.set(name, name === "tree" ? "" : markup); // a tree is sent only when it must be replaced
  old.replaceChildren(...part.childNodes);
  if (name === "tree") nodes = [];
  if (focused) [...old.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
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
  byId("log").addEventListener("click", (event) => {
    const link = /** @type {Element} */ (event.target).closest("a");
    if (!link || event.ctrlKey || event.metaKey) return;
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
  document.addEventListener("visibilitychange", () => schedule(0));
  schedule(LIVE_POLL_MS);
}
