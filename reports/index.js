const table = document.getElementById("class");
const rows = [...table.tBodies[0].rows];
const [search, criterion, verdict, shown] = ["search", "criterion", "verdict", "shown"].map((id) =>
  document.getElementById(id),
);
const collator = new Intl.Collator(undefined, { numeric: true });
const isGraded = (row) => row.dataset.status === "graded";
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function fitsVerdict(row) {
  if (verdict.value === "") return true;
  if (verdict.value === "ungraded") return !isGraded(row);
  const cell = [...row.cells].find((one) => one.dataset.criterion === criterion.value);
  if (verdict.value === "flagged") return cell?.hasAttribute("data-flagged");
  return cell?.dataset.verdict === verdict.value;
}

function filter() {
  for (const row of rows) {
    const named = folded(row.dataset.search).includes(folded(search.value.trim()));
    row.hidden = !named || !fitsVerdict(row);
  }
  shown.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} shown`;
}

// Ungraded submissions stay on top whatever the order, so that none is overlooked.
function sortBy(heading) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const key = (row) => row.cells[heading.cellIndex]?.dataset.sort ?? "";
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction === 1 ? "ascending" : "descending");
  rows.sort((a, b) => isGraded(a) - isGraded(b) || direction * collator.compare(key(a), key(b)));
  table.tBodies[0].append(...rows);
}

for (const control of [search, criterion, verdict]) control.addEventListener("input", filter);
for (const heading of table.tHead.rows[0].cells) heading.addEventListener("click", () => sortBy(heading));
// After Back, a browser fills the controls in again once the page has been shown, and fires no event for that.
addEventListener("pageshow", () => setTimeout(filter));
filter();
