// What both sample pages use.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** Returns a source of numbers in [0, 1) that repeats when the page is opened as sample:NAME?seed=N. */
function seededRandom() {
  const { seed } = document.documentElement.dataset;
  if (!seed) return Math.random;
  let counter = Number(seed) * 1000;
  return () => {
    const wave = Math.sin(++counter) * 43758.5453;
    return wave - Math.floor(wave);
  };
}
