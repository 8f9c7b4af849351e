// Random numbers for the stepped clock: a function of the seed, the document and when it began.

// The state of the sfc32 (small fast counting) generator.
const chance = new Uint32Array(4);
const MIXING_ROUNDS = 16;

function randomWord() {
  const [a, b, c, count] = chance;
  const word = (a + b + count) >>> 0;
  chance[0] = b ^ (b >>> 9);
  chance[1] = c + (c << 3);
  chance[2] = ((c << 21) | (c >>> 11)) + word;
  chance[3] = count + 1;
  return word;
}

/** The host and the folder are left out, so that a page gives the same numbers wherever it is served. */
function reseed() {
  const name = window === window.top ? "" : `frame ${location.pathname.split("/").at(-1)}`;
  chance.set([stepping?.seed ?? 0, documentStart, [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) >>> 0, 0), 1]);
  for (let i = 0; i < MIXING_ROUNDS; i++) randomWord();
}

function installChance() {
  reseed();
  Math.random = () => ((randomWord() >>> 5) * 2 ** 26 + (randomWord() >>> 6)) / 2 ** 53;
  intercept(Crypto.prototype, "getRandomValues", (original, self, [array]) => {
    original.call(self, array); // throws for a bad argument, as the page expects
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    for (let i = 0; i < bytes.length; i++) bytes[i] = randomWord();
    return array;
  });
  const digit = (/** @type {string} */ kind) => (kind === "x" ? randomWord() % 16 : 8 + (randomWord() % 4)).toString(16);
  intercept(Crypto.prototype, "randomUUID", () => "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, digit));
}
