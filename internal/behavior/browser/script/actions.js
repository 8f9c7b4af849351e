// The page's half of each action: one attempt, answered at once. The runtime sends the input, and tries
// again on the next frame for as long as the answer is "wait".

// The browser shows these as pickers, which take no typed text.
const PICKED_TYPES = ["color", "date", "datetime-local", "month", "range", "time", "week"];
const UNTYPED_TYPES = ["button", "checkbox", "file", "hidden", "image", "radio", "reset", "submit"];

// Where in an element to look for an uncovered point, as fractions of its size.
const PROBES = [[0.5, 0.5], [0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]];

/**
 * Finds a point at which the pointer reaches an element.
 * @param {Element} element
 * @returns {Attempt}
 */
function pointOn(element) {
  let cover = null;
  for (const box of element.getClientRects()) {
    const left = Math.max(box.left, 0);
    const top = Math.max(box.top, 0);
    const width = Math.min(box.right, innerWidth) - left;
    const height = Math.min(box.bottom, innerHeight) - top;
    if (width <= 0 || height <= 0) continue;
    for (const [across, down] of PROBES) {
      const x = left + width * across;
      const y = top + height * down;
      const hit = elementAt(x, y);
      if (reaches(hit, element)) return { x, y, denied: denialOf(hit) };
      cover ??= hit;
    }
  }
  return { wait: cover ? `is covered by ${briefly(cover)}` : "is outside the viewport, and scrolling does not bring it in" };
}

/**
 * Waits, one attempt at a time, for a selector's element to be visible, enabled and uncovered.
 * @param {string} selector
 * @param {(element: Element, point: Attempt) => Attempt} act
 * @returns {Attempt}
 */
function whenReachable(selector, act) {
  if (!isSelector(selector)) return { fail: "is not a valid CSS selector" };
  const element = elementOf(selector);
  if (!element) return { wait: "matches no element" };
  const denied = denialOf(element);
  if (denied) return { denied };
  if (!isVisible(element)) return { wait: "is not visible" };
  if (isDisabled(element)) return { wait: "is disabled" };
  let point = pointOn(element);
  if (point.wait) {
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    point = pointOn(element);
  }
  return point.wait || point.denied ? point : act(element, point);
}

/**
 * Finds where the pointer must go. For a click, it also sets the guard to judge where the click lands.
 * @param {Target} target without a selector or a point, the middle of the viewport
 * @param {boolean} click
 * @returns {Attempt}
 */
function aimPointer({ selector, x = innerWidth / 2, y = innerHeight / 2 }, click) {
  if (selector) {
    return whenReachable(selector, (element, point) => {
      const polled = element instanceof HTMLCanvasElement || isFrame(element);
      if (click) aim = { element, outcome: "unseen" };
      return { ...point, polled };
    });
  }
  if (x < 0 || y < 0 || x >= innerWidth || y >= innerHeight) {
    return { fail: `is at (${x}, ${y}), outside the viewport, which is ${innerWidth} by ${innerHeight}` };
  }
  const denied = denialOf(elementAt(x, y));
  if (click && !denied) aim = { element: null, outcome: "unseen" };
  return { x, y, denied, polled: true };
}

/**
 * Says whether a key may go down where the focus is.
 * @returns {Attempt}
 */
function aimKey() {
  return { denied: denialOf(focusedElement()) };
}

/**
 * Focuses a field, and selects its text or moves the caret to the end.
 * @param {string} selector empty for whatever has the focus
 * @param {string} text
 * @param {boolean} append
 * @returns {Attempt}
 */
function aimText(selector, text, append) {
  if (selector) {
    return whenReachable(selector, (element) => {
      const field = (element instanceof HTMLLabelElement && element.control) || element;
      return takesText(field) ? prepareField(field, text, append) : { fail: `is ${briefly(field)}, which takes no text` };
    });
  }
  const focused = focusedElement();
  const denied = denialOf(focused);
  if (denied) return { denied };
  return focused && takesText(focused) ? prepareField(focused, text, append) : { enter: "keys" };
}

/**
 * @param {Element} element
 * @returns {element is HTMLElement}
 */
function takesText(element) {
  if (element instanceof HTMLInputElement) return !UNTYPED_TYPES.includes(element.type);
  return element instanceof HTMLTextAreaElement || (element instanceof HTMLElement && element.isContentEditable);
}

/**
 * @param {HTMLElement} field
 * @param {string} text
 * @param {boolean} append
 * @returns {Attempt}
 */
function prepareField(field, text, append) {
  if (field.matches(":read-only:not([type=color], [type=range])")) return { wait: "is read-only" };
  field.focus();
  if (field instanceof HTMLInputElement && PICKED_TYPES.includes(field.type)) return setPicked(field, text);
  if (!focusedElement()?.contains(field)) return { wait: "does not take the focus" };
  const selection = getSelection();
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
    field.select();
    // setSelectionRange throws on email and number fields.
    if (append) selection?.modify("move", "forward", "documentboundary");
  } else {
    selection?.selectAllChildren(field);
    if (append) selection?.collapseToEnd();
  }
  const content = () => ("value" in field ? field.value : field.textContent);
  const before = content();
  if (text === "" && (append || before === "")) return {};
  aim = { element: field, outcome: "unseen", edited: () => content() !== before };
  return { enter: "insert" };
}

/**
 * @param {HTMLInputElement} field
 * @param {string} text
 * @returns {Attempt}
 */
function setPicked(field, text) {
  const trial = /** @type {HTMLInputElement} */ (field.cloneNode());
  trial.value = text;
  if (trial.value.toLowerCase() !== text.toLowerCase()) return { fail: `is a ${field.type} field, which does not take ${stringify(clip(text, 80))}` };
  // The prototype's setter goes round React's own, which would make it ignore the event.
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value")?.set?.call(field, text);
  announceChange(field);
  return {};
}

/** @param {Element} field */
function announceChange(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/**
 * Chooses an option by its value or, failing that, its label. No input event can reach the native list.
 * @param {string} selector
 * @param {string} value
 * @returns {Attempt}
 */
function chooseOption(selector, value) {
  return whenReachable(selector, (element) => {
    if (!(element instanceof HTMLSelectElement)) return { fail: `is ${briefly(element)}, not a select element; click it, then click the option` };
    const options = [...element.options];
    const option = options.find((o) => o.value === value) ?? options.find((o) => o.label.trim() === value);
    if (!option) return { wait: `has no option ${stringify(clip(value, 80))}; it has ${clip(options.map((o) => stringify(o.value)).join(", "), 200)}` };
    if (option.matches(":disabled")) return { wait: `has the option ${stringify(option.value)} disabled` };
    const denied = denialOf(option);
    if (denied) return { denied };
    element.focus();
    element.selectedIndex = option.index;
    announceChange(element);
    return {};
  });
}

/** Ends the aim, and says what became of the input. After a navigation there is none, and so no outcome. */
function takeOutcome() {
  const ended = aim;
  aim = null;
  return { outcome: ended?.edited?.() ? "hit" : ended?.outcome, denied: ended?.denied };
}

const STILL_FRAMES = 3;
const MAX_SCROLL_FRAMES = 60;

/** Resolves once real frames have stopped bringing scroll events. */
async function scrollEnd() {
  let still = 0;
  const watch = new AbortController();
  addListener.call(window, "scroll", () => (still = 0), { capture: true, signal: watch.signal });
  for (let frames = 0; still++ < STILL_FRAMES && frames < MAX_SCROLL_FRAMES; frames++) await new NativePromise(requestFrame);
  watch.abort();
}
