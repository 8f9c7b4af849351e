// Installs the script, and lists what the runtime may call.

const listeners = new AbortController();

/** A new script sends this to any that a killed runtime left in the document. */
const SUCCESSION = "ethogram-succession";

/**
 * A call can arrive just after a navigation, in a document that the runtime has not approved.
 * @template {unknown[]} A
 * @template R
 * @param {(...args: A) => R} action
 * @returns {(...args: A) => R | Attempt}
 */
function whileRunning(action) {
  return (...args) => (settings ? action(...args) : { wait: "is on a page that is still loading", unready: true });
}

const methods = {
  start: startFrames,
  rest,
  beat: hearRuntime,
  nextFrame,
  aimPointer: whileRunning(aimPointer),
  aimKey: whileRunning(aimKey),
  aimText: whileRunning(aimText),
  chooseOption: whileRunning(chooseOption),
  call: whileRunning(callHandler),
  takeOutcome,
  describe: describePage,
  // Input that goes to a frame inside the page is not seen from here.
  pressed: () => (isFrame(document.activeElement) ? null : [...pressed.keys()]),
  /** @param {string[]} selectors */
  invalid: (selectors) => selectors.filter((selector) => !isSelector(selector)),
  remove() {
    leave();
    everywhere("remove");
    Reflect.deleteProperty(window, scriptName);
  },
};

/** Adds the script's listeners, unless they are there. */
function listen() {
  const { signal } = listeners;
  installTracker(signal);
  addEventListener(SUCCESSION, retire, { signal });
  if (window !== window.top) return;
  installGuard(signal);
  addEventListener("message", hearIframe, { capture: true, signal });
  addEventListener("pagehide", leave, { signal });
  document.addEventListener("visibilitychange", onVisibilityChange, { signal });
}

/** An old script would take its successor's presses for its own, and release them. */
function retire() {
  if (window === window.top) leave();
  releaseByScript();
  pressed.clear();
  listeners.abort();
}

dispatchEvent(new Event(SUCCESSION));
listen();
if (window === window.top) {
  Object.defineProperty(window, scriptName, { value: Object.freeze(methods), configurable: true });
  installBridge(listeners.signal);
} else {
  joinTop();
}
