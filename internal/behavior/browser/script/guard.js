// Watches real input as it arrives. The page can change between aiming and the event, so the last word on
// whether input may land is had here, before any listener of the page.

/** @type {string[]} the selectors that input may not touch; empty while no tree is running */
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
 */

/** @type {Aim | null} */
let aim = null;

const PRESS_EVENTS = ["pointerdown", "mousedown", "beforeinput"];
const CLICK_EVENTS = ["click", "auxclick", "dblclick", "contextmenu"];
const RELEASE_EVENTS = ["pointerup", "mouseup", "keyup"];
const GUARDED_EVENTS = [...PRESS_EVENTS, ...CLICK_EVENTS, ...RELEASE_EVENTS, "keydown", "drop"];

/**
 * Says why input may not touch an element, if it may not.
 * @param {Element | null} element
 */
function denialOf(element) {
  if (!element || deniedSelectors.length === 0) return undefined;
  if (isFrame(element) && !insideOf(element)) return `${briefly(element)} shows another origin, inside which deniedSelectors cannot be checked`;
  const lineage = lineageOf(element);
  const label = lineage.find((at) => at instanceof HTMLLabelElement);
  const touched = [...lineage, ...lineageOf(label?.control ?? null)];
  const selector = deniedSelectors.find((denied) => touched.some((at) => at.matches(stepsOf(denied).at(-1) ?? denied)));
  return selector && `${briefly(element)} is denied by the deniedSelectors entry ${stringify(selector)}`;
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
  // A release always gets through: to withhold one is to leave a key down.
  const denied = RELEASE_EVENTS.includes(event.type) ? undefined : denialOf(target);
  if (denied) {
    swallow(event);
    if (aim) aim.denied = denied;
    else denials.add(denied);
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
 * Runs after the page's listeners. An element that its own press covers or moves (a menu button) was hit;
 * one that something else covers before the release gets no click, and was missed.
 * @param {Event} event
 */
function afterPress(event) {
  if (event.isTrusted && aim?.element && aim.outcome === "hit") aim.steady = isUnder(aim.element, event);
}

/** @param {AbortSignal} signal */
function installGuard(signal) {
  for (const type of GUARDED_EVENTS) addEventListener(type, guardInput, { capture: true, signal });
  addEventListener("mousedown", afterPress, { signal });
}
