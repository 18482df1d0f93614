// Searches, filters and sorts the list. A filter is a value that a card's data must have.
let filters = {};
let showsAllKinds = false;

const listedCards = () => all("#cards .card:not([hidden])");
const wordsOf = (text) => text.normalize("NFKC").toLowerCase().match(/[\p{L}\p{N}\p{M}\p{So}]+/gu) ?? [];
// A word and its plural have the same stem.
const stemOf = (word) => word.replace(/(ies|ie|y)$/, "i").replace(/(ves|fe)$/, "f").replace(/(?<=..)[es]+$/, "");
const phraseOf = (text) => ` ${wordsOf(text).map(stemOf).join(" ")} `;

// Return the cards whose name or number has all the words, or that the text names by another word.
function cardsFor(text) {
  const [cards, words, phrase] = [all("#cards .card"), wordsOf(text), phraseOf(text)];
  const spelled = cards.filter(({ dataset: { id, merged, name } }) => {
    const [numbers, letters] = [[id, ...merged.split(" ")], wordsOf(name).join(" ")];
    return words.every((word) => letters.includes(word) || numbers.includes(word));
  });
  if (spelled.length && words.length !== 1) return spelled;
  const isMeant = (name) => name && [name, ...(facts.words[name] ?? [])].some((each) => phrase.includes(phraseOf(each)));
  return cards.filter((card) => spelled.includes(card) || isMeant(card.dataset.name));
}

function narrowList() {
  const [cards, text] = [all("#cards .card"), $("search").value.trim()];
  const [found, wanted] = [new Set(cardsFor(text)), Object.entries(filters)];
  const isNarrowed = Boolean(text || wanted.length);
  for (const card of cards) card.hidden = !found.has(card) || wanted.some(([key, value]) => card.dataset[key] !== value);
  for (const row of all(".row")) row.hidden = cardOf(row.dataset.id).hidden;
  for (const shape of all("#map .shapes > *")) {
    shape.classList.toggle("unmatched", cardOf(shape.dataset.id).hidden);
    // Matches get their tags first. While entries are checked, the names are the better landmarks.
    shape.classList.toggle("matched", isNarrowed && !filters.doubtful && !cardOf(shape.dataset.id).hidden);
  }
  const buttons = all("[data-filter]");
  for (const button of buttons) button.setAttribute("aria-pressed", filters[button.dataset.filter] === button.value);
  $("check").querySelector("b").textContent = cards.filter((card) => card.dataset.doubtful).length;

  const titles = { kind: filters.kind, doubtful: "to check" };
  titles.change = buttons.find((button) => button.dataset.title && button.value === filters.change)?.dataset.title;
  const unnamed = cards.filter((card) => !card.dataset.name).length;
  $("narrowed").hidden = !isNarrowed;
  $("count").textContent =
    `${listedCards().length} of ${cards.length}${wanted.map(([key]) => `, ${titles[key]}`).join("")}.` +
    (text && unnamed ? ` Words cannot find the ${unnamed} without a name.` : "");
  markAll();
}

function showAll() {
  filters = {};
  $("search").value = "";
  narrowList();
}

// A filter replaces the others, so that the list holds as many entries as its button says.
function toggleFilter(key, value) {
  filters = filters[key] === value ? {} : { [key]: value };
  $("search").value = "";
  narrowList();
  openTab("list");
  if (filters.doubtful) {
    choose(listedCards()[0]?.dataset.id ?? null);
    reveal(true);
  } else if (cardOf(chosen)?.hidden) choose(null);
}

function sortList() {
  const key = $("sort").value;
  const order = (...items) => {
    const [a, b] = items.map((item) => cardOf(item.dataset.id).dataset);
    return (key === "name" ? !a.name - !b.name || a.name.localeCompare(b.name) : a[key] - b[key]) || a.rank - b.rank;
  };
  for (const group of all("#cards, #timeline")) group.append(...[...group.children].sort(order));
}

// Show only the most frequent kinds, so that the list begins on the first screen.
function foldKinds() {
  const [kinds, most] = [all("#kinds button:not(.lacking)"), wideWindow.matches ? 22 : 8];
  $("all-kinds").hidden = showsAllKinds || kinds.length <= most + 1;
  kinds.forEach((button, index) => (button.hidden = index >= most && !$("all-kinds").hidden));
}

// Choose the entry that comes `count` places after the chosen one in the open tab, or in the list.
function step(count) {
  const own = all(".stack > .card", $(`tab-${tab}`));
  const ids = [...new Set((own.length ? own : listedCards()).map((card) => card.dataset.id))];
  if (!ids.length) return;
  const index = ids.indexOf(chosen);
  choose(ids.at(index < 0 ? Math.min(count, 0) : (index + count) % ids.length));
  reveal(!document.activeElement.closest("#chosen"));
}

$("search").addEventListener("input", narrowList);
$("sort").addEventListener("change", () => {
  sortList();
  markAll();
});
onClick("[data-filter]", (button) => toggleFilter(button.dataset.filter, button.value));
onClick("#show-all", showAll);
onClick("#all-kinds", () => {
  showsAllKinds = true;
  foldKinds();
});
