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
  return (...args) => {
    listen(); // document.open() removes the guard
    return settings || !isTop ? action(...args) : { wait: "is on a page that is still loading", unready: true };
  };
}

const methods = {
  ledger: showLedger,
  release: releaseUnwanted,
  remove,
  step,
  beginAt,
  /** @param {Denied[]} denied */
  deny: (denied) => void (deniedSelectors = denied),
  aimAtElement: whileRunning(aimAtElement),
  aimText: whileRunning(aimText),
  aimFiles: whileRunning(aimFiles),
  chooseOptions: whileRunning(chooseOptions),
  checkLanding: whileRunning(checkLanding),
  read: whileRunning(readElements),
  fileField: () => fileField,
  chooserRefusal,
  takeOutcome,
  frameNumbered,
  throughFrame,
  pointerArrived,
  dropShift,
  watchScroll,
  scrollEnd: () => scrolling,
  observe,
  nearestTo,
  // These are for a look at the page, which may be at rest.
  tryReading: readElements,
  listMatches,
  describeElements,
  address: () => clip(location.href, limits.message),
};

const topMethods = {
  start: startFrames,
  rest: stopFrames,
  /** @param {Watch[]} watches */
  watch: (watches) => settings && void (settings.computed = watches),
  /** @param {Parameters<typeof showProgress>[0]} progress */
  progress: (progress) => settings && showProgress(progress),
  nextFrame,
  aimAtPoint: whileRunning(aimAtPoint),
  call: whileRunning(callHandler),
  describe: describePage,
  trySensor,
  /** @param {Query[]} queries */
  faults: (queries) => queries.map(faultIn),
};

/** Adds the script's listeners, unless they are there. */
function listen() {
  const { signal } = listeners;
  installLedger(signal);
  addEventListener(SUCCESSION, retire, { signal });
  document.addEventListener("visibilitychange", onVisibilityChange, { signal });
  installGuard(signal);
}

/** An old script would take its successor's presses for its own, and release them. */
function retire() {
  abandon();
  remove();
}

function remove() {
  leave();
  expectRuntime(false);
  listeners.abort();
  Reflect.deleteProperty(window, scriptName);
}

tasks.port1.start();
dispatchEvent(new Event(SUCCESSION));
listen();
const isTop = window === window.top;
// The runtime tells a new iframe soon enough whether to expect it. Until then it may die with a key down there.
expectRuntime(!isTop);
Object.defineProperty(window, scriptName, { value: Object.freeze(isTop ? { ...methods, ...topMethods } : methods), configurable: true });
if (isTop) installBridge(listeners.signal);
if (stepping) installStepping(stepping);
