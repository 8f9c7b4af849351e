// The page bridge: the globals through which a page pushes telemetry and offers handlers. Their names are behavior-mcp's.

/** @type {Map<string, unknown>} what update() was given since the last frame; it counts even if unchanged */
const updates = new Map();

/** @type {Map<string, string>} the JSON last sent for each key of the game state */
const sentTelemetry = new Map();

/** @type {string[]} the keys that are read. Past the limit the list is not updated, because listing every key is slow */
let telemetryKeys = [];

function resendTelemetry() {
  sentTelemetry.clear();
  telemetryKeys = [];
}

/** @param {unknown} data */
function updateTelemetry(data) {
  if (typeof data !== "object" || data === null) return;
  Object.assign((window.__PUTERVISION_GAME_STATE__ ??= {}), data);
  Object.assign(window.__BEHAVIOR_RUNTIME__?.blackboard ?? {}, data);
  for (const [key, value] of Object.entries(data)) {
    if (updates.size < limits.telemetryKeys) updates.set(key, value);
  }
}

/** @param {Event} event */
function hearTelemetry(event) {
  if (event instanceof CustomEvent) updateTelemetry(event.detail);
}

/** @param {AbortSignal} signal */
function installBridge(signal) {
  // The tree stays with the runtime: it may hold text and tool arguments that are not this page's to read.
  window.__BEHAVIOR_RUNTIME__ ??= {
    enabled: true, tickCount: 0, currentStatus: "idle", activeNodePath: "root", blackboard: {}, tree: null,
  };
  window.__BEHAVIOR_RUNTIME__.actions ??= {};
  window.__PUTERVISION_GAME_STATE__ ??= {};
  window.__PUTERVISION_TELEMETRY__ = {
    update: updateTelemetry,
    get: () => ({ ...window.__PUTERVISION_GAME_STATE__ }),
    clear() {
      const state = window.__PUTERVISION_GAME_STATE__ ?? {};
      for (const key of Object.keys(state)) delete state[key];
    },
  };
  addEventListener("putervision:telemetry", hearTelemetry, { capture: true, signal });
}

/**
 * Returns the telemetry that is new since the last frame, whether it came by update() or was assigned.
 * @param {(key: string, read: () => unknown) => Json | undefined} take copies one value into the frame's budget
 * @param {Record<string, string>} errors
 */
function newTelemetry(take, errors) {
  const state = window.__PUTERVISION_GAME_STATE__ ?? {};
  if (telemetryKeys.length <= limits.telemetryKeys) {
    telemetryKeys = [...new Set([...updates.keys(), ...Object.keys(state).slice(0, limits.telemetryKeys + 1)])];
  }
  if (telemetryKeys.length > limits.telemetryKeys) {
    errors.__PUTERVISION_GAME_STATE__ = `it has more than ${limits.telemetryKeys} keys; the rest are ignored`;
  }
  /** @type {Record<string, Json>} */
  const changed = Object.create(null);
  for (const key of telemetryKeys.slice(0, limits.telemetryKeys)) {
    const value = take(key, () => (Object.hasOwn(state, key) ? state[key] : updates.get(key)));
    if (value === undefined) continue;
    const text = stringify(value);
    if (updates.has(key) || sentTelemetry.get(key) !== text) changed[key] = value;
    sentTelemetry.set(key, text);
  }
  updates.clear();
  if (sentTelemetry.size > 2 * limits.telemetryKeys) sentTelemetry.clear();
  return changed;
}

function handlerNames() {
  const actions = window.__BEHAVIOR_RUNTIME__?.actions ?? {};
  return Object.keys(actions).filter((key) => key.length <= limits.message && typeof actions[key] === "function").slice(0, limits.handlers);
}

/**
 * @param {string} handler
 * @param {Json} args
 * @returns {Promise<{value?: Json, fail?: string}>}
 */
async function callHandler(handler, args) {
  const actions = window.__BEHAVIOR_RUNTIME__?.actions ?? {};
  const run = Object.hasOwn(actions, handler) && actions[handler];
  if (typeof run !== "function") {
    const offered = clip(handlerNames().join(", "), 200) || "none";
    return { fail: `the page has no such handler in __BEHAVIOR_RUNTIME__.actions; it has ${offered}` };
  }
  try {
    return { value: copyData(await run.call(actions, args)).value };
  } catch (thrown) {
    return { fail: reasonOf(thrown) };
  }
}

/**
 * Shows the execution's progress to the page.
 * @param {{tickCount?: number, activeNodePath?: string, currentStatus: string}} progress
 */
function showProgress(progress) {
  Object.assign(window.__BEHAVIOR_RUNTIME__ ?? {}, progress);
}
