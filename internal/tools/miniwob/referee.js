// Starts the episode, as MiniWoB++'s own environment does, and sends the first reward to the harness instead of showing it.
{
  /** @type {{core: {startEpisodeReal(): void, updateDisplay(): void}, WOB_RAW_REWARD_GLOBAL: number, WOB_REWARD_REASON: string | null}} */
  const task = /** @type {any} */ (window);
  const address = document.currentScript?.dataset.verdict ?? "";

  task.core.updateDisplay = () => {
    task.core.updateDisplay = () => {};
    const note = [task.WOB_REWARD_REASON, document.getElementById("query")?.textContent].filter(Boolean).join(": ");
    const request = new XMLHttpRequest();
    request.open("POST", address, false); // it must arrive before the page is closed
    request.send(JSON.stringify({ reward: task.WOB_RAW_REWARD_GLOBAL, note }));
  };
  addEventListener("load", () => task.core.startEpisodeReal());
}
