// The page's half of each action: one attempt, answered at once. The runtime sends the input, and tries
// again on the next frame for as long as the answer is "wait".

// The browser shows these as pickers, which take no typed text.
const PICKED_TYPES = ["color", "date", "datetime-local", "month", "range", "time", "week"];
const UNTYPED_TYPES = ["button", "checkbox", "file", "hidden", "image", "radio", "reset", "submit"];

/**
 * Focuses a field, and selects its text or moves the caret to the end.
 * @param {Query | null} query null for whatever has the focus
 * @param {Typing} typing
 * @returns {Attempt}
 */
function aimText(query, typing) {
  if (query) {
    return whenReachable(query, (element) => {
      const field = fieldOf(element);
      if (takesText(field)) return prepareField(field, typing);
      if (typing.keys && field instanceof HTMLElement) field.focus();
      return typing.keys && focusedElement() === field ? { enter: "keys" } : { fail: `is ${briefly(field)}, which takes no text` };
    });
  }
  const focused = focusedElement();
  const denied = denialOf(focused);
  if (denied) return { denied };
  return focused && takesText(focused) ? prepareField(focused, typing) : { enter: "keys" };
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
 * @param {Typing} typing
 * @returns {Attempt}
 */
function prepareField(field, { text, append, keys }) {
  if (field.matches(":read-only:not([type=color], [type=range])")) return { wait: "is read-only" };
  if (field.matches("input[type=number i]") && !append && !keys && text.trim() && !/\p{Nd}/u.test(text)) {
    return { fail: "is a number field, and the text has no digit" };
  }
  field.focus();
  if (field instanceof HTMLInputElement && PICKED_TYPES.includes(field.type)) return setPicked(field, text);
  if (!hasFocus(field)) return { wait: "does not take the focus" };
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
 * Says whether keys would go to a field. For a part of an editor, it is the editor that has the focus.
 * @param {HTMLElement} field
 */
function hasFocus(field) {
  const focused = focusedElement();
  return focused === field || (focused instanceof HTMLElement && focused.isContentEditable && focused.contains(field));
}

/**
 * @param {HTMLInputElement} field
 * @param {string} text
 * @returns {Attempt}
 */
function setPicked(field, text) {
  const trial = /** @type {HTMLInputElement} */ (field.cloneNode());
  trial.value = text;
  if (trial.value.toLowerCase() !== text.toLowerCase()) {
    return { fail: `is a ${field.type} field, which does not take ${stringify(clip(text, 80))}` };
  }
  // React replaces the field's setter, and ignores the event after that one is used. So this uses the prototype's setter.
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
 * Chooses options by their value or, failing that, their label. No input event can reach the native list.
 * @param {Query} query
 * @param {string[]} values
 * @returns {Attempt}
 */
function chooseOptions(query, values) {
  return whenReachable(query, (element) => {
    const list = fieldOf(element);
    if (!(list instanceof HTMLSelectElement)) return { fail: `is ${briefly(list)}, not a select element; click it, then click the option` };
    if (values.length !== 1 && !list.multiple) return { fail: `takes one option, not ${values.length}, since it is not "multiple"` };
    const options = [...list.options];
    /** @type {Set<HTMLOptionElement>} */
    const chosen = new Set();
    for (const value of values) {
      const option = options.find((o) => o.value === value) ?? options.find((o) => o.label.trim() === value);
      const offered = () => clip(options.map((o) => stringify(o.value)).join(", "), 200);
      if (!option) return { wait: `has no option ${stringify(clip(value, 80))}; it has ${offered()}` };
      if (option.matches(":disabled")) return { wait: `has the option ${stringify(option.value)} disabled` };
      if (denialOf(option)) return { denied: denialOf(option) };
      chosen.add(option);
    }
    list.focus();
    list.selectedIndex = -1;
    for (const option of chosen) option.selected = true;
    announceChange(list);
    return {};
  });
}

/** @type {HTMLInputElement | undefined} the field that aimFiles last found */
let fileField;

/**
 * Finds a file field, which may be hidden. Any other element is clicked, for it to open a file chooser.
 * @param {Query} query
 * @param {number} count of the files
 * @returns {Attempt}
 */
function aimFiles(query, count) {
  /**
   * @param {Found} found
   * @returns {Attempt}
   */
  function attempt({ matches }) {
    const element = choose(matches, query.strict, true);
    if (!element) return MISSING;
    const field = fieldOf(element);
    if (!(field instanceof HTMLInputElement && field.type === "file")) {
      return count > 0 ? { enter: "chooser" } : { fail: "is not a file field, so an empty list of files cannot clear it" };
    }
    if (denialOf(element)) return { denied: denialOf(element) };
    if (isDisabled(field)) return { wait: "is disabled" };
    if (count === 0) return clearFiles(field);
    if (field.webkitdirectory) return { fail: "takes a folder, and upload gives only files" };
    if (count > 1 && !field.multiple) return { fail: `takes one file, not ${count}` };
    fileField = field;
    return {};
  }

  return whenSearched(query, attempt, { input: true });
}

/**
 * Empties a file field. The browser's own command ignores an empty list of files.
 * @param {HTMLInputElement} field
 * @returns {Attempt}
 */
function clearFiles(field) {
  if (field.files?.length) {
    field.value = "";
    announceChange(field);
  }
  return {};
}

/**
 * Says why the field of a file chooser may not be given files, if it may not.
 * @param {HTMLInputElement} field
 */
function chooserRefusal(field) {
  return denialOf(field) ?? (field.webkitdirectory ? "the file chooser asks for a folder, and upload gives only files" : undefined);
}

/** Ends the aim, and says whether the input reached its element. A new document has no aim, and gives no outcome. */
function takeOutcome() {
  const ended = aim;
  aim = null;
  return { outcome: ended?.edited?.() ? "hit" : ended?.outcome, denied: ended?.denied };
}
