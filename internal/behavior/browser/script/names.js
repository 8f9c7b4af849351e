// What locators know an element by: its role, its accessible name, its labels and its text.

const UNREAD = ["head", "script", "style", "noscript", "template"];

/** @type {Accessibility | undefined} */
let loadedAccessibility;

function accessibility() {
  return (loadedAccessibility ??= loadAccessibility());
}

/**
 * Remembers a function's answers for the rest of the current call, in which the page cannot change.
 * @template T
 * @param {(element: Element) => T} compute
 * @returns {(element: Element) => T}
 */
function remembered(compute) {
  /** @type {Map<Element, T>} */
  const known = new Map();
  return (element) => {
    if (known.size === 0) soon(() => known.clear());
    let answer = known.get(element);
    if (answer === undefined) known.set(element, (answer = compute(element)));
    return answer;
  };
}

const soon = queueMicrotask.bind(window);

/** @param {string} text */
function squeezed(text) {
  return text.replace(/\s+/g, " ").trim();
}

// ARIA gives some fields no role. As in Playwright, a file field is then a button, and any other is a textbox.
const roleOf = remembered((element) => {
  const role = accessibility().getRole(element);
  if (role || !(element instanceof HTMLInputElement) || element.type === "hidden") return role ?? "";
  return element.type === "file" ? "button" : "textbox";
});

const accessibleNameOf = remembered((element) => {
  const name = accessibility().computeAccessibleName(element, { computedStyleSupportsPseudoElements: true, hidden: !isDrawn(element) });
  return squeezed(name || (element.getAttribute("placeholder") ?? ""));
});

/**
 * Returns the text that text= matches against, and the children that it comes from.
 * The text of a drawn element leaves out its hidden children.
 * @type {(element: Element) => {raw: string, text: string, drawn: boolean, children: Element[]}}
 */
const wordsOf = remembered((element) => {
  const drawn = isDrawn(element);
  const children = [];
  let raw = element instanceof HTMLInputElement && !element.matches(FIELD) ? element.value : "";
  for (const child of UNREAD.includes(element.localName) ? [] : childrenOf(element)) {
    if (child instanceof Text) {
      raw += child.data;
    } else if (child instanceof Element) {
      const inner = wordsOf(child);
      if (drawn && !inner.drawn) continue;
      raw += inner.raw || (child.localName === "br" ? " " : "");
      children.push(child);
    }
  }
  return { raw, text: squeezed(raw), drawn, children };
});

/** @param {Element} element */
function labelsOf(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const named = element.getAttribute("aria-labelledby")?.split(/\s+/).flatMap((id) => root.getElementById(id) ?? []) ?? [];
  const labels = [...named, .../** @type {HTMLInputElement} */ (element).labels ?? []];
  // A label that wraps a list would otherwise have the options in its text.
  const own = element.matches("select, textarea") ? wordsOf(element).raw : "";
  const texts = labels.map((label) => squeezed(wordsOf(label).raw.replace(own, "")));
  return [...texts, squeezed(element.getAttribute("aria-label") ?? "")].filter(Boolean);
}

/**
 * Returns one of the states that a role's brackets can ask for, as ARIA spells its value.
 * @param {Element} element
 * @param {string} state
 */
function stateOf(element, state) {
  if (state === "disabled") return String(isDisabled(element));
  if (state === "checked" && element instanceof HTMLInputElement) return element.indeterminate ? "mixed" : String(element.checked);
  if (state === "selected" && element instanceof HTMLOptionElement) return String(element.selected);
  if (state === "expanded" && element.matches("details, summary")) return String(element.closest("details")?.open);
  if (state === "level") return element.getAttribute("aria-level") ?? /^h(\d)$/.exec(element.localName)?.[1];
  return element.getAttribute("aria-" + state) ?? "false";
}
