// Plays paddle.html with Playwright's clock in a loop: input, one frame, one reading.
// Prints page time over real time, and the share of frames on which the paddle was at the ball.
import { chromium } from "playwright-core";

const [executablePath, url, input, seconds] = process.argv.slice(2);
const FRAME_MS = 16; // the length of a frame on Playwright's clock
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();
await page.clock.install({ time: 0 });
await page.goto(url);
await page.clock.pauseAt(60_000);

const start = performance.now();
const first = await page.evaluate("game");
let game = first;
let held;
for (let played = 0; played < seconds * 1000; played += FRAME_MS) {
  if (input === "mouse") {
    await page.mouse.move(game.ball, 380);
  } else {
    const wanted = game.ball < game.paddle - 12 ? "ArrowLeft" : game.ball > game.paddle + 12 ? "ArrowRight" : undefined;
    if (held && held !== wanted) await page.keyboard.up(held);
    if (wanted && held !== wanted) await page.keyboard.down(wanted);
    held = wanted;
  }
  await page.clock.runFor(FRAME_MS);
  game = await page.evaluate("game");
}
console.log((seconds * 1000) / (performance.now() - start), (game.near - first.near) / (game.frames - first.frames));
await browser.close();
