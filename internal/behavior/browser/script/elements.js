// Finds elements, and says whether a user could see and reach them.

// A selector that matches a whole table must not cost a frame.
const MATCHES_TRIED = 100;
const SHADOW_STEP = ">>>";

/**
 * Returns the matches of a CSS selector, in which ">>>" steps into an element's open shadow root.
 * @param {string} selector
 */
function matchesOf(selector) {
  /** @type {ParentNode[]} */
  let roots = [document];
  /** @type {Element[]} */
  let found = [];
  for (const step of stepsOf(selector)) {
    found = [];
    for (const root of roots) {
      for (const element of root.querySelectorAll(step)) {
        if (found.push(element) >= MATCHES_TRIED) break;
      }
    }
    roots = found.flatMap((element) => element.shadowRoot ?? []);
  }
  return found;
}

/**
 * Splits a selector at each ">>>" that is outside quotes.
 * @param {string} selector
 */
function stepsOf(selector) {
  if (!selector.includes(SHADOW_STEP)) return [selector];
  return selector.replace(/\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|>>>/g, (part) => (part === SHADOW_STEP ? "\0" : part)).split("\0");
}

/** @param {string} selector */
function isSelector(selector) {
  try {
    for (const step of stepsOf(selector)) document.createDocumentFragment().querySelector(step);
    return true;
  } catch {
    return false;
  }
}

/**
 * Returns the first visible match, or else the first match.
 * @param {string} selector
 * @returns {Element | undefined}
 */
function elementOf(selector) {
  const matches = matchesOf(selector);
  return matches.find(isVisible) ?? matches[0];
}

/**
 * Opacity does not count: pages lay transparent checkboxes over drawn ones, and those take clicks.
 * @param {Element} element
 */
function isVisible(element) {
  const box = element.getBoundingClientRect();
  return box.width > 0 && box.height > 0 && element.checkVisibility({ checkVisibilityCSS: true });
}

/** @param {Element} element */
function isDisabled(element) {
  return element.closest('[aria-disabled="true"], [inert], button:disabled') !== null || element.matches(":disabled");
}

/**
 * Returns the value of a field, or else the text as rendered. A password is never read.
 * @param {Element} element
 */
function textOf(element) {
  if (element instanceof HTMLInputElement) return element.type === "password" ? "" : element.value;
  if (element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement) return element.value;
  return element instanceof HTMLElement ? element.innerText : (element.textContent ?? "");
}

/**
 * Returns an element and its ancestors as they are rendered: through slots, shadow roots and frames.
 * @param {Element | null} element
 */
function lineageOf(element) {
  const lineage = [];
  while (element) {
    lineage.push(element);
    const root = /** @type {Node & Partial<Pick<ShadowRoot, "host"> & Pick<Document, "defaultView">>} */ (element.getRootNode());
    element = element.assignedSlot ?? element.parentElement ?? (root.nodeType === Node.DOCUMENT_NODE ? root.defaultView?.frameElement : root.host) ?? null;
  }
  return lineage;
}

/** @param {Element | null} element */
function isFrame(element) {
  return element?.matches("iframe, frame, object, embed") ?? false;
}

/**
 * Returns what is inside an element, where that can be seen: an open shadow root or a frame of this origin.
 * @param {Element} element
 */
function insideOf(element) {
  return isFrame(element) ? /** @type {HTMLIFrameElement} */ (element).contentDocument : element.shadowRoot;
}

/**
 * Returns the innermost element at a point of the viewport.
 * @param {number} x
 * @param {number} y
 */
function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  while (element) {
    if (isFrame(element)) {
      const box = element.getBoundingClientRect();
      const style = getComputedStyle(element);
      x -= box.x + element.clientLeft + parseFloat(style.paddingLeft);
      y -= box.y + element.clientTop + parseFloat(style.paddingTop);
    }
    const inner = insideOf(element)?.elementFromPoint(x, y);
    if (!inner || inner === element) break;
    element = inner;
  }
  return element;
}

/** Returns the innermost element that has the focus. */
function focusedElement() {
  let element = document.activeElement;
  for (let inner = element; inner; inner = insideOf(inner)?.activeElement ?? null) element = inner;
  return element;
}

/**
 * Says whether input that lands on one element reaches another: itself, an ancestor, or a label's field.
 * @param {Element | null} hit
 * @param {Element} element
 */
function reaches(hit, element) {
  return lineageOf(hit).some((at) => at === element || (at instanceof HTMLLabelElement && at.control === element));
}

/**
 * Names an element for a message.
 * @param {Element} element
 */
function briefly(element) {
  const suffix = element.id ? "#" + element.id : element.classList.length ? "." + element.classList[0] : "";
  return clip(element.localName + suffix, 80);
}
