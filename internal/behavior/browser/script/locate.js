// The one resolver of locators, for actions, conditions, readings and deniedSelectors. The runtime parses them.

// Plain CSS stops at this many matches, so that a selector which matches a whole table does not delay a frame.
const MATCHES_TRIED = 100;
const MATCHES_NAMED = 3;

/** @type {Record<string, string>} */
const ATTRIBUTES = { placeholder: "placeholder", testid: "data-testid", alt: "alt", title: "title" };

/**
 * @param {TextMatch} wanted
 * @returns {(text: string) => boolean} for a text whose white space has been squeezed
 */
function testFor({ op, value, flags }) {
  if (op === "~") {
    const pattern = new RegExp(value, flags);
    return (text) => pattern.test(text);
  }
  const fold = (/** @type {string} */ text) => (flags ? text.toLowerCase() : text);
  const part = fold(squeezed(value));
  if (op === "=") return (text) => fold(text) === part;
  const method = op === "^=" ? "startsWith" : op === "$=" ? "endsWith" : "includes";
  return (text) => fold(text)[method](part);
}

/**
 * Returns the test that a step puts to each element.
 * @param {Step} step
 * @param {boolean} hiddenToo
 * @returns {(element: Element) => boolean}
 */
function filterFor({ kind, value, text, states = {} }, hiddenToo) {
  const fits = text ? testFor(text) : () => true;
  switch (kind) {
    case "visible":
      return (element) => String(isVisible(element)) === value;
    case "has-text":
      return (element) => fits(wordsOf(element).text);
    case "label":
      return (element) => labelsOf(element).some(fits);
    case "text": {
      const ownText = (/** @type {Node} */ node) => node instanceof Text && node.data.trim() !== "" && fits(squeezed(node.data));
      return (element) => {
        const { text: whole, children } = wordsOf(element);
        if (whole === "") return false;
        const smallest = fits(whole) && !children.some((child) => fits(wordsOf(child).text));
        const mixed = text?.op === "=" && children.length > 0 && [...element.childNodes].some(ownText);
        return (smallest || mixed) && !element.closest("head");
      };
    }
    case "role": {
      const { "include-hidden": anyHidden, ...asked } = states;
      return (element) =>
        roleOf(element) === value &&
        (hiddenToo || anyHidden === "true" || (isDrawn(element) && !element.closest('[aria-hidden="true"]'))) &&
        Object.entries(asked).every(([state, wanted]) => stateOf(element, state) === wanted) &&
        (!text || fits(accessibleNameOf(element)));
    }
    default:
      return (element) => element.hasAttribute(ATTRIBUTES[kind]) && fits(squeezed(element.getAttribute(ATTRIBUTES[kind]) ?? ""));
  }
}

/**
 * @param {Step} step
 * @param {ParentNode[]} scopes the matches of the step before, or the roots
 * @param {boolean} hiddenToo
 * @returns {Generator<Element>}
 */
function* matchStep(step, scopes, hiddenToo) {
  const elements = scopes.filter((scope) => scope instanceof Element);
  switch (step.kind) {
    case "css":
      for (const scope of scopes) yield* scope.querySelectorAll(step.value ?? "");
      return;
    case "nth":
      return yield* elements.slice(step.index ?? 0).slice(0, (step.index ?? 0) < -elements.length ? 0 : 1);
    case "parent":
      return yield* elements.flatMap((element) => parentOf(element) ?? []);
    case "visible":
    case "has-text":
      return yield* elements.filter(filterFor(step, hiddenToo));
  }
  const fits = filterFor(step, hiddenToo);
  for (const scope of scopes) {
    if (step.kind === "text" && scope instanceof Element && fits(scope)) yield scope;
    for (const element of descendantsOf(scope)) if (fits(element)) yield element;
  }
}

/**
 * Follows the steps between two ">>>".
 * @param {Step[]} steps
 * @param {ParentNode[]} roots
 * @param {{enough?: number, hiddenToo?: boolean}} [options] enough ends a step at that many matches
 * @returns {Found}
 */
