// Says where each iframe lies in this document. The script never looks inside an iframe: the runtime calls the script there.

/** @type {WeakMap<object, number>} by a frame's window, since a frame that is moved in the document is a new one */
const frameNumbers = new WeakMap();

/** @type {Map<number, WeakRef<Element>>} */
const numberedFrames = new Map();
let lastFrameNumber = 0;

/** @type {Point | null} where the pointer was last seen in a frame's own document */
let pointerSeen = null;

/** @type {View} */
const TOP_VIEW = { x: 0, y: 0, scaleX: 1, scaleY: 1 };

/**
 * Returns the number by which the runtime knows a frame.
 * @param {Element} frame
 */
function numberOf(frame) {
  const key = /** @type {HTMLIFrameElement} */ (frame).contentWindow ?? frame;
  const known = frameNumbers.get(key);
  if (known) return known;
  for (const number of numberedFrames.keys()) {
    if (!frameNumbered(number)?.isConnected) numberedFrames.delete(number);
  }
  frameNumbers.set(key, ++lastFrameNumber);
  numberedFrames.set(lastFrameNumber, new WeakRef(frame));
  return lastFrameNumber;
}

/** @param {number} number */
function frameNumbered(number) {
  return numberedFrames.get(number)?.deref();
}

/**
 * Returns where a frame's viewport lies, given where this document's does.
 * @param {Element} frame
 * @returns {View}
 */
function viewInto(frame, outer = TOP_VIEW) {
  const box = frame.getBoundingClientRect();
  const { offsetWidth, offsetHeight } = /** @type {HTMLElement} */ (frame);
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const scaleX = box.width / offsetWidth || 1;
  const scaleY = box.height / offsetHeight || 1;
  const x = box.x + (frame.clientLeft + parseFloat(paddingLeft)) * scaleX;
  const y = box.y + (frame.clientTop + parseFloat(paddingTop)) * scaleY;
  return { ...seenThrough(outer, { x, y }), scaleX: scaleX * outer.scaleX, scaleY: scaleY * outer.scaleY };
}

/**
 * @param {View} view
 * @param {Point} point
 * @returns {Point}
 */
function seenThrough(view, { x, y }) {
  return { x: view.x + x * view.scaleX, y: view.y + y * view.scaleY };
}

/**
 * Turns a point of a frame into one of this document, once the pointer can reach it.
 * @param {number} number
 * @param {Point} point
 * @param {Purpose} purpose
 * @returns {Attempt}
 */
function throughFrame(number, point, purpose) {
  const frame = frameNumbered(number);
  if (!frame?.isConnected) return { fail: "was in a frame that has been removed" };
  const reached = bringInReach(frame, purpose, () => seenThrough(viewInto(frame), point));
  if (!reached.wait && purpose === "click") aim = { element: frame, outcome: "unseen" };
  return reached;
}

/**
 * Says whether the pointer has come to a point of this frame. The browser picks the iframe by the last picture that it drew.
 * So just after a scroll, a move may go to the wrong document.
 * @param {Point} point
 */
async function pointerArrived({ x, y }) {
  const arrived = pointerSeen !== null && Math.hypot(pointerSeen.x - x, pointerSeen.y - y) < 3;
  pointerSeen = null;
  if (!arrived) await realFrame();
  return arrived;
}

/** @param {PointerEvent} event */
function notePointer(event) {
  if (event.isTrusted) pointerSeen = { x: event.clientX, y: event.clientY };
}
