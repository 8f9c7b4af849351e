// Says whether a user could see and reach an element, and what it shows. Nothing here looks into another document.

const RENDERED = { checkVisibilityCSS: true };
const OPAQUE = { checkVisibilityCSS: true, checkOpacity: true };
const FIELD = "input:not([type=button], [type=submit], [type=reset], [type=image]), select, textarea";

/**
 * The one definition of visible: the element is drawn, and it or something inside it takes up room.
 * @param {Element} element
 */
function isVisible(element) {
  return isDrawn(element) && areasOf(element).length > 0;
}

/**
 * Says that neither the element nor an ancestor is hidden or wholly transparent.
 * A field's own opacity does not count: pages lay transparent checkboxes over drawn ones, and those take clicks.
 * @param {Element} element
 * @returns {boolean}
 */
function isDrawn(element) {
  if (element.checkVisibility(OPAQUE)) return true;
  const parent = parentOf(element);
  if (!parent) return false;
  if (element.matches(FIELD)) return element.checkVisibility(RENDERED) && isDrawn(parent);
  // These have no box of their own, and are drawn by their parent.
  const { display, visibility } = getComputedStyle(element);
  return (display === "contents" || (display !== "none" && isInList(element))) && visibility === "visible" && isDrawn(parent);
}

/** @param {Element} element */
function isInList(element) {
  return element.matches("select option, select optgroup");
}

/**
 * Returns the boxes that a drawn element covers. One with no size of its own covers what overflows from it.
 * @param {Element} element
 * @returns {DOMRect[]}
 */
function areasOf(element) {
  const sized = (/** @type {DOMRectList} */ boxes) => [...boxes].filter((box) => box.width > 0 && box.height > 0);
  const own = sized(element.getClientRects());
  if (own.length > 0) return own;
  if (isInList(element)) return areasOf(element.closest("select") ?? element);
  const { display, overflow } = getComputedStyle(element);
  if (overflow !== "visible") return [];
  for (const child of childrenOf(element)) {
    if (child instanceof Element && isVisible(child)) return areasOf(child);
    if (child instanceof Text && display === "contents" && child.data.trim()) {
      const range = new Range();
      range.selectNode(child);
      return sized(range.getClientRects());
    }
  }
  return [];
}

/**
 * Says whether input to an element would be ignored. A label is disabled if its field is.
 * @param {Element} element
 */
function isDisabled(element) {
  if (element.matches(":disabled") || fieldBehind(element)?.matches(":disabled")) return true;
  return lineageOf(element).some((at) => at.matches('[aria-disabled="true"], [inert], button:disabled'));
}

/**
 * Returns the value of a field, or else the text as it is shown. A password is never read.
 * @param {Element} element
 */
function textOf(element) {
  if (element instanceof HTMLInputElement) return element.type === "password" ? "" : element.value;
  if (element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement) return element.value;
  /** @type {Set<Element>} */
  const withGhosts = new Set();
  for (const inner of element.querySelectorAll("*")) {
    if (isGhost(inner) && !isGhost(inner.parentElement)) lineageOf(inner).forEach((at) => withGhosts.add(at));
  }
  return textWithout(element, withGhosts);
}

/**
 * A ghost is laid out but transparent, so innerText has its text.
 * @param {Element | null} element
 */
function isGhost(element) {
  return element !== null && !element.checkVisibility(OPAQUE) && element.checkVisibility(RENDERED);
}

/**
 * @param {Element} element
 * @param {Set<Element>} withGhosts the ghosts and their ancestors
 * @returns {string}
 */
function textWithout(element, withGhosts) {
  if (!withGhosts.has(element)) return element instanceof HTMLElement ? element.innerText : (element.textContent ?? "");
  const pieces = [...element.childNodes].map((child) => {
    if (child instanceof Text) return child.data.replace(/\s+/g, " ");
    if (!(child instanceof Element) || !isDrawn(child)) return "";
    const { display } = getComputedStyle(child);
    const text = child instanceof HTMLBRElement ? "\n" : textWithout(child, withGhosts);
    return display.startsWith("inline") ? text : display === "table-cell" ? `${text}\t` : `\n${text}\n`;
  });
  return pieces.join("").replace(/[ \t]*\n\s*/g, "\n").trim();
}

/**
 * Returns the parent that an element is rendered in: through slots and shadow roots.
 * @param {Element} element
 */
function parentOf(element) {
  return element.assignedSlot ?? element.parentElement ?? (element.parentNode instanceof ShadowRoot ? element.parentNode.host : null);
}

/**
 * Returns the nodes that are rendered in an element.
 * @param {Element} element
 */
function childrenOf(element) {
  const children = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (children.length > 0) return children;
  // childNodes would make a list object for each element of the page.
  for (let child = (element.shadowRoot ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/**
 * Returns an element and its ancestors as they are rendered.
 * @param {Element | null} element
 */
function lineageOf(element) {
  const lineage = [];
  for (; element; element = parentOf(element)) lineage.push(element);
  return lineage;
}

/**
 * Returns every element below a root, in open shadow roots too.
 * @param {ParentNode} root
 * @param {Element[]} found
 */
function descendantsOf(root, found = []) {
  if (root instanceof Element && root.shadowRoot) descendantsOf(root.shadowRoot, found);
  for (let child = root.firstElementChild; child; child = child.nextElementSibling) {
    found.push(child);
    descendantsOf(child, found);
  }
  return found;
}

/** @param {Element | null} element */
function isFrame(element) {
  return element?.matches("iframe, frame, object, embed") ?? false;
}

/**
 * Returns the innermost element at a point of the viewport.
 * @param {number} x
 * @param {number} y
 */
function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  for (let inner; (inner = element?.shadowRoot?.elementFromPoint(x, y)) && inner !== element; ) element = inner;
  return element;
}

/** Returns the innermost element that has the focus. */
function focusedElement() {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

/**
 * Says whether input that lands on one element reaches another: itself, an ancestor, or a label's field.
 * @param {Element | null} hit
 * @param {Element} element
 */
function reaches(hit, element) {
  return lineageOf(hit).includes(element) || fieldBehind(hit) === element;
}

/**
 * Returns the field to which a label passes a click on an element. A link or a control inside the label keeps the click.
 * @param {Element | null} element
 */
function fieldBehind(element) {
  const taker = lineageOf(element).find((at) => at.matches("label, a[href], button, input, select, textarea"));
  return taker instanceof HTMLLabelElement ? taker.control : null;
}

/**
 * Returns the field that a label stands for, or else the element.
 * @param {Element} element
 */
function fieldOf(element) {
  return (element instanceof HTMLLabelElement && element.control) || element;
}

/**
 * Names an element for a message.
 * @param {Element} element
 */
function briefly(element) {
  const suffix = element.id ? "#" + element.id : element.classList.length ? "." + element.classList[0] : "";
  return clip(element.localName + suffix, 80);
}
