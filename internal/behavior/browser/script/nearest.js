// Names the locators that come nearest to one that matches nothing.

const NEAREST_NAMED = 3;
const NEAREST_TRIED = 5000;
const LEAST_LIKENESS = 0.3;

/**
 * Says how alike two texts are, from 0 to 1, by the pairs of letters that they share.
 * @param {string} a
 * @param {string} b
 */
function likeness(a, b) {
  const [first, second] = [a, b].map((text) => new Set([...` ${text.toLowerCase()} `.matchAll(/(?=(..))/gs)].map((pair) => pair[1])));
  return (2 * [...first].filter((pair) => second.has(pair)).length) / (first.size + second.size || 1);
}

/**
 * Returns the ways to name an element by words, each as a step and as it is written.
 * @param {Element} element
 * @returns {{step: Step, words: string, written: string}[]}
 */
function waysToName(element) {
  const role = roleOf(element);
  const attribute = (/** @type {string} */ kind) => squeezed(element.getAttribute(ATTRIBUTES[kind]) ?? "");
  const ways = [
    ["testid", attribute("testid")],
    ["role", role && accessibleNameOf(element)],
    ["label", labelsOf(element)[0]],
    ["placeholder", attribute("placeholder")],
    ["text", element.matches(FIELD) ? "" : wordsOf(element).text],
    ["alt", attribute("alt")],
    ["title", attribute("title")],
  ];
  return ways.filter(([, words]) => words && words.length <= SHORT_TEXT).map(([kind, words]) => ({
    step: { kind, value: role, text: { op: "=", value: words } },
    words,
    written: kind === "role" ? `role=${role}[name=${stringify(words)}]` : `${kind}=${stringify(words)}`,
  }));
}

/**
 * @param {Step} step that matched nothing
 * @param {Element} element
 * @returns {[string, number][]} locators of the element, each with how near it is
 */
function rivalsTo({ kind, value = "", text }, element) {
  if (kind === "css") {
    const wanted = value.split(/[\s>+~]+/).at(-1) ?? "";
    const names = [element.id && "#" + CSS.escape(element.id), ...[...element.classList].map((word) => "." + CSS.escape(word))];
    return names.filter(Boolean).map((name) => [name, likeness(name, wanted)]);
  }
  return waysToName(element).map(({ step, words, written }) => {
    const alike = text ? likeness(words, text.value) : 0;
    const sameKind = step.kind === kind && (kind !== "role" || step.value === value);
    // An element of the right role is suggested even if its name is unlike. A text is suggested only if it is alike.
    return [written, alike + (!sameKind ? 0 : kind === "text" ? 0.1 : LEAST_LIKENESS)];
  });
}

/**
 * @param {Query} query
 * @returns {Attempt}
 */
function nearestTo(query) {
  return whenSearched(query, ({ missed }) => {
    if (!missed) return {};
    const { step, scopes } = missed;
    if (step.kind === "nth") return { text: `the steps before nth= have ${scopes.length} matches, counted from 0` };
    const around = step.kind === "has-text" || step.kind === "visible" ? scopes : scopes.flatMap((scope) => descendantsOf(scope));
    const rivals = around.slice(0, NEAREST_TRIED).flatMap((element) => {
      if (!(element instanceof Element) || !isVisible(element)) return [];
      const [best] = rivalsTo(step, element).sort((a, b) => b[1] - a[1]);
      return best?.[1] >= LEAST_LIKENESS ? [best] : [];
    });
    const named = [...new Set(rivals.sort((a, b) => b[1] - a[1]).map(([written]) => written))].slice(0, NEAREST_NAMED);
    return { text: named.length > 0 ? "the nearest are " + named.join(", ") : "" };
  });
}
