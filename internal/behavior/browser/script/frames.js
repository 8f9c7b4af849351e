// Reads the page on every animation frame and sends what it finds to the runtime.

// Taken before the page's scripts can replace them with polyfills or fake timers.
const requestFrame = requestAnimationFrame.bind(window);
const cancelFrame = cancelAnimationFrame.bind(window);
const later = setTimeout.bind(window);
const cancelLater = clearTimeout.bind(window);
const repeat = setInterval.bind(window);
const stopRepeating = clearInterval.bind(window);

/** @type {Settings | null} null while no tree is running here */
let settings = null;

/** @type {[string, () => unknown][]} */
let sensors = [];

/** @type {(() => void)[]} */
let frameWaiters = [];

const [navigationTiming] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));

let frameRequest = 0;

// Callbacks run in the order they were requested. Asking again once the frame is over puts ours behind
// the page's, so that we read the frame the page has just computed and not the one before.
const afterFrame = new MessageChannel();
afterFrame.port1.onmessage = () => {
  if (settings) requestLast();
};

function requestLast() {
  cancelFrame(frameRequest);
  frameRequest = requestFrame(onFrame);
}

function onFrame() {
  if (!settings) return;
  requestLast();
  afterFrame.port2.postMessage(null);
  post(stringify(readFrame(settings)));
  wakeFrameWaiters();
}

function wakeFrameWaiters() {
  for (const wake of frameWaiters.splice(0)) wake();
}

/** @param {Settings} settings */
function readFrame({ serial, watches }) {
  /** @type {Record<string, string>} */
  const errors = Object.create(null);
  let room = limits.frame;

  /**
   * @param {string} key
   * @param {() => unknown} read
   */
  function take(key, read) {
    try {
      const raw = read();
      if (raw === undefined) return undefined;
      if (typeof raw === "function") throw "the value is a function; a sensor is an expression, so call it";
      const { value, size } = copyData(raw);
      if (size + key.length > room) throw `the values of one frame come to more than ${limits.frame} characters of JSON`;
      room -= size + key.length;
      return value;
    } catch (thrown) {
      errors[clip(key, limits.message)] = reasonOf(thrown);
      return undefined;
    }
  }

  const frame = {
    serial,
    state: document.readyState,
    httpStatus: navigationTiming?.responseStatus,
    sensors: Object.fromEntries(sensors.map(([key, read]) => [key, take(key, read)])),
    telemetry: newTelemetry(take, errors),
    errors,
    elements: watches.map(({ selector, text }) => {
      const element = elementOf(selector);
      return { visible: element !== undefined && isVisible(element), text: element && text ? clip(textOf(element), limits.elementText) : "" };
    }),
    handlers: handlerNames(),
    denials: [...denials],
    middle: { x: innerWidth / 2, y: innerHeight / 2 },
  };
  denials.clear();
  return frame;
}

/**
 * @param {Settings} next
 * @param {[string, () => unknown][]} nextSensors
 */
function startFrames(next, nextSensors) {
  // The call may have been meant for the document before this one.
  if (new URL(next.url).origin !== new URL(location.href).origin) return;
  settings = next;
  sensors = nextSensors;
  deniedSelectors = next.denied;
  resendTelemetry();
  showProgress({ currentStatus: "running" });
  expectRuntime(true);
  if (!stepping) requestLast();
}

function stopFrames() {
  settings = null;
  deniedSelectors = [];
  cancelFrame(frameRequest);
  wakeFrameWaiters();
  if (window === window.top) showProgress({ currentStatus: "idle" });
}

/** Stops for good, so that the aim of an action that was under way swallows nobody's input. */
function leave() {
  stopFrames();
  aim = null;
}

/** A tab can become hidden because the runtime has died, and then the timer that would find that out is slowed down. */
function onVisibilityChange() {
  if (silenceTimer && document.visibilityState === "hidden") letGo();
  if (window === window.top) post(stringify({ visibility: document.visibilityState }));
}

/** Resolves once the page has run a whole frame. */
function nextFrame() {
  return new Promise((/** @type {(value?: void) => void} */ resolve) => (settings ? frameWaiters.push(resolve) : resolve()));
}
