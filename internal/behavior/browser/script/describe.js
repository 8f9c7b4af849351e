// Describes the page to a model: what it can operate, and what a sensor could read.

const INTERACTIVE = `a[href], button, input:not([type=hidden]), select, textarea, summary, canvas, iframe, [onclick],
  [contenteditable]:not([contenteditable=false]), [tabindex]:not([tabindex="-1"]), [role=button], [role=link], [role=checkbox],
  [role=radio], [role=switch], [role=tab], [role=menuitem], [role=option], [role=combobox], [role=textbox], [role=slider]`;

/** @type {Record<string, string>} by tag, or by the type of an input */
const ROLES = {
  a: "link", button: "button", summary: "button", submit: "button", reset: "button", image: "button", file: "button",
  select: "combobox", textarea: "textbox", checkbox: "checkbox", radio: "radio", range: "slider", number: "spinbutton",
  search: "searchbox", canvas: "canvas", iframe: "iframe",
};

const SWITCH = "input[type=checkbox], input[type=radio]";
const ELEMENTS_SCANNED = 20000;
const SHORT_TEXT = 120;
const PREVIEW_DEPTH = 2;
const PREVIEW_FIELDS = 12;

/**
 * @param {ParentNode} root
 * @returns {Generator<Element>}
 */
function* everyElement(root) {
  for (const element of root.querySelectorAll("*")) {
    yield element;
    if (element.shadowRoot) yield* everyElement(element.shadowRoot);
  }
}

/**
 * Many pages make a button of a div, or of a link that has no address. The pointer cursor gives those away.
 * @param {Element} element
 */
function isInteractive(element) {
  if (element.matches(INTERACTIVE)) return true;
  const pointer = (/** @type {Element | undefined} */ at) => at !== undefined && getComputedStyle(at).cursor === "pointer";
  return !element.matches("label, option") && pointer(element) && !pointer(lineageOf(element)[1]);
}

/**
 * Returns a selector that matches this element alone, preferring what is unlikely to change.
 * @param {Element} element
 * @returns {string}
 */
function selectorFor(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const prefix = root instanceof ShadowRoot ? `${selectorFor(root.host)} ${SHADOW_STEP} ` : "";
  const tag = CSS.escape(element.localName);
  const byAttribute = (/** @type {string} */ key) => {
    const value = element.getAttribute(key);
    return value && value.length <= SHORT_TEXT && !/[\0-\x1f]/.test(value) ? `[${key}="${value.replace(/["\\]/g, "\\$&")}"]` : "";
  };
  // The value of any other field is the user's text, perhaps a password.
  const choice = element.matches(SWITCH) ? byAttribute("name") + byAttribute("value") : "";
  const candidates = [
    element.id && "#" + CSS.escape(element.id),
    byAttribute("data-testid"),
    ...[byAttribute("name"), choice, byAttribute("aria-label")].map((part) => part && tag + part),
    ...[...element.classList].map((word) => `${tag}.${CSS.escape(word)}`),
    tag + byAttribute("href"),
  ];
  const unique = candidates.find((candidate) => candidate && candidate.length <= limits.message && root.querySelectorAll(candidate).length === 1);
  if (unique) return prefix + unique;
  const siblings = [...(element.parentNode?.children ?? [])].filter((sibling) => sibling.localName === element.localName);
  const step = siblings.length > 1 ? `${tag}:nth-of-type(${siblings.indexOf(element) + 1})` : tag;
  return element.parentElement ? `${selectorFor(element.parentElement)} > ${step}` : `${prefix}${step}:not(* > *)`;
}

/** @param {Element} element */
function roleOf(element) {
  const kind = element instanceof HTMLInputElement ? element.type : element.localName;
  const implicit = element.matches("a:not([href])") ? undefined : ROLES[kind];
  return element.getAttribute("role") ?? implicit ?? (takesText(element) ? "textbox" : "clickable");
}

/** @param {Element} element */
function nameOf(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const labelledBy = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const labels = [.../** @type {HTMLInputElement} */ (element).labels ?? []];
  const names = [
    labelledBy.map((id) => root.getElementById(id)?.textContent ?? "").join(" "),
    element.getAttribute("aria-label"),
    // A label that wraps its field would otherwise be named after the field's options too.
    labels.flatMap((label) => [...label.childNodes].map((node) => (node.contains(element) ? "" : node.textContent))).join(" "),
    element.matches("input:not([type=button], [type=submit], [type=reset]), textarea, select") ? "" : textOf(element),
    ...["placeholder", "title", "alt"].map((key) => element.getAttribute(key)),
    element.querySelector("[alt]")?.getAttribute("alt"),
  ];
  return clip(names.map((text) => text?.replace(/\s+/g, " ").trim()).find(Boolean) ?? "", SHORT_TEXT);
}

