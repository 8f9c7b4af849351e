// Turns the page's values into bounded JSON.

// Taken before the page's scripts can replace it.
const { stringify } = JSON;

/**
 * @param {string} text
 * @param {number} most
 */
function clip(text, most) {
  return text.length > most ? text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, "") + "…" : text;
}

/** @param {unknown} thrown */
function reasonOf(thrown) {
  try {
    return clip(String(thrown), limits.message);
  } catch {
    return "it threw something that has no text";
  }
}

/**
 * Copies a value as JSON.stringify would see it, giving up as soon as it is too large.
 * @param {unknown} root
 * @returns {{value: Json, size: number}} the size is that of its JSON, in characters
 * @throws {string} why it cannot be copied
 */
function copyData(root) {
  /** @type {object[]} */
  const ancestors = [];
  let size = -1; // each value is counted with a comma, and the root has none

  /** @param {number} characters */
  function spend(characters) {
    size += characters;
    if (size > limits.value) throw `the value is larger than ${limits.value} characters of JSON; pick out the fields that the tree needs`;
  }

  /** @param {string} text counted with its comma or colon; a long one is refused before it is escaped */
  function spendText(text) {
    spend(text.length);
    spend(stringify(text).length - text.length + 1);
  }

  /**
   * @param {any} value
   * @returns {Json}
   */
  function copy(value) {
    if (typeof value === "bigint") value = Number(value);
    if (typeof value === "object" && typeof value?.toJSON === "function") value = value.toJSON();
    if (typeof value === "string") {
      spendText(value);
      return value;
    }
    if (typeof value !== "object" || value === null) {
      const scalar = typeof value === "boolean" || Number.isFinite(value) ? value : null;
      spend(String(scalar).length + 1);
      return scalar;
    }
    if (value instanceof Node) throw "the value holds a DOM node; read a property of it, such as .textContent";
    if (value instanceof Promise) throw "the value holds a promise; a frame cannot wait for one";
    if (ancestors.includes(value)) throw "the value is cyclic; pick out the fields that the tree needs";
    if (ancestors.length >= limits.depth) throw `the value is nested deeper than ${limits.depth} levels`;
    spend(2);
    const empty = size;
    ancestors.push(value);
    const isList = Array.isArray(value) || ArrayBuffer.isView(value) || value instanceof Set;
    const result = isList ? Array.from(/** @type {Iterable<unknown>} */ (value), copy) : copyFields(value);
    ancestors.pop();
    if (size === empty) spend(1); // else the last entry's comma stands for the closing bracket
    return result;
  }

  /** @param {any} object */
  function copyFields(object) {
    /** @type {Record<string, Json>} */
    const fields = Object.create(null);
    for (const key of object instanceof Map ? object.keys() : Object.keys(object)) {
      const field = object instanceof Map ? object.get(key) : object[key];
      if (field === undefined || typeof field === "function") continue;
      spendText(String(key));
      fields[String(key)] = copy(field);
    }
    return fields;
  }

  return { value: copy(root), size };
}
