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

// Animation callbacks run in the order they were requested. Ours is requested again after each frame, which puts it
// after the page's. So it reads the frame that the page has just computed, and not the one before.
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
function readFrame({ serial, watches, computed, readings }) {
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
      const { value, size } = sensorValue(raw);
      if (size + key.length > room) throw `the values of one frame come to more than ${limits.frame} characters of JSON`;
      room -= size + key.length;
      return value;
    } catch (thrown) {
      errors[clip(key, limits.message)] = reasonOf(thrown);
      return undefined;
    }
  }

  /** @type {Record<string, Entry>} the readings that go on in a frame */
  const framed = Object.create(null);

  /** @param {Settings["readings"][0]} declared */
  function readDeclared({ key, source, query, reading }) {
    const { into, fail, value } = readElements(query, reading);
    if (fail) throw `${stringify(clip(source, 80))} ${fail}`;
    if (into) framed[key] = into;
    return value;
  }

  const frame = {
    serial,
    state: document.readyState,
    httpStatus: navigationTiming?.responseStatus,
    sensors: Object.fromEntries([
      ...sensors.map(([key, read]) => [key, take(key, read)]),
      ...readings.map((declared) => [declared.key, take(declared.key, () => readDeclared(declared))]),
    ]),
    framed: readings.length > 0 ? framed : undefined,
    telemetry: newTelemetry(take, errors),
    errors,
    elements: watches.map(({ query, text }) => observe(query, text)),
    computed: computed.length > 0 ? Object.fromEntries(computed.map(sight)) : undefined,
    locked: document.pointerLockElement ? true : undefined,
    handlers: handlerNames(),
    denials: [...denials],
    middle: { x: innerWidth / 2, y: innerHeight / 2 },
  };
  denials.clear();
  return frame;
}

/** @param {Watch} watch */
function sight({ source, query, text }) {
  return [source, { ...observe(query, text), texted: text }];
}

/** @param {unknown} raw */
function sensorValue(raw) {
  if (typeof raw === "function") throw "the value is a function; a sensor is an expression, so call it";
  return copyData(raw);
}

/**
 * Reads a sensor once.
 * @param {[string, () => unknown][]} list of that one sensor
 * @returns {Attempt}
 */
function trySensor([[, read]]) {
  try {
    const raw = read();
    return raw === undefined ? { wait: "is undefined" } : { value: sensorValue(raw).value };
  } catch (thrown) {
    return { fail: reasonOf(thrown) };
  }
}

/**
 * @param {Settings} next
 * @param {[string, () => unknown][]} nextSensors
 */
function startFrames(next, nextSensors) {
  // The call may have been meant for the document before this one.
  if (location.href !== "about:blank" && new URL(next.url).origin !== new URL(location.href).origin) return;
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

/** Stops the frames and drops the aim. An aim that was left behind would block a person's input. */
function leave() {
  stopFrames();
  aim = null;
}

/** A tab can become hidden because the runtime has died. A hidden tab's timers are slow, so checkSilence would be late. */
function onVisibilityChange() {
  if (silenceTimer && document.visibilityState === "hidden") letGo();
  if (window === window.top) post(stringify({ visibility: document.visibilityState }));
}

/** Resolves once the page has run a whole frame. */
function nextFrame() {
  return new Promise((/** @type {(value?: void) => void} */ resolve) => (settings ? frameWaiters.push(resolve) : resolve()));
}
