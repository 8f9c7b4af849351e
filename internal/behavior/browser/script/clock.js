// The stepped clock: the time that the page reads, and its timers. It moves only when the runtime steps it.
// Chrome's own virtual time does not serve, because it neither drives animation frames nor stops for input.

/** Milliseconds of page time since the tab opened, and when this document began. */
let pageTime = 0;
let documentStart = 0;

// A script that spins until the time has changed would never end. After this many readings at one instant,
// each further one adds a microsecond.
const FREE_READINGS = 100_000;
let readings = 0;
let shownTime = 0;

// As in HTML, a timer that is nested this deep waits at least NESTED_DELAY_MS.
const FREE_NESTING = 5;
const NESTED_DELAY_MS = 4;
const IDLE_MS = 10;

/** @typedef {{id: number, due: number, depth: number, every?: number, run: () => void}} Timer */

/** @type {Map<number, Timer>} in the order they were set */
const timers = new Map();

/** @type {Map<number, FrameRequestCallback>} */
const frameCallbacks = new Map();

let lastTimerId = 0;
let timerDepth = 0;

/** @param {number} time */
function moveClock(time) {
  pageTime = Math.max(pageTime, time);
  shownTime = Math.max(shownTime, pageTime);
  readings = 0;
}

function readClock() {
  if (++readings > FREE_READINGS) shownTime += 0.001;
  return shownTime;
}

/**
 * Moves a new document on to the tab's time, as if it had begun then.
 * @param {number} time
 */
function beginAt(time) {
  const gap = time - pageTime;
  if (gap <= 0) return;
  documentStart += gap;
  for (const timer of timers.values()) timer.due += gap;
  moveClock(time);
  reseed();
}

/**
 * @param {Timer} timer
 * @param {number} delay
 */
function schedule(timer, delay) {
  timer.due = pageTime + Math.max(delay, timerDepth > FREE_NESTING ? NESTED_DELAY_MS : 0);
  timer.depth = timerDepth + 1;
  timers.delete(timer.id);
  timers.set(timer.id, timer);
  return timer.id;
}

/**
 * @param {boolean} repeats
 * @returns {(handler: TimerHandler, delay?: number, ...args: unknown[]) => number}
 */
function timerSetter(repeats) {
  return (handler, delay = 0, ...args) => {
    const run = () => (typeof handler === "function" ? handler.apply(window, args) : window.eval(handler));
    return schedule({ id: ++lastTimerId, due: 0, depth: 0, every: repeats ? delay | 0 : undefined, run }, delay | 0);
  };
}

/**
 * Returns the timer that is due first, if one is due by a time.
 * @param {number} time
 */
function nextTimer(time) {
  let first;
  for (const timer of timers.values()) {
    if (timer.due <= time && (!first || timer.due < first.due)) first = timer;
  }
  return first;
}

/** @param {Timer} timer */
function fire(timer) {
  if (!timers.delete(timer.id)) return;
  moveClock(timer.due);
  timerDepth = timer.depth;
  if (timer.every !== undefined) schedule(timer, timer.every);
  timer.run();
}

/**
 * Puts a function of ours in place of one of the browser's, which it is given to call.
 * @param {any} owner
 * @param {string} name
 * @param {(original: Function, self: any, args: any[]) => unknown} apply
 */
function intercept(owner, name, apply) {
  if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], { apply });
}

/**
 * Replaces a getter, a setter or both. Each is given the browser's own.
 * @param {object} owner
 * @param {string} name
 * @param {{get?: (own: any, self: any) => unknown, set?: (value: any) => unknown}} change
 */
function interceptProperty(owner, name, change) {
  const { get, set } = Object.getOwnPropertyDescriptor(owner, name) ?? {};
  Object.defineProperty(owner, name, {
    get() {
      return change.get ? change.get(get?.call(this), this) : get?.call(this);
    },
    set: set && function (/** @type {unknown} */ value) {
      // @ts-expect-error this is whatever the page set the property on
      set.call(this, change.set ? change.set(value) : value);
    },
  });
}

/** @param {number} epoch the date at page time 0 */
function installDates(epoch) {
  const today = () => Math.floor(epoch + readClock());
  intercept(Date, "now", today);
  window.Date = Date.prototype.constructor = new Proxy(Date, {
    apply: (Real) => new Real(today()).toString(),
    construct: (Real, args, kind) => Reflect.construct(Real, args.length ? args : [today()], kind),
  });
  const formats = Intl.DateTimeFormat.prototype;
  interceptProperty(formats, "format", { get: (format) => (date = today()) => format(date) });
  intercept(formats, "formatToParts", (format, self, [date = today()]) => format.call(self, date));
  const temporal = Reflect.get(window, "Temporal");
  const instant = () => temporal.Instant.fromEpochMilliseconds(today());
  intercept(temporal?.Now, "instant", instant);
  for (const part of ["zonedDateTime", "PlainDateTime", "PlainDate", "PlainTime"]) {
    intercept(temporal?.Now, part.replace("P", "p") + "ISO", (_original, _self, [zone = temporal.Now.timeZoneId()]) => {
      const zoned = instant().toZonedDateTimeISO(zone);
      return zoned["to" + part]?.() ?? zoned;
    });
  }

  intercept(Performance.prototype, "now", () => readClock() - documentStart);
  interceptProperty(Performance.prototype, "timeOrigin", { get: () => epoch + documentStart });
  /** @type {WeakMap<Event, number>} */
  const stamps = new WeakMap();
  const stamp = (/** @type {Event} */ event) => stamps.get(event) ?? stamps.set(event, shownTime - documentStart).get(event);
  interceptProperty(Event.prototype, "timeStamp", { get: (_own, event) => stamp(event) });
  // A page may keep an input event, and read its time later.
  for (const type of [...GUARDED_EVENTS, "pointermove", "mousemove", "wheel"]) {
    addEventListener(type, stamp, { capture: true, passive: true });
  }
}

function installTimers() {
  const setOnce = timerSetter(false);
  const clear = (/** @type {unknown} */ id) => void timers.delete(Number(id));
  Object.assign(window, {
    setTimeout: setOnce,
    setInterval: timerSetter(true),
    requestIdleCallback(/** @type {IdleRequestCallback} */ callback) {
      let left = IDLE_MS;
      return setOnce(() => callback({ didTimeout: false, timeRemaining: () => Math.max((left -= 0.01), 0) }), IDLE_MS);
    },
    clearTimeout: clear,
    clearInterval: clear,
    cancelIdleCallback: clear,
    requestAnimationFrame(/** @type {FrameRequestCallback} */ callback) {
      frameCallbacks.set(++lastTimerId, callback);
      return lastTimerId;
    },
    cancelAnimationFrame: (/** @type {number} */ id) => void frameCallbacks.delete(id),
  });
  Object.assign(window, { webkitRequestAnimationFrame: requestAnimationFrame, webkitCancelAnimationFrame: cancelAnimationFrame });
  intercept(AbortSignal, "timeout", (_original, _self, [ms]) => {
    const controller = new AbortController();
    setOnce(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), ms);
    return controller.signal;
  });
}
