// Finds where the pointer must go, and sees a scroll to its end.

// Where in an element to look for an uncovered point, as fractions of its size.
const PROBES = [[0.5, 0.5], [0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]];

/** @type {Attempt} */
const OUT_OF_SIGHT = { wait: "is outside the viewport, and scrolling does not bring it in" };

/** @type {Element | null} what the last drag was to lift */
let lifted = null;

/** @param {Point} point */
function isInViewport({ x, y }) {
  return x >= 0 && y >= 0 && x < innerWidth && y < innerHeight;
}

/**
 * Returns points of the part of an element that is in the viewport, the best first.
 * @param {Element} element
 */
function pointsOn(element) {
  return areasOf(element).flatMap((box) => {
    const left = Math.max(box.left, 0);
    const top = Math.max(box.top, 0);
    const width = Math.min(box.right, innerWidth) - left;
    const height = Math.min(box.bottom, innerHeight) - top;
    return width > 0 && height > 0 ? PROBES.map(([across, down]) => ({ x: left + width * across, y: top + height * down })) : [];
  });
}

/**
 * Returns the first of some points at which the pointer reaches an element.
 * @param {Element} element
 * @param {Point[]} points
 * @param {Element | null} passing a cover that does not count
 * @returns {Attempt}
 */
function firstReaching(element, points, passing) {
  let cover = null;
  for (const point of points.filter(isInViewport)) {
    const hit = elementAt(point.x, point.y);
    if (reaches(hit, element) || (passing && !passing.contains(element) && reaches(hit, passing))) return point;
    cover ??= hit;
  }
  return cover ? { wait: `is covered by ${briefly(cover)}` } : OUT_OF_SIGHT;
}

/**
 * Finds a point at which the pointer reaches an element, and scrolls if it must.
 * @param {Element} element
 * @param {Purpose} purpose
 * @param {() => Point} [exact] the only point that will do
 * @returns {Attempt}
 */
function bringInReach(element, purpose, exact) {
  const points = () => (exact ? [exact()] : pointsOn(element));
  const passing = purpose === "peek" || purpose === "drop" ? lifted : null;
  let point = firstReaching(element, points(), passing);
  if (point.wait && purpose !== "peek") {
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const wanted = exact?.();
    if (wanted && !isInViewport(wanted)) {
      // The element is larger than the viewport.
      scrollBy({ left: wanted.x - innerWidth / 2, top: wanted.y - innerHeight / 2, behavior: "instant" });
    }
    point = firstReaching(element, points(), passing);
  }
  // During a drag, a picture of what is dragged may well cover the place where it is to go.
  return point.wait && purpose === "drop" ? (points().find(isInViewport) ?? point) : point;
}

/**
 * Waits, one attempt at a time, for a locator's element to be visible, enabled and uncovered.
 * @param {Query} query
 * @param {(element: Element, point: Attempt) => Attempt} act
 * @param {Purpose} [purpose]
 * @param {Point | null} [offset] from the top left of the element, inside its border
 * @returns {Attempt}
 */
function whenReachable(query, act, purpose = "hover", offset = null) {
  /** @param {Found} found */
  function attempt({ matches }) {
    const element = choose(matches, query.strict);
    if (!element) return MISSING;
    if (denialOf(element)) return { denied: denialOf(element) };
    if (!isVisible(element)) return { wait: "is not visible" };
    if (isDisabled(element)) return { wait: "is disabled" };
    const exact = (/** @type {Point} */ { x, y }) => {
      const box = element.getBoundingClientRect();
      return { x: box.x + element.clientLeft + x, y: box.y + element.clientTop + y };
    };
    const { width, height } = element.getBoundingClientRect();
    if (offset && (Math.min(offset.x, offset.y) < 0 || offset.x > width || offset.y > height)) {
      return { wait: `is ${Math.round(width)} by ${Math.round(height)} pixels, so (${offset.x}, ${offset.y}) is outside it` };
    }
    const point = bringInReach(element, purpose, offset ? () => exact(offset) : undefined);
    const denied = point.wait ? undefined : denialOf(elementAt(point.x ?? 0, point.y ?? 0));
    return point.wait ? point : denied ? { denied } : act(element, point);
  }

  return whenSearched(query, attempt, { input: true });
}

