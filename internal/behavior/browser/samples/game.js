// A star falls in under a second, so one tool call per move cannot win. The game polls its keys once a
// step, as most do, and never takes more than one step a frame, so a slow machine slows it down fairly.

const WIDTH = 640;
const HEIGHT = 400;
const STEP_MS = 1000 / 60;
const TO_WIN = 12;
const TO_LOSE = 6;
const BASKET = { y: 372, reach: 70, speed: 8 };
const STAR = { speed: 7, every: 40, nearest: 90, furthest: 190 };
const CHARGE = { drain: 0.22, gain: 2.5, miss: 8 };

const random = seededRandom();

const game = {
  /** @type {"playing" | "won" | "lost"} */
  state: "playing",
  basket: { x: WIDTH / 2 },
  /** @type {{x: number, y: number}[]} the lowest first */
  stars: [],
  hp: 100,
  caught: 0,
  missed: 0,
  recharging: false,
};
Object.assign(window, { game });

/** @type {Set<string>} */
const keys = new Set();
addEventListener("keydown", (event) => {
  if (["ArrowLeft", "ArrowRight", "Space"].includes(event.code)) event.preventDefault();
  keys.add(event.code);
});
addEventListener("keyup", (event) => keys.delete(event.code));

let untilNextStar = 20;
let lastStarX = WIDTH / 2;

function addStar() {
  let offset = (STAR.nearest + random() * (STAR.furthest - STAR.nearest)) * (random() < 0.5 ? -1 : 1);
  if (Math.abs(lastStarX + offset - WIDTH / 2) > WIDTH / 2 - BASKET.reach) offset = -offset;
  lastStarX = Math.round(lastStarX + offset);
  game.stars.push({ x: lastStarX, y: 0 });
}

function step() {
  game.recharging = keys.has("Space") && game.hp < 100;
  game.hp = game.recharging ? Math.min(100, game.hp + CHARGE.gain) : game.hp - CHARGE.drain;
  if (!keys.has("Space")) {
    const direction = Number(keys.has("ArrowRight")) - Number(keys.has("ArrowLeft"));
    game.basket.x = Math.max(BASKET.reach, Math.min(WIDTH - BASKET.reach, game.basket.x + direction * BASKET.speed));
  }
  const pace = game.recharging ? 0.2 : 1;
  if ((untilNextStar -= pace) <= 0) {
    untilNextStar = STAR.every;
    addStar();
  }
  for (const star of game.stars) star.y += STAR.speed * pace;
  if (game.stars[0]?.y >= BASKET.y) {
    const [star] = game.stars.splice(0, 1);
    if (Math.abs(star.x - game.basket.x) <= BASKET.reach) {
      game.caught++;
    } else {
      game.missed++;
      game.hp -= CHARGE.miss;
    }
  }
  if (game.caught >= TO_WIN) game.state = "won";
  else if (game.missed >= TO_LOSE || game.hp <= 0) game.state = "lost";
  // The page pushes its health through the bridge; the tree's sensors read the rest.
  window.__PUTERVISION_TELEMETRY__?.update({ hp: Math.max(0, Math.round(game.hp)) });
}

const pen = /** @type {CanvasRenderingContext2D} */ (/** @type {HTMLCanvasElement} */ (byId("field")).getContext("2d"));

function draw() {
  pen.fillStyle = "#101a2e";
  pen.fillRect(0, 0, WIDTH, HEIGHT);
  pen.fillStyle = "#ffd66b";
  for (const { x, y } of game.stars) {
    pen.beginPath();
    for (let corner = 0; corner < 10; corner++) {
      const radius = corner % 2 ? 5 : 12;
      pen.lineTo(x + radius * Math.sin((corner * Math.PI) / 5), y - radius * Math.cos((corner * Math.PI) / 5));
    }
    pen.fill();
  }
  pen.fillStyle = game.recharging ? "#7fd4ff" : "#e8e6e1";
  pen.fillRect(game.basket.x - BASKET.reach, BASKET.y, 2 * BASKET.reach, 12);
  pen.fillStyle = "#2a3754";
  pen.fillRect(16, 16, 150, 10);
  pen.fillStyle = game.hp > 35 ? "#4cc38a" : "#f2555a";
  pen.fillRect(16, 16, 1.5 * Math.max(0, game.hp), 10);
  const verdict = { playing: "", won: "You won. ", lost: "You lost. " }[game.state];
  const status = `${verdict}Caught ${game.caught} of ${TO_WIN}, missed ${game.missed}.`;
  if (byId("status").textContent !== status) byId("status").textContent = status;
}

let due = 0;

/** @param {number} now */
function frame(now) {
  if (now >= due - STEP_MS / 4) {
    due = Math.max(due + STEP_MS, now);
    step();
    draw();
  }
  if (game.state === "playing") requestAnimationFrame(frame);
}
requestAnimationFrame(frame);

export {};
