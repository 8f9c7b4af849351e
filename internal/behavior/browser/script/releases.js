// Keeps account of what is down, and makes up for releases that cannot reach whoever saw the press.

/** @type {Map<string, KeyboardEvent | MouseEvent>} the event that pressed each key or button that is down */
const pressed = new Map();

/** @type {WeakMap<Event, Element[]>} what each press went through, innermost first; an event forgets that */
const routes = new WeakMap();

/** @type {(KeyboardEvent | MouseEvent)[]} the presses that should have been over at the last beat */
let overdue = [];

const BUTTON_NAMES = ["left", "middle", "right"];

/** @param {Event} event */
function trackPressed(event) {
  const down = event.type.endsWith("down");
  if (!event.isTrusted || !(event instanceof KeyboardEvent || event instanceof MouseEvent)) return;
  const id = event instanceof KeyboardEvent ? event.code || event.key : "mouse " + BUTTON_NAMES[event.button];
  const press = pressed.get(id);
  if (down) {
    pressed.set(id, event);
    routes.set(event, event.composedPath().filter((at) => at instanceof Element));
  } else if (press) {
    pressed.delete(id);
    if (isHold(press, event)) releaseStranded(press, event);
  }
}

/**
 * Fields, commands, clicks and drags act on a release, and must get no more of them than a person would give.
 * @param {KeyboardEvent | MouseEvent} press
 * @param {KeyboardEvent | MouseEvent} release
 */
function isHold(press, release) {
  const target = routes.get(press)?.[0];
  if (!target || takesText(target)) return false;
  const isCanvas = target instanceof HTMLCanvasElement;
  if (press instanceof KeyboardEvent) return press.key !== "Tab" && (isCanvas || (press.key !== "Enter" && press.key !== "Escape"));
  if (isCanvas) return aim?.outcome !== "missed"; // the guard kept such a press from the page
  return !aim && release instanceof MouseEvent && Math.hypot(release.clientX - press.clientX, release.clientY - press.clientY) < 2;
}

/**
 * Returns what is left in the document of a press's route. A target that has been taken out of it is
 * released here and now, since it may be put back.
 * @param {KeyboardEvent | MouseEvent} press
 */
function remainingRoute(press) {
  const route = routes.get(press) ?? [];
  if (route[0]?.isConnected === false) dispatchRelease(press, route[0]);
  return route.filter((at) => at.isConnected);
}

/**
 * A release goes to what has the focus, or lies under the pointer, by then. A game would miss it when a
 * pop-up has come between, so what saw the press and does not get the release is told as well.
 * @param {KeyboardEvent | MouseEvent} press
 * @param {KeyboardEvent | MouseEvent} release
 */
function releaseStranded(press, release) {
  const path = release.composedPath();
  if (path[0] === routes.get(press)?.[0]) return;
  const route = remainingRoute(press);
  const aside = route.filter((at) => !path.includes(at));
  if (aside[0]) {
    const fence = new AbortController();
    for (const type of RELEASE_EVENTS) aside.at(-1)?.addEventListener(type, (event) => event.stopPropagation(), { signal: fence.signal });
    dispatchRelease(release, aside[0]);
    fence.abort();
  }

  // The rest of the route should hear the real one, but the pop-up may keep it to itself.
  const shared = route.find((at) => path.includes(at)) ?? document;
  const unheard = new Set([release.type, press.type.replace("down", "up")]);
  const watch = new AbortController();
  for (const type of unheard) shared.addEventListener(type, () => unheard.delete(type), { signal: watch.signal });
  later(() => {
    watch.abort();
    if (unheard.size > 0) dispatchRelease(release, shared);
  }, 0);
}

/**
 * Tells the page that what is down is up, for when no real release can come: the document is being left, or
 * the runtime has died. These events are not trusted, so a real release still follows where it can.
 * @param {Iterable<KeyboardEvent | MouseEvent>} presses
 */
function releaseByScript(presses = pressed.values()) {
  for (const press of presses) dispatchRelease(press, remainingRoute(press)[0] ?? document);
}

/** Releases what is down now, unless a real release comes in time. */
function releaseSoon() {
  const presses = [...pressed.values()];
  if (presses.length > 0) later(() => releaseByScript([...pressed.values()].filter((press) => presses.includes(press))), SILENCE_MS);
}

/**
 * Makes up for releases that went to another frame, a native list or a drag. Input can overtake a beat or lag
 * behind one, so a press must outlast two.
 * @param {string[]} up the keys and buttons that the runtime has released
 */
function releaseOverdue(up) {
  const lost = [...pressed].filter(([id, press]) => up.includes(id) && overdue.includes(press));
  for (const [id] of lost) pressed.delete(id);
  overdue = up.flatMap((id) => pressed.get(id) ?? []);
  releaseByScript(lost.map(([, press]) => press));
}

/**
 * @param {KeyboardEvent | MouseEvent} like an event of the same key or button
 * @param {EventTarget} target
 */
function dispatchRelease(like, target) {
  const common = { bubbles: true, cancelable: true, composed: true, view: window };
  if (like instanceof KeyboardEvent) {
    const { key, code, location, keyCode, which } = like;
    target.dispatchEvent(new KeyboardEvent("keyup", { ...common, key, code, location, keyCode, which }));
  } else {
    const at = { ...common, button: like.button, clientX: like.clientX, clientY: like.clientY };
    target.dispatchEvent(new PointerEvent("pointerup", { ...at, pointerId: 1, pointerType: "mouse", isPrimary: true }));
    target.dispatchEvent(new MouseEvent("mouseup", at));
  }
}

/** When the focus moves to another document of the tab, the releases will go there too. */
function onBlur() {
  if (window === window.top && !isFrame(document.activeElement)) return;
  releaseByScript();
  pressed.clear();
}

/** A document that is left may come back from the back-forward cache, with its own idea of what is down. */
function onPageHide() {
  releaseByScript();
}

/** @param {AbortSignal} signal */
function installTracker(signal) {
  for (const type of ["keydown", "pointerdown", "mousedown", ...RELEASE_EVENTS]) addEventListener(type, trackPressed, { capture: true, signal });
  addEventListener("blur", onBlur, { signal });
  addEventListener("pagehide", onPageHide, { capture: true, signal });
}