/** @param {Element} element */
function describeElement(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  const isSwitch = element.matches(SWITCH);
  return {
    selector: selectorFor(element),
    role: clip(roleOf(element), SHORT_TEXT),
    name: nameOf(element),
    value: isSwitch ? (element.matches(":checked") ? "checked" : "unchecked") : element.matches("input, textarea, select") ? clip(textOf(element), SHORT_TEXT) : "",
    options: element instanceof HTMLSelectElement ? [...element.options].slice(0, limits.listed).map((o) => clip(o.value, SHORT_TEXT)) : undefined,
    disabled: isDisabled(element),
    denied: denialOf(element) !== undefined,
    box: element.matches("canvas, iframe") ? [x, y, width, height].map(Math.round) : undefined,
  };
}

/**
 * Shows the shape of a value without running its getters.
 * @param {any} value
 * @returns {string}
 */
function previewOf(value, depth = 0) {
  if (typeof value === "function") return "function";
  if (typeof value === "string") return stringify(clip(value, 40));
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Element) return `<${briefly(value)}>`;
  if (ArrayBuffer.isView(value)) return value.constructor.name;
  if (Array.isArray(value)) {
    if (value.length === 0) return "[]";
    return depth > PREVIEW_DEPTH ? "[…]" : `[${previewOf(value[0], depth + 1)}, … ${value.length} in all]`;
  }
  if (depth > PREVIEW_DEPTH) return "{…}";
  const keys = Object.keys(value);
  const fields = keys.slice(0, PREVIEW_FIELDS).map((key) => {
    const field = Object.getOwnPropertyDescriptor(value, key) ?? {};
    return `${key}: ${"value" in field ? previewOf(field.value, depth + 1) : "getter"}`;
  });
  return `{${fields.join(", ")}${keys.length > PREVIEW_FIELDS ? ", …" : ""}}`;
}

/**
 * The browser's own properties of window are accessors, native functions or not enumerable.
 * @returns {[string, () => unknown][]}
 */
function windowGlobals() {
  return Object.keys(window).flatMap((key) => {
    const { value } = Object.getOwnPropertyDescriptor(window, key) ?? {};
    const isNative = typeof value === "function" && Function.prototype.toString.call(value).includes("[native code]");
    const isOurs = /^(chrome$|\d|__BEHAVIOR_RUNTIME__|__PUTERVISION_TELEMETRY__)/.test(key);
    const isEmptyBridge = key === "__PUTERVISION_GAME_STATE__" && Object.keys(value ?? {}).length === 0;
    return value === undefined || isNative || isOurs || isEmptyBridge ? [] : [[key, () => value]];
  });
}

/** @param {[string, () => unknown][]} lexical the page's top-level let, const and class, which window does not list */
function describePage(lexical) {
  const elements = [];
  let scanned = 0;
  let cut = false;
  for (const element of everyElement(document)) {
    const listed = isVisible(element) && isInteractive(element);
    cut = ++scanned > ELEMENTS_SCANNED || (listed && elements.length === limits.listed);
    if (cut) break;
    if (listed) elements.push(describeElement(element));
  }
  const globals = [...lexical, ...windowGlobals()].flatMap(([key, read]) => {
    try {
      return [{ name: clip(key, SHORT_TEXT), preview: clip(previewOf(read()), limits.message) }];
    } catch {
      return []; // declared, but not initialised yet
    }
  });
  // Data comes before functions, because it is what sensors read.
  globals.sort((a, b) => Number(a.preview === "function") - Number(b.preview === "function"));
  return {
    title: clip(document.title, SHORT_TEXT),
    viewport: { width: innerWidth, height: innerHeight },
    text: clip(document.body?.innerText.replace(/\n\s*\n/g, "\n") ?? "", limits.pageText),
    elements,
    globals: globals.slice(0, limits.listed),
    handlers: handlerNames(),
    truncated: cut || globals.length > limits.listed,
  };
}
