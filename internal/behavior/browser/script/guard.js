// Checks real input as it arrives, before any listener of the page. The page can change between aiming and the event,
// so the final decision on whether input may land is made here.

/** @type {Denied[]} what input may not touch; empty while no tree is running */
let deniedSelectors = [];

/** @type {Set<string>} denials since the last frame */
const denials = new Set();

/**
 * What the action under way is aimed at, and what became of it.
 * @typedef {object} Aim
 * @property {Element | null} element null when any element will do
 * @property {"unseen" | "hit" | "missed"} outcome
 * @property {string} [denied]
 * @property {() => boolean} [edited] whether the field has changed, in case a listener of the page hides the event
 * @property {boolean} [steady] the element was still under the pointer after the page had handled the press
 * @property {MouseEvent} [press] the mousedown that hit the element, and left it enabled
 */

/** @type {Aim | null} */
let aim = null;

const PRESS_EVENTS = ["pointerdown", "mousedown", "beforeinput"];
const CLICK_EVENTS = ["click", "auxclick", "dblclick", "contextmenu"];
const RELEASE_EVENTS = ["pointerup", "mouseup", "keyup"];
const GUARDED_EVENTS = [...PRESS_EVENTS, ...CLICK_EVENTS, ...RELEASE_EVENTS, "keydown", "drop"];

// A denied text is often inside a control. A press anywhere on the control would trigger it, so all of it is denied.
const CONTROL = "a[href], button, label, summary, [role=button], [role=link], [role=menuitem], [role=option], [role=tab]";

/**
 * Says why input may not touch an element, if it may not.
 * @param {Element | null} element
 */
function denialOf(element) {
  if (!element || deniedSelectors.length === 0) return undefined;
  const lineage = lineageOf(element);
  const label = lineage.find((at) => at instanceof HTMLLabelElement);
  const touched = [...lineage, ...lineageOf(label?.control ?? null)];
  for (const { source, steps } of deniedSelectors) {
    try {
      if (touches(touched, steps)) return `${briefly(element)} is denied by the deniedSelectors entry ${stringify(source)}`;
    } catch (thrown) {
      return `the deniedSelectors entry ${stringify(source)} cannot be checked, since it ${reasonOf(thrown)}`;
    }
  }
  return undefined;
}

/**
 * Says whether any of some elements is a match. Steps are followed in every document and shadow root, for hidden elements too.
 * @param {Element[]} touched
 * @param {Step[]} steps those after the last ">>>"
 */
function touches(touched, steps) {
  const [{ kind, value = "" }] = steps;
  if (steps.length === 1 && kind === "css") return touched.some((at) => at.matches(value));
  const roots = [...new Set(touched.map((at) => /** @type {Document | ShadowRoot} */ (at.getRootNode())))];
  const matches = roots.flatMap((root) => [false, true].flatMap((hiddenToo) => matchSteps(steps, [root], { hiddenToo }).matches));
  return matches.some((match) => {
    const control = lineageOf(match).find((at) => at.matches(CONTROL)) ?? match;
    return touched.includes(match) || touched.includes(control) || touched.includes(fieldOf(control));
  });
}

/**
 * Says whether input may land at a point or, without one, where the focus is. For an iframe, the answer has both a denial
 * and the way in. The denial applies only if the runtime may not enter the iframe.
 * @param {Partial<Point>} point
 * @returns {Attempt}
 */
function checkLanding({ x, y }) {
  const pointed = x !== undefined && y !== undefined;
  const element = pointed ? (document.pointerLockElement ?? elementAt(x, y)) : focusedElement();
  const denied = denialOf(element);
  if (denied || !element || !isFrame(element)) return { denied };
  const view = viewInto(element);
  return {
    denied: `${briefly(element)} shows another origin, inside which deniedSelectors cannot be checked`,
    into: { frame: numberOf(element), query: pointed ? { x: (x - view.x) / view.scaleX, y: (y - view.y) / view.scaleY } : {} },
  };
}

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {Event} event */
function guardInput(event) {
  if (!event.isTrusted) return;
  const target = event.composedPath().find((at) => at instanceof Element) ?? null;
  // A release is never blocked, because that would leave a key down.
  const denied = RELEASE_EVENTS.includes(event.type) ? undefined : denialOf(target);
  if (denied) {
    swallow(event);
    if (aim) aim.denied = denied;
    else if (settings) denials.add(denied);
  } else if (aim) {
    judgeAim(aim, event, target);
  }
}

/**
 * Keeps a click or text from landing on something that has come in front of its element.
 * @param {Aim} aim
 * @param {Event} event
 * @param {Element | null} target
 */
function judgeAim(aim, event, target) {
  const { element } = aim;
  if (aim.outcome === "unseen" && PRESS_EVENTS.includes(event.type)) {
    // An edit is announced on the editable ancestor of the element that has the caret.
    const landed = !element || reaches(target, element) || (event.type === "beforeinput" && target?.contains(element));
    aim.outcome = landed ? "hit" : "missed";
  }
  if (event.type === "pointerup") aim.press = undefined; // from now on, the click itself may disable the element
  if (event.type === "pointerup" && aim.steady && element?.isConnected && !reaches(target, element) && !isUnder(element, event)) {
    aim.outcome = "missed";
  }
  if (aim.outcome === "missed" && (PRESS_EVENTS.includes(event.type) || CLICK_EVENTS.includes(event.type))) swallow(event);
}

/**
 * @param {Element} element
 * @param {Event} event
 */
function isUnder(element, event) {
  return event instanceof MouseEvent && reaches(elementAt(event.clientX, event.clientY), element);
}

/**
 * Runs after the page's mousedown listeners, and notes whether the element is still under the pointer.
 * If the press itself covered or moved the element, as with a menu button, the click counts as hit.
 * If something else covers the element before the release, the browser sends no click, and it counts as missed.
 * @param {Event} event
 */
function afterPress(event) {
  if (!(event.isTrusted && event instanceof MouseEvent && aim?.element && aim.outcome === "hit")) return;
  aim.steady = isUnder(aim.element, event);
  if (!isDisabled(aim.element)) aim.press = event; // an element that the press itself disabled has acted on it
}

/**
 * Runs after the page has heard that a press took the focus from a field. Forms often react by disabling their button,
 * or by replacing it with a copy. The browser then sends no click, so the click counts as missed and is tried again.
 * An element that is only removed counts as hit: a list of suggestions acts on the press, and closes with the focus.
 */
function afterBlur() {
  if (!(aim?.element && aim.steady && aim.press?.detail === 1)) return;
  const { element, press } = aim;
  const isCopy = (/** @type {Element} */ other) => other.localName === element.localName && other.textContent === element.textContent;
  const lost = element.isConnected ? isDisabled(element) : lineageOf(elementAt(press.clientX, press.clientY)).some(isCopy);
  if (lost) aim.outcome = "missed";
}

/** @param {AbortSignal} signal */
function installGuard(signal) {
  for (const type of GUARDED_EVENTS) addEventListener(type, guardInput, { capture: true, signal });
  addEventListener("mousedown", afterPress, { signal });
  for (const type of ["change", "focusout"]) addEventListener(type, afterBlur, { signal });
  if (window !== window.top) addEventListener("pointermove", notePointer, { capture: true, passive: true, signal });
}
