// Keeps the ledger: a list of the keys and buttons that are down in this document. The runtime compares the ledger with
// what the tree holds, and names the presses to release. If the runtime has died, the document releases everything itself.

/**
 * A press whose release has not yet reached every element that the press went through.
 * @typedef {object} Press
 * @property {number} serial
 * @property {string} id the runtime's name for the key or button
 * @property {KeyboardEvent | MouseEvent} event
 * @property {EventTarget[]} route what the press went through, innermost first
 * @property {Set<EventTarget>} owed the part of the route that has heard no release
 * @property {AbortController} watch
 * @property {boolean} [diverted] the page's own handling of the press took its target away
 * @property {boolean} [strayed] the real release came to this document, and went another way
 */

/** @type {Map<string, Press>} by the kind of event and the id, since a button has both pointer and mouse events */
const ledger = new Map();
let presses = 0;

const BUTTON_NAMES = ["left", "middle", "right"];
// A release further than this from its press ends a drag.
const DRAG_PIXELS = 2;

// The runtime counts as dead after this many checks without a call from it. The checks are counted, not timed.
// Otherwise a page that was itself hung for a while would take the runtime for dead.
const SILENCE_CHECKS = 8;
const SILENCE_CHECK_MS = 250;
let silentChecks = 0;
let silenceTimer = 0;

/** @param {Event} event */
function trackInput(event) {
  if (!event.isTrusted || !(event instanceof KeyboardEvent || event instanceof MouseEvent)) return;
  const id = event instanceof KeyboardEvent ? event.code || event.key : "mouse " + BUTTON_NAMES[event.button];
  const key = event.type.replace(/down|up/, " ") + id;
  const earlier = ledger.get(key);
  if (event.type.endsWith("up")) {
    if (earlier && isSettledBy(earlier, event)) earlier.watch.abort();
    else if (earlier) earlier.strayed = true;
    return;
  }
  if (earlier && !earlier.strayed && event instanceof KeyboardEvent && event.repeat) return;
  if (earlier?.strayed) release(earlier);
  earlier?.watch.abort();
  const route = event.composedPath();
  const press = { serial: ++presses, id, event, route, owed: new Set(route), watch: new AbortController() };
  ledger.set(key, press);
  press.watch.signal.onabort = () => ledger.delete(key);
  watchRoute(press);
  later(noteDiversions, 0);
}

/**
 * Removes each element of a press's route from "owed" when a release reaches it.
 * It also stops our synthetic release from bubbling to elements that have already had a release.
 * @param {Press} press
 */
function watchRoute({ event: down, route, owed, watch }) {
  route.forEach((at, i) => {
    const hear = (/** @type {Event} */ up) => {
      if (Reflect.get(up, "code") !== Reflect.get(down, "code") || Reflect.get(up, "button") !== Reflect.get(down, "button")) return;
      owed.delete(at);
      if (!up.isTrusted && !owed.has(route[i + 1])) up.stopPropagation();
      if (owed.size === 0) watch.abort();
    };
    at.addEventListener(down.type.replace("down", "up"), hear, { signal: watch.signal });
  });
}

/** Runs once the page has handled a press, and before anything else can have moved its target. */
function noteDiversions() {
  for (const press of ledger.values()) {
    const { event, route } = press;
    press.diverted ??= route[0] !== (event instanceof MouseEvent ? elementAt(event.clientX, event.clientY) : focusedElement());
  }
}

/**
 * Says whether a real release ends a press, so that no synthetic release is needed. It does if it lands where the press
 * did. It also does if the input itself sent it elsewhere: Enter that replaces its button, a drag, or a click that is
 * tried again. In those cases a second release could trigger an action twice.
 * A canvas is the exception, because a game that checks its keys each frame must see every release.
 * @param {Press} press
 * @param {KeyboardEvent | MouseEvent} up
 */
function isSettledBy(press, up) {
  const { event: down, route } = press;
  if (up.composedPath()[0] === route[0]) return true;
  if (route[0] instanceof HTMLCanvasElement) return aim?.outcome === "missed"; // the guard kept such a press from the page
  noteDiversions();
  if (press.diverted || !(up instanceof MouseEvent && down instanceof MouseEvent)) return press.diverted;
  return aim !== null || Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) >= DRAG_PIXELS;
}

/**
 * Sends a synthetic release to each element that got the press and has had no release.
 * @param {Press} press
 */
function release({ event: down, route, owed, watch }) {
  const common = { bubbles: true, cancelable: true, composed: true, view: window };
  for (const at of route) {
    if (!owed.has(at)) continue;
    if (down instanceof KeyboardEvent) {
      const { key, code, location, keyCode, which } = down;
      at.dispatchEvent(new KeyboardEvent("keyup", { ...common, key, code, location, keyCode, which }));
    } else {
      const mouse = { ...common, button: down.button, clientX: down.clientX, clientY: down.clientY };
      const pointer = { ...mouse, pointerId: 1, pointerType: "mouse", isPrimary: true };
      at.dispatchEvent(down instanceof PointerEvent ? new PointerEvent("pointerup", pointer) : new MouseEvent("mouseup", mouse));
    }
  }
  watch.abort();
}

/**
 * Returns the ledger to the runtime. The call also shows that the runtime is alive.
 * @param {boolean} more whether the runtime will call again
 */
function showLedger(more) {
  listen(); // document.open() removes every listener
  expectRuntime(more);
  return [...ledger.values()].map(({ id, serial, strayed }) => ({ id, serial, strayed }));
}

/** @param {number[]} serials of the presses that the runtime does not want */
function releaseUnwanted(serials) {
  for (const press of [...ledger.values()]) {
    if (serials.includes(press.serial)) release(press);
  }
}

/** @param {boolean} expected */
function expectRuntime(expected) {
  silentChecks = 0;
  stopRepeating(silenceTimer);
  // A stepped page needs no check, because its browser ends with the runtime.
  silenceTimer = expected && !stepping ? repeat(checkSilence, SILENCE_CHECK_MS) : 0;
}

function checkSilence() {
  if (++silentChecks < SILENCE_CHECKS) return;
  if (settings) post(stringify({ abandoned: true }));
  abandon();
}

/** Releases everything. This is for when the runtime has died, or can no longer reach this document. */
function letGo() {
  for (const press of [...ledger.values()]) release(press);
}

function abandon() {
  leave();
  letGo();
  expectRuntime(false);
}

/** @param {AbortSignal} signal */
function installLedger(signal) {
  for (const type of ["keydown", "pointerdown", "mousedown", ...RELEASE_EVENTS]) {
    addEventListener(type, trackInput, { capture: true, signal });
  }
  // A document that is left may come back from the back-forward cache, and must not have keys down then.
  addEventListener("pagehide", abandon, { capture: true, signal });
}
