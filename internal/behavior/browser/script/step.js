// One step of the stepped clock, in one document. Each piece of the page's work runs until nothing is left of it
// before the next begins, so the order does not depend on how busy the machine is.

// A step runs this many timers at most. On a slow machine it stops at fewer, before the watchdog would call the page hung.
const MAX_TIMERS = 10_000;
const MAX_SLOW_TIMERS = 1000;
const SLOW_STEP_MS = 3000;
const MAX_MESSAGE_ROUNDS = 200;
// This is under the watchdog's five seconds, so that the error names what the step was waiting for.
const WAIT_MS = 4000;

const NativePromise = Promise;
const { addEventListener: addListener } = EventTarget.prototype;
const { postMessage: postToPort } = MessagePort.prototype;
const realNow = performance.now.bind(performance);
const tasks = new MessageChannel();

/**
 * Work that the browser is doing for the page. The stepped clock does not move until it is done.
 * @typedef {{name: string, isStream: () => boolean, done: Promise<unknown>}} Errand
 */

/** @type {Set<Errand>} */
const errands = new Set();

/** @type {Set<string>} what the page has used, since the last step, that the clock does not govern */
const outside = new Set();

/** Whether the page has sent or received a message that may not have been dealt with. */
let messaged = false;

/**
 * Runs callbacks in one task, as the browser does. Each is a listener of its own, so its promises settle before
 * the next begins, and what it throws is reported as uncaught.
 * @param {(() => void)[]} callbacks
 * @returns {Promise<unknown>}
 */
function runTask(callbacks) {
  return new NativePromise((resolve) => {
    for (const callback of [...callbacks, resolve]) addListener.call(tasks.port1, "message", callback, { once: true });
    postToPort.call(tasks.port2, null);
  });
}

/** Waits until the page has nothing left to do at this instant. */
async function drain() {
  timerDepth = 0;
  noteDiversions();
  for (let round = 0; round < MAX_MESSAGE_ROUNDS; round++) {
    const owed = owesFrame();
    if (!owed && !messaged && errands.size === 0) return;
    messaged = false;
    await finishErrands();
    await (owed ? realFrame() : runTask([]));
  }
  outside.add("messages or requests that never stop");
}

async function finishErrands() {
  for (const errand of [...errands]) {
    let timer = 0;
    await new NativePromise((resolve) => {
      errand.done.then(resolve);
      timer = later(resolve, WAIT_MS);
    });
    cancelLater(timer);
    if (!errands.delete(errand)) continue;
    if (!errand.isStream()) throw `${clip(errand.name, 200)} did not finish in ${WAIT_MS / 1000} s, and the stepped clock waits for it`;
    outside.add("a stream");
  }
}

/**
 * Moves the document on by one frame.
 * @param {number} from page time, which a new document may not have reached
 * @param {number} to
 */
async function advance(from, to) {
  beginAt(from);
  await drain();
  for (let fired = 0, began = realNow(), timer; (timer = nextTimer(to)); fired++) {
    const most = realNow() - began < SLOW_STEP_MS ? MAX_TIMERS : MAX_SLOW_TIMERS;
    if (fired >= most) throw `the page ran ${fired} timers in one frame, and sets more without end`;
    await runTask([fire.bind(null, timer)]);
    await drain();
  }
  moveClock(to);
  if (phases.size > 0) {
    advanceAnimations(to - from);
    await NativePromise.resolve();
    await drain();
  }
  if (frameCallbacks.size === 0) return;
  await runTask([...frameCallbacks].map(([id, callback]) => () => frameCallbacks.delete(id) && callback(to - documentStart)));
  await drain();
}

/**
 * Does the parts of a step that the runtime asks for.
 * @param {{from: number, to: number, advance: boolean, render: boolean, sense: boolean}} order
 */
async function step(order) {
  try {
    if (order.render) await realFrame();
    await (order.advance ? advance(order.from, order.to) : drain());
    // The browser reports a rejection that nothing handled in a task of its own, which belongs to this step.
    await runTask([]);
  } catch (thrown) {
    return stringify({ fault: reasonOf(thrown) });
  }
  const used = [...outside];
  outside.clear();
  const down = [...ledger.values()].map(({ id }) => id);
  return stringify({ ...(order.sense && settings ? readFrame(settings) : {}), outside: used, down });
}

