"use strict";
// Corpus text only ever enters the page through textContent.
const collator = new Intl.Collator(undefined, { numeric: true });
const folded = (text) => text.normalize("NFC").toLowerCase();

function sortKey(cell) {
  const value = cell.dataset.value;
  if (value === undefined) return cell.textContent.trim() || null;
  return value === "" ? null : Number(value);
}

function compare(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * (typeof a === "number" ? (a > b) - (a < b) : collator.compare(a, b));
}

function enliven(box) {
  const table = box.querySelector("table");
  const filter = box.querySelector("input");
  const headers = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const flatten = () =>
    table.classList.toggle("flat", !!(filter.value.trim() || table.querySelector("[aria-sort]")));

  headers.forEach((header, column) =>
    header.addEventListener("click", () => {
      // Ascending, descending, and then the original order again.
      const now = header.getAttribute("aria-sort");
      const next = { null: "ascending", ascending: "descending" }[now];
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      const keyed = rows.map((row) => [sortKey(row.cells[column]), row]);
      if (next) {
        header.setAttribute("aria-sort", next);
        keyed.sort((a, b) => compare(a[0], b[0], next === "ascending" ? 1 : -1));
      }
      keyed.forEach(([, row]) => table.tBodies[0].append(row));
      flatten();
    }),
  );

  filter.addEventListener("input", () => {
    const wanted = folded(filter.value.trim());
    for (const row of rows) {
      row.hidden = ![...row.cells].some((cell) => folded(cell.textContent).includes(wanted));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    box.querySelector("output").textContent = wanted ? `${shown} of ${rows.length} rows` : "";
    flatten();
  });
}

function showLines({ title, note, word, lines }) {
  const dialog = document.querySelector("dialog");
  dialog.querySelector("h3").textContent = title;
  dialog.querySelector("p").textContent = note;
  const body = dialog.querySelector("tbody");
  body.replaceChildren();
  for (const line of lines) {
    const row = body.insertRow();
    ["quiet", "right", "centre", ""].forEach((style, place) => {
      const cell = row.insertCell();
      const text = cell.appendChild(document.createElement("bdi"));
      cell.className = style;
      for (const token of line[place].split(" ")) {
        const marked = place % 2 === 1 && folded(token).replaceAll("’", "'") === word;
        text.appendChild(document.createElement(marked ? "mark" : "span")).textContent = token;
        text.append(" ");
      }
    });
  }
  dialog.showModal();
  dialog.querySelector(".scroll").scrollTop = 0;
}

const concordances = JSON.parse(document.getElementById("concordances").textContent);
document.querySelectorAll(".table").forEach(enliven);
document.addEventListener("click", ({ target }) => {
  const word = target.closest(".word");
  if (word) showLines(concordances[word.dataset.lines]);
});
