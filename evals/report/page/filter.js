"use strict";
// Filters the list of disagreements, and folds long tables and texts.

const filters = document.getElementById("filters");
const cards = [...document.querySelectorAll("#disagreements article")].map((element) => ({
  element,
  words: element.textContent.toLowerCase(),
  kinds: JSON.parse(element.dataset.kinds),
  channels: [element.dataset.channel],
  rules: JSON.parse(element.dataset.rules),
}));

function applyFilters() {
  const query = filters.querySelector("input").value.trim().toLowerCase();
  const choices = [...filters.querySelectorAll("select")].filter((select) => select.value);
  for (const card of cards) {
    card.element.hidden = !card.words.includes(query) || !choices.every((select) => card[select.name].includes(select.value));
  }
  filters.querySelector("output").value = cards.filter((card) => !card.element.hidden).length.toLocaleString("en");
}

for (const table of document.querySelectorAll(".scrolls:has(tbody tr:nth-child(12))")) {
  const more = document.createElement("button");
  more.className = "more";
  more.textContent = `Show all ${table.querySelectorAll("tbody tr").length} rows`;
  more.addEventListener("click", () => {
    table.classList.remove("shortened");
    more.remove();
  });
  table.classList.add("shortened");
  table.after(more);
}

filters?.addEventListener("input", applyFilters);
filters?.addEventListener("change", applyFilters);
document.addEventListener("click", (event) => event.target.closest("button.gap")?.closest(".text").classList.add("open"));