/**
 * @template T
 * @param {Promise<T>} work
 * @param {string} name
 */
function runErrand(work, name, isStream = () => false) {
  /** @type {Errand} */
  const errand = { name, isStream, done: work.then(() => errands.delete(errand), () => errands.delete(errand)) };
  errands.add(errand);
  messaged = true;
  return work.then((value) => value); // a promise that nobody has handled, so that a rejection is still reported
}

function installErrands() {
  const global = /** @type {any} */ (window);
  /** @type {[unknown, string[]][]} */
  const promising = [
    [window, ["createImageBitmap"]],
    [Blob.prototype, ["arrayBuffer", "bytes", "text"]],
    [HTMLImageElement.prototype, ["decode"]],
    [FontFace.prototype, ["load"]],
    [FontFaceSet.prototype, ["load"]],
    [BaseAudioContext.prototype, ["decodeAudioData"]],
    [WebAssembly, ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]],
    [global.SubtleCrypto?.prototype, ["decrypt", "deriveBits", "deriveKey", "digest", "encrypt", "importKey", "sign", "verify"]],
  ];
  for (const [owner, names] of promising) {
    for (const name of names) intercept(owner, name, (start, self, args) => runErrand(start.apply(self, args), `a call of ${name}`));
  }
  intercept(window, "fetch", (start, self, args) => runErrand(start.apply(self, args), `the request for ${args[0]?.url ?? args[0]}`));
  for (const name of ["arrayBuffer", "blob", "bytes", "formData", "json", "text"]) {
    intercept(Response.prototype, name, (read, /** @type {Response} */ response) =>
      runErrand(read.call(response), `the answer from ${response.url}`, () => !response.headers.has("content-length")),
    );
  }
  /** @type {WeakMap<XMLHttpRequest, string>} */
  const addresses = new WeakMap();
  intercept(XMLHttpRequest.prototype, "open", (open, request, args) => {
    request.dispatchEvent(new Event(scriptName)); // opening it again ends what it was doing, with no event
    addresses.set(request, args[1]);
    return open.apply(request, args);
  });
  intercept(XMLHttpRequest.prototype, "send", (send, /** @type {XMLHttpRequest} */ request, args) => {
    send.apply(request, args);
    if (request.readyState === request.DONE) return;
    const over = new NativePromise((resolve) => {
      for (const type of ["loadend", scriptName]) addListener.call(request, type, resolve, { once: true });
    });
    const isStream = () => request.readyState !== request.OPENED && request.getResponseHeader("content-length") === null;
    runErrand(over, `the request for ${addresses.get(request)}`, isStream);
  });
  onCall(MessagePort.prototype, ["postMessage"], () => (messaged = true));
  addEventListener("message", () => (messaged = true), true);
}

function installWarnings() {
  const global = /** @type {any} */ (window);
  const constructors = {
    Worker: "workers", SharedWorker: "workers", AudioContext: "audio or video",
    WebSocket: "a stream", EventSource: "a stream", WebTransport: "a stream", RTCPeerConnection: "a stream",
  };
  for (const [name, kind] of Object.entries(constructors)) {
    global[name] &&= new Proxy(global[name], { construct: (Real, args, as) => (outside.add(kind), Reflect.construct(Real, args, as)) });
  }
  onCall(global.ServiceWorkerContainer?.prototype, ["register"], () => outside.add("workers"));
  onCall(HTMLMediaElement.prototype, ["play"], () => outside.add("audio or video"));
  onCall(IDBFactory.prototype, ["open"], () => outside.add("IndexedDB"));
  onCall(ReadableStream.prototype, ["getReader", "pipeTo", "pipeThrough", "values"], () => outside.add("a stream"));
  onCall(window, ["fetch"], () => outside.add("the network"));
  onCall(XMLHttpRequest.prototype, ["send"], () => outside.add("the network"));
}

/** @param {{epoch: number}} clock */
function installStepping({ epoch }) {
  installDates(epoch);
  installTimers();
  installChance();
  installErrands();
  installWarnings();
  installRendering();
}
