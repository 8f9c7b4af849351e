// Keeps account of what is down, and makes up for releases that cannot reach whoever saw the press.

/** @type {Map<string, KeyboardEvent | MouseEvent>} the event that pressed each key or button that is down */
const pressed = new Map();

/** @type {(KeyboardEvent | MouseEvent)[]} the presses that should have been over at the last beat */
let overdue = [];

const BUTTON_NAMES = ["left", "middle", "right"];

/** @param {Event} event */
function trackPressed(event) {
  const down = event.type.endsWith("down");
  if (!event.isTrusted || !(event instanceof KeyboardEvent || event instanceof MouseEvent)) return;
  const id = event instanceof KeyboardEvent ? event.code || event.key : "mouse " + BUTTON_NAMES[event.button];
  const press = pressed.get(id);
  if (down) pressed.set(id, event);
  else pressed.delete(id);
  if (!down && press) releaseStranded(press, event);
}

/**
 * A release goes to what has the focus, or lies under the pointer, by then. A game that listens on its own
 * element would miss it when a pop-up has come between, so that element and no other is told as well.
 * @param {KeyboardEvent | MouseEvent} press
 * @param {Event} release
 */
function releaseStranded(press, release) {
  const { target } = press;
  if (!(target instanceof Element)) return;
  // Fields, clicks and drags act on a release, and must get no more of them than a person would give.
  const holds = press instanceof KeyboardEvent ? !takesText(target) && press.key !== "Tab" : target instanceof HTMLCanvasElement && !aim;
  const path = release.composedPath();
  const outermost = holds && lineageOf(target).filter((at) => at.ownerDocument === document && !path.includes(at)).pop();
  if (!outermost) return;
  const fence = new AbortController();
  for (const type of RELEASE_EVENTS) outermost.addEventListener(type, (event) => event.stopPropagation(), { signal: fence.signal });
  dispatchRelease(press, target);
  fence.abort();
}

/**
 * Tells the page that what is down is up, for when no real release can come: the document is being left, or
 * the runtime has died. These events are not trusted, so a real release still follows where it can.
 * @param {Iterable<KeyboardEvent | MouseEvent>} presses
 */
function releaseByScript(presses = pressed.values()) {
  for (const press of presses) dispatchRelease(press, press.target instanceof Element && press.target.isConnected ? press.target : document);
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
 * @param {KeyboardEvent | MouseEvent} press
 * @param {EventTarget} target
 */
function dispatchRelease(press, target) {
  const common = { bubbles: true, cancelable: true, composed: true, view: window };
  if (press instanceof KeyboardEvent) {
    const { key, code, location, keyCode, which } = press;
    target.dispatchEvent(new KeyboardEvent("keyup", { ...common, key, code, location, keyCode, which }));
  } else {
    const at = { ...common, button: press.button, clientX: press.clientX, clientY: press.clientY };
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
