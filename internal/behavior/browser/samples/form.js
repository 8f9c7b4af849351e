// Submit stays clickable while the form is being sent, as it does on many real pages, so a tree that
// repeats its click after the banner submits twice.

const SENDING_MS = 150;
const INTERACTIONS = 7;
const LONGEST_DELAY_MS = 50;

const random = seededRandom();
const form = /** @type {HTMLFormElement} */ (byId("signup"));
const steps = [...form.querySelectorAll("fieldset")];

const sample = {
  /** @type {Record<string, FormDataEntryValue>[]} */
  submissions: [],
  bannersDismissed: 0,
};
Object.assign(window, { sample });

["to-plan", "to-review"].forEach((id, step) => {
  byId(id).addEventListener("click", () => {
    const fields = /** @type {HTMLInputElement[]} */ ([...steps[step].elements]);
    if (!fields.every((field) => field.reportValidity())) return;
    steps[step].hidden = true;
    steps[step + 1].hidden = false;
    const data = new FormData(form);
    byId("summary").textContent = `${data.get("team")} (${data.get("email")}) will stay for a ${data.get("plan")}.`;
  });
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  sample.submissions.push(Object.fromEntries(new FormData(form)));
  setTimeout(() => {
    form.hidden = true;
    byId("result").hidden = false;
    byId("result").textContent =
      sample.submissions.length === 1 ? "Thank you. Submitted once." : `Submitted ${sample.submissions.length} times.`;
  }, SENDING_MS);
});

// The banner comes a random moment after a random one of the form's interactions, and takes the focus.
let untilBanner = 1 + Math.floor(random() * INTERACTIONS);
const bannerDelay = random() * LONGEST_DELAY_MS;

function countInteraction() {
  if (--untilBanner !== 0) return;
  setTimeout(() => {
    byId("banner").hidden = false;
    byId("dismiss").focus();
  }, bannerDelay);
}
form.addEventListener("input", countInteraction);
for (const button of form.querySelectorAll("button")) button.addEventListener("click", countInteraction);

byId("dismiss").addEventListener("click", () => {
  byId("banner").hidden = true;
  sample.bannersDismissed++;
});

export {};