function matchSteps(steps, roots, { enough = Infinity, hiddenToo = false } = {}) {
  let scopes = roots;
  /** @type {Element[]} */
  let matches = [];
  for (const step of steps) {
    /** @type {Set<Element>} */
    const found = new Set();
    for (const element of matchStep(step, scopes, hiddenToo)) {
      if (found.add(element).size >= enough) break;
      if (found.size > limits.matches) throw `matches more than ${limits.matches} elements, which is the limit; make it narrower`;
    }
    if (found.size === 0) return { matches: [], missed: { step, scopes } };
    scopes = matches = [...found];
  }
  return { matches };
}

/**
 * Finds a locator's matches, or else the frame in which the search goes on.
 * @param {Query} query
 * @param {boolean} [every] false lets plain CSS stop early
 * @returns {Found}
 * @throws {string} why the locator cannot be used
 */
function search(query, every) {
  const { parts, strict, view } = query;
  const fault = (query.fault ??= faultIn(query));
  if (fault) throw fault;
  const options = { enough: strict || every ? Infinity : MATCHES_TRIED };
  let found = matchSteps(parts[0], [document], options);
  for (let i = 1; i < parts.length && !found.missed; i++) {
    const roots = found.matches.flatMap((element) => element.shadowRoot ?? []);
    if (roots.length === 0) {
      const frame = choose(found.matches.filter(isFrame), strict);
      if (!frame || !isVisible(frame)) return { matches: [] };
      const rest = { parts: parts.slice(i), strict, view: viewInto(frame, view) };
      return { matches: [], frame, enter: { frame: numberOf(frame), query: rest } };
    }
    found = matchSteps(parts[i], roots, options);
  }
  return found;
}

/**
 * Says what is wrong with a locator's CSS or patterns, or returns "".
 * @param {Query} query
 */
function faultIn({ parts, strict }) {
  for (const { kind, value = "", text } of parts.flat()) {
    try {
      if (kind === "css") document.createDocumentFragment().querySelector(value);
      if (text) testFor(text);
    } catch (thrown) {
      if (kind !== "css") return `is not a valid locator: ${reasonOf(thrown)}`;
      return strict ? `has the step ${stringify(clip(value, 80))}, which is not a valid CSS selector` : "is not a valid CSS selector";
    }
  }
  return "";
}

/**
 * Picks the one element that a locator means: its visible match, or else its first.
 * @param {Element[]} matches
 * @param {boolean} strict
 * @param {boolean} [hiddenWillDo] if true, several hidden matches are ambiguous too
 * @returns {Element | undefined}
 * @throws {string} if the locator is ambiguous
 */
function choose(matches, strict, hiddenWillDo) {
  if (!strict) return matches.find(isVisible) ?? matches[0];
  const visible = matches.filter(isVisible);
  const rivals = visible.length === 0 && hiddenWillDo ? matches : visible;
  if (rivals.length <= 1) return rivals[0] ?? matches[0];
  const named = rivals
    .slice(0, MATCHES_NAMED)
    .map((rival) => `${briefly(rival)} ${stringify(clip(wordsOf(rival).text, 30))} (nth=${matches.indexOf(rival)})`);
  throw `is ambiguous: it matches ${rivals.length} elements, such as ${named.join(", ")}; make it narrower, or add ">> nth=N"`;
}

/**
 * Searches for a locator, and returns what use returns for the matches.
 * If the locator leads into an iframe, it returns that iframe instead. If the locator is faulty, it returns the fault.
 * @template R
 * @param {Query} query
 * @param {(found: Found) => R} use
 * @param {{every?: boolean, input?: boolean}} [options] input may not enter a denied frame
 * @returns {R | Attempt}
 */
function whenSearched(query, use, { every, input } = {}) {
  try {
    const found = search(query, every);
    const denied = input && denialOf(found.frame ?? null);
    return denied ? { denied } : found.enter ? { into: found.enter } : use(found);
  } catch (thrown) {
    return { fail: reasonOf(thrown) };
  }
}

/** @type {Attempt} */
const MISSING = { wait: "matches no element", missing: true };
