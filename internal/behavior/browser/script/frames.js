// Reads the page on every animation frame and sends what it finds to the runtime.

// With no word from the runtime for this long, and this many frames, it is taken for dead.
const SILENCE_MS = 2000;
const SILENCE_FRAMES = 45;

// Taken before the page's scripts can replace them with polyfills or fake timers.
const requestFrame = requestAnimationFrame.bind(window);
const cancelFrame = cancelAnimationFrame.bind(window);
const later = setTimeout.bind(window);
const clock = performance.now.bind(performance);

/** @type {Settings | null} null while no tree is running here */
let settings = null;

/** @type {[string, () => unknown][]} */
let sensors = [];

/** @type {(() => void)[]} */
let frameWaiters = [];

const [navigationTiming] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));

let frameRequest = 0;
let heardAt = 0;
let framesUnheard = 0;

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
  if (++framesUnheard > SILENCE_FRAMES && clock() - heardAt > SILENCE_MS) {
    leave();
    everywhere("releaseAll");
    post(stringify({ abandoned: true }));
    return;
  }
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
  hearRuntime({ currentStatus: "running" });
  requestLast();
}

function stopFrames() {
  settings = null;
  deniedSelectors = [];
  cancelFrame(frameRequest);
  wakeFrameWaiters();
  showProgress({ currentStatus: "idle" });
}

/** Stops for good, so that the aim of an action that was under way swallows nobody's input. */
function leave() {
  stopFrames();
  aim = null;
}

/** The runtime releases everything before it rests. If a release went astray and it is gone by now, we make up for it. */
function rest() {
  stopFrames();
  everywhere("releaseSoon");
}

/** A tab can become hidden because the runtime has died, and then no frame comes to find that out. */
function onVisibilityChange() {
  if (settings && document.visibilityState === "hidden") everywhere("releaseAll");
  post(stringify({ visibility: document.visibilityState }));
}

/**
 * @param {Parameters<typeof showProgress>[0]} progress
 * @param {string[]} up the keys and buttons that the runtime has lately released
 */
function hearRuntime(progress, up = []) {
  if (!settings) return;
  heardAt = clock();
  framesUnheard = 0;
  showProgress(progress);
  everywhere("beat", up);
}

/** Resolves once the page has run a whole frame. */
function nextFrame() {
  return new Promise((/** @type {(value?: void) => void} */ resolve) => (settings ? frameWaiters.push(resolve) : resolve()));
}
