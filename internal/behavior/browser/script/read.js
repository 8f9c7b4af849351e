// Reads elements, for the read leaf, declared sensors and conditions.

/** @type {Record<string, (element: Element, name: string, view: View) => unknown>} */
const READERS = {
  text: (element) => (!isVisible(element) ? "" : element.matches(FIELD) ? textOf(element) : textOf(element).trim()),
  content: (element) => element.textContent,
  value: valueOf,
  name: (element) => accessibleNameOf(element),
  tag: (element) => element.localName,
  state: (element) => ({
    visible: isVisible(element),
    enabled: !isDisabled(element),
    checked: stateOf(fieldOf(element), "checked") === "true",
    selected: stateOf(element, "selected") === "true",
    expanded: stateOf(element, "expanded") === "true",
    pressed: stateOf(element, "pressed") === "true",
    focused: focusedElement() === element,
  }),
  box: (element, _name, view) => boxOf(element, view),
  attribute: (element, name) => (/^value$/i.test(name) && element.matches("input[type=password i]") ? "" : element.getAttribute(name)),
  style: (element, name) => getComputedStyle(element).getPropertyValue(name),
};

/** @param {Element} element */
function valueOf(element) {
  const field = fieldOf(element);
  if (field instanceof HTMLSelectElement && field.multiple) return [...field.selectedOptions].map((option) => option.value);
  if (field instanceof HTMLInputElement && field.files) return [...field.files].map((file) => file.name);
  if (field instanceof HTMLInputElement || (field instanceof HTMLElement && field.isContentEditable)) return textOf(field);
  return Reflect.get(field, "value") ?? field.getAttribute("aria-valuenow");
}

/**
 * Returns an element's box in the top document's viewport, which is where clicks go.
 * @param {Element} element
 * @param {View} view
 */
function boxOf(element, view) {
  const box = element.getBoundingClientRect();
  const { x, y } = seenThrough(view, box);
  const width = box.width * view.scaleX;
  const height = box.height * view.scaleY;
  const sides = Object.entries({ x, y, width, height, center_x: x + width / 2, center_y: y + height / 2 });
  return Object.fromEntries(sides.map(([side, pixels]) => [side, Math.round(pixels * 100) / 100]));
}

/**
 * @param {Query} query
 * @param {Reading} reading
 * @returns {Attempt}
 */
function readElements(query, { fields, named, all }) {
  const counts = fields[0].kind === "count";

  /** @param {Element} element */
  function read(element) {
    const values = fields.map(({ kind, name }) => [name, READERS[kind](element, name, query.view ?? TOP_VIEW)]);
    return named ? Object.fromEntries(values) : values[0][1];
  }

  /**
   * @param {Found} found
   * @returns {Attempt}
   */
  function answer({ matches }) {
    if (counts) return { value: matches.length };
    if (all && matches.length > limits.read) {
      return { fail: `matches ${matches.length} elements, and the limit for "all" is ${limits.read}` };
    }
    const element = all ? undefined : choose(matches, query.strict, true);
    if (!all && !element) return MISSING;
    if (element && fields.some(({ kind }) => kind === "text" || kind === "box") && !isVisible(element)) return { wait: "is not visible" };
    try {
      return { value: copyData(element ? read(element) : matches.map(read)).value };
    } catch (thrown) {
      return { fail: `cannot be read: ${reasonOf(thrown)}` };
    }
  }

  return whenSearched(query, answer, { every: counts || all });
}

/**
 * Returns what conditions need to know of an element: whether it is visible, and its text.
 * @param {Query} query
 * @param {boolean} text
 * @returns {Attempt}
 */
function observe(query, text) {
  return whenSearched(query, ({ matches }) => {
    const element = choose(matches, query.strict);
    const visible = element !== undefined && isVisible(element);
    return { visible, text: visible && text ? clip(textOf(element), limits.elementText) : undefined };
  });
}
