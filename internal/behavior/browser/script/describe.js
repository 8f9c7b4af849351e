// Describes the page to a model: what it can operate, and what a sensor could read.

const INTERACTIVE = `a[href], button, input:not([type=hidden]), select, textarea, summary, canvas, iframe, [onclick],
  [contenteditable]:not([contenteditable=false]), [tabindex]:not([tabindex="-1"]), [role=button], [role=link], [role=checkbox],
  [role=radio], [role=switch], [role=tab], [role=menuitem], [role=option], [role=combobox], [role=textbox], [role=slider]`;

const SWITCH = "input[type=checkbox], input[type=radio]";
const ELEMENTS_SCANNED = 20000;
const SHORT_TEXT = 120;
const PREVIEW_DEPTH = 2;
const PREVIEW_FIELDS = 12;

/**
 * Many pages make a button of a div, or of a link that has no address. The pointer cursor gives those away.
 * @param {Element} element
 */
function isInteractive(element) {
  if (element.matches(INTERACTIVE)) return true;
  const pointer = (/** @type {Element | undefined} */ at) => at !== undefined && getComputedStyle(at).cursor === "pointer";
  return !element.matches("label, option") && pointer(element) && !pointer(parentOf(element) ?? undefined);
}

/**
 * Returns a selector that matches this element alone, preferring what is unlikely to change.
 * @param {Element} element
 * @returns {string}
 */
function selectorFor(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const prefix = root instanceof ShadowRoot ? `${selectorFor(root.host)} >>> ` : "";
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
  const unique = candidates.find((css) => css && css.length <= limits.message && root.querySelectorAll(css).length === 1);
  if (unique) return prefix + unique;
  const siblings = [...(element.parentNode?.children ?? [])].filter((sibling) => sibling.localName === element.localName);
  const step = siblings.length > 1 ? `${tag}:nth-of-type(${siblings.indexOf(element) + 1})` : tag;
  return element.parentElement ? `${selectorFor(element.parentElement)} > ${step}` : `${prefix}${step}:not(* > *)`;
}

/**
 * Returns a locator that goes by what a user sees, if there is one that finds this element.
 * @param {Element} element
 */
function locatorFor(element) {
  const ways = waysToName(element).map(({ step, written }) => {
    const { matches } = matchSteps([step], [document], { enough: MATCHES_TRIED });
    return { written, matches, index: matches.findIndex((match) => reaches(match, element)) };
  }).filter(({ index }) => index >= 0);
  const unique = ways.find(({ matches }) => matches.length === 1);
  return unique?.written ?? (ways[0] && `${ways[0].written} >> nth=${ways[0].index}`);
}

/** @param {Element} element */
function kindOf(element) {
  if (element.matches("canvas, iframe")) return element.getAttribute("role") ?? element.localName;
  return roleOf(element) || (takesText(element) ? "textbox" : isInteractive(element) ? "clickable" : "");
}

/** @param {Element} element */
function nameOf(element) {
  const shown = () => (element.matches(FIELD) ? "" : squeezed(textOf(element)) || element.querySelector("[alt]")?.getAttribute("alt"));
  return clip(accessibleNameOf(element) || shown() || "", SHORT_TEXT);
}

/**
 * @param {Element} element
 * @param {View} view
 */
function describeElement(element, view) {
  const { x, y, width, height } = boxOf(element, view);
  const entered = element.matches("input, textarea, select") ? clip(textOf(element), SHORT_TEXT) : "";
  const options = element instanceof HTMLSelectElement ? [...element.options].slice(0, limits.listed) : undefined;
  return {
    selector: selectorFor(element),
    locator: locatorFor(element),
    role: clip(kindOf(element), SHORT_TEXT),
    name: nameOf(element),
    value: element.matches(SWITCH) ? (element.matches(":checked") ? "checked" : "unchecked") : entered,
    options: options?.map((option) => clip(option.value, SHORT_TEXT)),
    disabled: isDisabled(element),
    hidden: !isVisible(element),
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
  if (typeof value === "function" && (depth > 0 || Object.keys(value).length === 0)) return "function";
  if (typeof value === "string") return stringify(clip(value, 40));
  if (Object(value) !== value) return String(value);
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
  // A function's static fields often hold a game's one instance.
  return `${typeof value === "function" ? "function " : ""}{${fields.join(", ")}${keys.length > PREVIEW_FIELDS ? ", …" : ""}}`;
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

/**
 * Lists this document's interactive elements and its frames.
 * @param {View} view
 * @param {number} room for how many elements
 */
function describeElements(view, room) {
  const all = descendantsOf(document);
  const listed = all.slice(0, ELEMENTS_SCANNED).filter((element) => isVisible(element) && isInteractive(element));
  return {
    elements: listed.slice(0, room).map((element) => describeElement(element, view)),
    frames: listed.filter(isFrame).map((frame) => ({ selector: selectorFor(frame), frame: numberOf(frame), view: viewInto(frame, view) })),
    truncated: all.length > ELEMENTS_SCANNED || listed.length > room,
  };
}

/**
 * Says what a locator matches, and which of the matches an action would use.
 * @param {Query} query
 * @param {number} room
 * @returns {Attempt}
 */
function listMatches(query, room) {
  const list = (/** @type {Found} */ { matches }) => ({
    value: { count: matches.length, matches: matches.slice(0, room).map((element) => describeElement(element, query.view ?? TOP_VIEW)) },
  });
  return whenSearched(query, list, { every: true });
}

/** Lists what the page has stored by name only, since the values may be a login. */
function storageKeys() {
  const keys = (/** @type {() => string[]} */ list) => {
    try {
      return list().filter(Boolean).sort().slice(0, limits.listed).map((key) => clip(key, SHORT_TEXT));
    } catch {
      return []; // the document has no origin to store under
    }
  };
  return {
    local: keys(() => Object.keys(localStorage)),
    session: keys(() => Object.keys(sessionStorage)),
    cookies: keys(() => document.cookie.split("; ").map((cookie) => cookie.slice(0, Math.max(cookie.indexOf("="), 0)))),
  };
}

/** @param {[string, () => unknown][]} lexical the page's top-level let, const and class, which window does not list */
function describePage(lexical) {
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
    text: clip(document.body ? textOf(document.body).replace(/\n\s*\n/g, "\n") : "", limits.pageText),
    storage: storageKeys(),
    globals: globals.slice(0, limits.listed),
    handlers: handlerNames(),
    truncated: globals.length > limits.listed,
  };
}
