const one = (selector) => document.querySelector(selector);
const decision = one("#decision");
const opened = decision && new URLSearchParams(new FormData(decision)).toString();
let saving = false;

const step = (list, side) => () => one(`${list} [aria-current]`)[side]?.click();
const choose = (verdict) => () => {
  decision.elements.verdict.value = verdict;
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
    c: () => {
      // A comment that came with an override would now say the opposite of the verdict.
      const comment = decision.elements.comment;
      if (!one("[data-machine]").defaultChecked && comment.value === comment.defaultValue) comment.value = "";
      one("[data-machine]").checked = true;
      decision.requestSubmit();
    },
  }),
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, input:not([type=radio])");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === "Escape") event.target.blur();
  else if (event.key === "Enter" && modified) decision?.requestSubmit();
  // A key that is held down must not confirm learners unseen.
  else if (!typing && !modified && !event.repeat && Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
});
decision?.addEventListener("submit", () => (saving = true));
one("#rerun")?.addEventListener("submit", (event) => (event.submitter.textContent = "Running…"));
addEventListener("beforeunload", (event) => {
  if (decision && !saving && new URLSearchParams(new FormData(decision)).toString() !== opened) event.preventDefault();
});
const current = one("#learners [aria-current]");
current.parentElement.scrollTop = current.offsetTop - current.parentElement.clientHeight / 2;