/**
 * Finds where the pointer must go. For a click, it also sets the guard to judge where the click lands.
 * @param {Query} query
 * @param {Purpose} purpose
 * @param {Point | null} offset
 */
function aimAtElement(query, purpose, offset) {
  /** @type {Parameters<typeof whenReachable>[1]} */
  const act = (element, point) => {
    if (purpose === "click") aim = { element, outcome: "unseen" };
    if (purpose === "lift") lifted = element;
    return { ...point, polled: element instanceof HTMLCanvasElement || isFrame(element) };
  };
  return whenReachable(query, act, purpose, offset);
}

/**
 * @param {Partial<Point>} point by default the middle of the viewport
 * @param {Purpose} purpose
 * @returns {Attempt}
 */
function aimAtPoint({ x = innerWidth / 2, y = innerHeight / 2 }, purpose) {
  if (!isInViewport({ x, y })) return { fail: `is at (${x}, ${y}), outside the viewport, which is ${innerWidth} by ${innerHeight}` };
  if (purpose === "click") aim = { element: null, outcome: "unseen" };
  if (purpose === "lift") lifted = elementAt(x, y);
  return { x, y, polled: true };
}

const STILL_FRAMES = 3;
const MAX_SCROLL_FRAMES = 120;

/** @type {Promise<void> | undefined} */
let scrolling;

/**
 * Starts to watch what a turn of the wheel at a point will scroll. The browser acknowledges the wheel before anything
 * has moved, so the scroll is over only when something that could move has, and real frames then find it still.
 * @param {Point} point
 * @param {number} dx
 * @param {number} dy
 * @returns {Attempt}
 */
function watchScroll({ x, y }, dx, dy) {
  const hit = elementAt(x, y);
  const boxes = lineageOf(hit);
  const offsets = () => boxes.map((box) => `${box.scrollLeft},${box.scrollTop}`).join();
  let last = offsets();
  // A box may keep the wheel from those around it.
  const taker = boxes.find((box) => canScroll(box, dx, dy) || getComputedStyle(box).overscrollBehavior !== "auto");
  let owed = !isFrame(hit) && taker !== undefined && canScroll(taker, dx, dy);
  /** @type {Event | undefined} */
  let wheel;
  const watch = new AbortController();
  addListener.call(window, "wheel", (event) => (wheel = event), { capture: true, passive: true, signal: watch.signal });
  scrolling = (async () => {
    for (let frames = 0, still = 0; still < STILL_FRAMES && frames < MAX_SCROLL_FRAMES; frames++) {
      await realFrame();
      const moved = last !== (last = offsets());
      owed &&= !moved && !wheel?.defaultPrevented;
      still = moved || owed || (!wheel && !isFrame(hit)) ? 0 : still + 1;
    }
    watch.abort();
  })();
  return {};
}

/**
 * @param {Element} box
 * @param {number} dx
 * @param {number} dy
 */
function canScroll(box, dx, dy) {
  const isPage = box === document.scrollingElement;
  // The page scrolls as its root says or, if that says nothing, its body.
  const root = document.documentElement;
  const deciding = !isPage ? box : getComputedStyle(root).overflow === "visible" ? (document.body ?? root) : root;
  const { overflowX, overflowY } = getComputedStyle(deciding);
  const scrolls = (/** @type {string} */ overflow) => overflow === "auto" || overflow === "scroll" || (isPage && overflow === "visible");
  const hasRoom = (/** @type {number} */ by, /** @type {number} */ at, /** @type {number} */ most) =>
    (by <= -1 && at >= 1) || (by >= 1 && at <= most - 1);
  return (
    (scrolls(overflowX) && hasRoom(dx, box.scrollLeft, box.scrollWidth - box.clientWidth)) ||
    (scrolls(overflowY) && hasRoom(dy, box.scrollTop, box.scrollHeight - box.clientHeight))
  );
}
