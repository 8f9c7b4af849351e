// Handles animations and layout events under the stepped clock. The runtime has stopped the document's timeline, and
// each step moves the animations on. The browser sends the events of animations, scrolling, hovering and observers
// only in a real frame, which is one that it draws. So a step waits for a real frame if the page listens for such an event.

const ANIMATION_EVENTS = [
  "animationstart", "animationiteration", "animationend", "animationcancel", "finish", "cancel",
  "transitionrun", "transitionstart", "transitionend", "transitioncancel",
  "webkitanimationstart", "webkitanimationiteration", "webkitanimationend", "webkittransitionend",
];
const SCROLL_EVENTS = ["scroll", "scrollend"];
const HOVER_EVENTS = ["mouseover", "mouseout", "mouseenter", "mouseleave", "pointerover", "pointerout", "pointerenter", "pointerleave"];
// A frame that is out of sight gets no real frames.
const REAL_FRAME_MS = 1000;
const HIDDEN_FRAME_MS = 100;

/** @type {Set<string>} the types of event that the page has added listeners for */
const listenedTypes = new Set();

/** @type {Set<WeakRef<ShadowRoot>>} kept because document.getAnimations() leaves out shadow roots */
const shadowRoots = new Set();

/** @type {Map<Animation, string>} how far each had come when last looked at */
let phases = new Map();

const unrendered = { changed: false, scrolled: false, observed: false, offset: "0,0" };
let observesLayout = false;
let pointerIsOver = false;

function allAnimations() {
  const found = document.getAnimations(); // which also brings styles up to date, so that transitions start at a known point
  for (const ref of shadowRoots) {
    const root = ref.deref();
    if (root) found.push(...root.getAnimations());
    else shadowRoots.delete(ref);
  }
  return found.filter((animation) => animation.timeline instanceof DocumentTimeline);
}

/** @param {number} ms */
function advanceAnimations(ms) {
  for (const animation of phases.keys()) {
    if (animation.playState !== "running" || animation.playbackRate === 0) continue;
    const time = Math.round((Number(animation.currentTime) + ms * animation.playbackRate) * 1000) / 1000;
    const over = animation.playbackRate > 0 ? time >= Number(animation.effect?.getComputedTiming().endTime) : time <= 0;
    if (over) animation.finish();
    else animation.currentTime = time;
  }
}

/** @param {Animation} animation */
function phaseOf(animation) {
  const { currentIteration, localTime, delay = 0 } = animation.effect?.getComputedTiming() ?? {};
  return `${animation.playState} ${currentIteration} ${Number(localTime) < delay}`;
}

/**
 * @param {string[]} types
 * @param {unknown[]} targets on which a handler may have been set as a property
 */
function isHeard(types, targets) {
  return types.some((type) => listenedTypes.has(type) || [...targets, document, window].some((at) => Reflect.get(Object(at), "on" + type)));
}

/** Says whether a real frame would send the page an event. It clears the pending changes, so the caller must run that frame. */
function owesFrame() {
  const before = phases;
  phases = new Map(allAnimations().map((animation) => [animation, phaseOf(animation)]));
  const animated = [...before.keys(), ...phases.keys()].some((animation) => {
    const target = /** @type {KeyframeEffect | null} */ (animation.effect)?.target ?? null;
    return before.get(animation) !== phases.get(animation) && isHeard(ANIMATION_EVENTS, [animation, ...lineageOf(target)]);
  });
  const watchesScroll = observesLayout || isHeard(SCROLL_EVENTS, []);
  const offset = watchesScroll ? `${scrollX},${scrollY}` : unrendered.offset;
  const scrolled = unrendered.scrolled || offset !== unrendered.offset;
  const watchesLayout = observesLayout || (pointerIsOver && isHeard(HOVER_EVENTS, []));
  const owed = animated || unrendered.observed || (scrolled && watchesScroll) || ((unrendered.changed || scrolled) && watchesLayout);
  Object.assign(unrendered, { changed: false, scrolled: false, observed: false, offset });
  return owed;
}

async function realFrame() {
  await new NativePromise((resolve) => {
    requestFrame(resolve);
    later(resolve, window === window.top ? REAL_FRAME_MS : HIDDEN_FRAME_MS);
  });
  // The first task runs after the frame has ended. The second runs after any task that the frame posted.
  await runTask([]);
  await runTask([]);
}

function installRendering() {
  const timeline = Object.getOwnPropertyDescriptor(AnimationTimeline.prototype, "currentTime");
  const lead = () => pageTime - documentStart - timeline?.get?.call(document.timeline);
  const shifted = (/** @type {number} */ sign) => (/** @type {unknown} */ time) => (typeof time === "number" ? time + sign * lead() : time);
  interceptProperty(AnimationTimeline.prototype, "currentTime", {
    get: (time) => (typeof time === "number" ? pageTime - documentStart : time),
  });
  interceptProperty(Animation.prototype, "startTime", { get: shifted(+1), set: shifted(-1) });

  const mutations = new MutationObserver(() => (unrendered.changed = true));
  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  const watch = (/** @type {Node} */ root) => mutations.observe(root, everything);
  watch(document);
  addEventListener("pointermove", () => (pointerIsOver = true), { capture: true, once: true });
  intercept(Element.prototype, "attachShadow", (attach, self, args) => {
    const root = attach.apply(self, args);
    shadowRoots.add(new WeakRef(root));
    watch(root);
    return root;
  });
  onCall(EventTarget.prototype, ["addEventListener"], ([type]) => listenedTypes.add(String(type).toLowerCase()));
  for (const { prototype } of [ResizeObserver, IntersectionObserver]) {
    onCall(prototype, ["observe"], () => (observesLayout = unrendered.observed = true));
  }
  onCall(Element.prototype, ["scroll", "scrollTo", "scrollBy", "scrollIntoView"], () => (unrendered.scrolled = true));
  for (const name of ["scrollTop", "scrollLeft"]) {
    interceptProperty(Element.prototype, name, { set: (offset) => ((unrendered.scrolled = true), offset) });
  }
}

/**
 * @param {unknown} owner
 * @param {string[]} names of its methods
 * @param {(args: unknown[]) => unknown} note
 */
function onCall(owner, names, note) {
  for (const name of names) intercept(owner, name, (original, self, args) => (note(args), original.apply(self, args)));
}
