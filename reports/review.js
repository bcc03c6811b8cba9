const one = (selector) => document.querySelector(selector);
const decision = one("#decision");
const rerun = one("#rerun");

// What is typed belongs to this learner, criterion and evidence. It is kept while the reviewer moves about.
function keepDrafts() {
  const name = `${location.pathname} ${decision.elements.evidence.value} ${decision.elements.decisions_seen.value}`;
  const fields = ["verdict", "points", "comment"];
  const save = () => {
    const values = fields.map((field) => [field, decision.elements[field].value]);
    sessionStorage.setItem(name, JSON.stringify(values));
  };
  if (decision.hasAttribute("data-sent-back")) save();
  for (const [field, value] of JSON.parse(sessionStorage.getItem(name)) ?? []) decision.elements[field].value = value;
  decision.addEventListener("input", save);
  decision.addEventListener("submit", () => sessionStorage.removeItem(name));
}

function confirmMachine() {
  const { comment, points } = decision.elements;
  const wasOverridden = !one("[data-machine]").defaultChecked || points.defaultValue !== "";
  // A comment that came with an override would now say the opposite of the verdict.
  if (wasOverridden && comment.value === comment.defaultValue) comment.value = "";
  points.value = "";
  one("[data-machine]").checked = true;
  decision.requestSubmit();
}

const step = (list, side) => () => one(`${list} [aria-current]`)[side]?.click();
const choose = (verdict) => () => {
  decision.elements.verdict.value = verdict;
  decision.dispatchEvent(new Event("input"));
  decision.elements.comment.focus();
};
const keys = {
  j: step("#learners", "nextElementSibling"),
  k: step("#learners", "previousElementSibling"),
  l: step("#criteria", "nextElementSibling"),
  h: step("#criteria", "previousElementSibling"),
  e: () => one("#rerun input")?.focus(),
  ...(decision && {
    a: choose("accept"),
    r: choose("revise"),
    n: choose("not_demonstrated"),
    p: () => decision.elements.points.select(),
    c: confirmMachine,
  }),
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, input:not([type=radio])");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === "Escape") event.target.blur();
  else if (event.key === "Enter" && modified) {
    event.preventDefault();
    if (rerun?.contains(event.target)) rerun.requestSubmit(one("#rerun button"));
    else if (!event.repeat) decision?.requestSubmit();
  }
  // A key that is held down must not confirm learners unseen.
  else if (!typing && !modified && !event.repeat && Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
});
rerun?.addEventListener("submit", () => (one("#rerun button").textContent = "Running…"));
if (decision) keepDrafts();
// After a refusal the reviewer goes on typing, and those letters must not act as shortcuts.
if (decision?.hasAttribute("data-sent-back")) {
  const comment = decision.elements.comment;
  comment.focus();
  comment.setSelectionRange(comment.value.length, comment.value.length);
}
const current = one("#learners [aria-current]");
current.parentElement.scrollTop = current.offsetTop - current.parentElement.clientHeight / 2;
