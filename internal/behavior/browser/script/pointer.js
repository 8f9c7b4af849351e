// Finds where the pointer must go, and waits for a scroll to end.

// Where in an element to look for an uncovered point, as fractions of its size.
const PROBES = [[0.5, 0.5], [0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]];

// The search for an uncovered strip tries this many points at most, and ignores strips thinner than this many pixels.
const MAX_STRIP_PROBES = 40;
const MIN_STRIP_PIXELS = 2;

/** @type {Attempt} */
const OUT_OF_SIGHT = { wait: "is outside the viewport, and scrolling does not bring it in" };

/** @type {Element | null} the element that the latest drag picks up */
let lifted = null;

/** @type {{element: Element, box: DOMRect, view: View} | null} the latest drag's target, and where it was before the press */
let dropTarget = null;

/** @type {WeakSet<Element>} the elements that were visible before the press, if the target was out of reach then */
let visibleBeforeDrag = new WeakSet();

/** @param {Point} point */
function isInViewport({ x, y }) {
  return x >= 0 && y >= 0 && x < innerWidth && y < innerHeight;
}

/**
 * Returns the parts of an element that are in the viewport.
 * @param {Element} element
 */
function areasInView(element) {
  return areasOf(element).flatMap((box) => {
    const left = Math.max(box.left, 0);
    const top = Math.max(box.top, 0);
    const width = Math.min(box.right, innerWidth) - left;
    const height = Math.min(box.bottom, innerHeight) - top;
    return width > 0 && height > 0 ? [new DOMRect(left, top, width, height)] : [];
  });
}

/**
 * Returns points of the part of an element that is in the viewport, the best first.
 * @param {Element} element
 */
function pointsOn(element) {
  return areasInView(element).flatMap(({ x, y, width, height }) =>
    PROBES.map(([across, down]) => ({ x: x + width * across, y: y + height * down })),
  );
}

/**
 * Looks for a strip of an element that nothing covers. It tries the middle of an area, cuts away the box of
 * whatever covers that point, and goes on with the largest area that is left.
 * @param {Element} element
 * @returns {Point | undefined}
 */
function pointOnStrip(element) {
  const areas = areasInView(element);
  for (let probes = 0; probes < MAX_STRIP_PROBES; probes++) {
    const area = areas.sort((a, b) => a.width * a.height - b.width * b.height).pop();
    if (!area) break;
    const point = { x: area.x + area.width / 2, y: area.y + area.height / 2 };
    const hit = elementAt(point.x, point.y);
    if (reaches(hit, element)) return point;
    if (hit) areas.push(...areasAround(hit.getBoundingClientRect(), area));
  }
  return undefined;
}

/**
 * Returns the parts of an area that lie left of, right of, above and below a cover.
 * @param {DOMRect} cover
 * @param {DOMRect} area
 */
function areasAround(cover, { left, top, right, bottom, width, height }) {
  const parts = [
    new DOMRect(left, top, cover.left - left, height),
    new DOMRect(cover.right, top, right - cover.right, height),
    new DOMRect(left, top, width, cover.top - top),
    new DOMRect(left, cover.bottom, width, bottom - cover.bottom),
  ];
  const isSmaller = (/** @type {DOMRect} */ part) => part.width * part.height < width * height;
  return parts.filter((part) => Math.min(part.width, part.height) >= MIN_STRIP_PIXELS && isSmaller(part));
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
  if (!point.wait || purpose === "peek") return point;
  const forDrop = purpose === "drop" ? points().find((at) => takesDrop(element, at)) : undefined;
  return forDrop ?? (exact ? undefined : pointOnStrip(element)) ?? point;
}

/**
 * Says whether a drag may end at a point of its target, although the pointer hits something else there. That may be
 * a cover that came with the drag, such as a picture of the dragged element. It may also be the target's own
 * ancestor, which shows through an outline.
 * @param {Element} target
 * @param {Point} point
 */
function takesDrop(target, { x, y }) {
  const hit = elementAt(x, y);
  return hit !== null && (!visibleBeforeDrag.has(hit) || lineageOf(target).includes(hit));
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
    if (purpose === "peek") dropTarget = { element, box: element.getBoundingClientRect(), view: query.view ?? TOP_VIEW };
    return { ...point, polled: element instanceof HTMLCanvasElement || isFrame(element) };
  };
  const answer = whenReachable(query, act, purpose, offset);
  if (purpose === "peek") visibleBeforeDrag = new WeakSet(answer.wait && !answer.missing ? descendantsOf(document).filter(isVisible) : []);
  return answer;
}

/**
 * Says how far the drag's target has moved since it was found, in the top document's pixels.
 * @returns {Point}
 */
function dropShift() {
  if (!dropTarget || !isVisible(dropTarget.element)) return { x: 0, y: 0 };
  const { element, box, view } = dropTarget;
  const { x, y } = element.getBoundingClientRect();
  return { x: (x - box.x) * view.scaleX, y: (y - box.y) * view.scaleY };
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
 * has moved. So the scroll is over only when the box has moved, if it can, and has then been still for a few real frames.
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
