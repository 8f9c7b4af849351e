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
  // These only read the page, and also work while no tree is running.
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

/** Removes this script when a newer one is installed. Otherwise it would release the newer one's presses. */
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
// A new iframe checks on the runtime from the start. The runtime could die with a key down there before its first call.
expectRuntime(!isTop);
Object.defineProperty(window, scriptName, { value: Object.freeze(isTop ? { ...methods, ...topMethods } : methods), configurable: true });
if (isTop) installBridge(listeners.signal);
if (stepping) installStepping(stepping);
