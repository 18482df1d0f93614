// One entry is chosen at a time, and every element with its data-id shows that.
const $ = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const make = (name, properties) => Object.assign(document.createElement(name), properties);
const cardOf = (id) => $(`candidate-${id}`);
const wideWindow = matchMedia("(min-width: 900px)");
let facts = JSON.parse($("facts").textContent);
let chosen = null;
let tab = "list";

// Call `handle` for each click within an element that fits, also one that a correction has renewed.
function onClick(selector, handle) {
  document.addEventListener("click", (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

// Return the id under which a number is listed, which differs after a merge.
function ownerOf(id) {
  const merged = document.querySelector(`#cards [data-merged~="${id}"]`);
  return cardOf(id) ? id : (merged?.dataset.id ?? String(facts.owners[id] ?? id));
}

const itemsOf = (group) => all("[data-id]:not(.tag, [hidden])", group);

// Only one item of a group is in the order of the tab key; the arrows lead to the others.
function mark(group) {
  const items = itemsOf(group);
  const entry = items.find((item) => item.dataset.id === chosen) ?? items[0];
  for (const item of all("[data-id]:not(.tag)", group)) {
    item.classList.toggle("chosen", item.dataset.id === chosen);
    item.setAttribute("aria-pressed", item.dataset.id === chosen);
    item.setAttribute("tabindex", item === entry ? 0 : -1);
  }
  if (group.matches("svg")) drawTags(group);
}

const markAll = () => all("[data-group]").forEach(mark);

// Choose an entry, or none. `time` is the moment whose frame the player is to show.
function choose(id, { keepsFrame = false, time = null } = {}) {
  chosen = id === null ? null : ownerOf(id);
  if (cardOf(chosen)?.hidden) showAll();
  showDetails();
  if (chosen && !keepsFrame) showFrameOf(chosen, time);
  panToChosen();
  markAll();
  history.replaceState(null, "", chosen ? `#candidate-${chosen}` : location.href.split("#")[0]);
  document.dispatchEvent(new Event("chosen"));
}

// Scroll to the chosen entry in the open tab, and with `takesFocus` move the keyboard there too.
function reveal(takesFocus = false) {
  const item = $(`tab-${tab}`).querySelector(":is(.card, .row).chosen");
  item?.scrollIntoView({ block: "nearest" });
  if (takesFocus) item?.focus({ preventScroll: true });
}

function showTab(name) {
  tab = document.querySelector(`#tabs [data-tab="${name}"]`) ? name : "list";
  for (const section of all(".work > section")) section.hidden = section.id !== `tab-${tab}`;
  for (const button of all("#tabs button")) button.setAttribute("aria-current", button.dataset.tab === tab);
  const home = $(tab === "plan" || !wideWindow.matches ? "tab-plan" : "side");
  if ($("plan") && $("plan").parentNode !== home) home.prepend($("plan"));
  if (tab !== "frames") play(false);
  markAll();
}

function scrollToTabs() {
  scrollTo(0, scrollY + document.querySelector("header").getBoundingClientRect().bottom);
}

function openTab(name) {
  showTab(name);
  const isPastHeader = $("tabs").getBoundingClientRect().top <= 0;
  if (isPastHeader || tab === "plan" || tab === "frames") scrollToTabs();
  if (tab === "list") reveal();
}

function activate(item, pointerX) {
  // While a merge is being prepared, the review page takes the click for the second entry.
  if (!document.dispatchEvent(new CustomEvent("pick", { detail: item.dataset.id, cancelable: true }))) return;
  const lane = item.querySelector(".lane")?.getBoundingClientRect();
  const share = lane && pointerX >= lane.left ? (pointerX - lane.left) / lane.width : null;
  const time = share === null ? null : share * $("timeline").dataset.duration;
  const [keepsFrame, isInPicture] = ["#outlines", ".work svg"].map((part) => item.closest(part));
  choose(item.dataset.id, { keepsFrame, time });
  if (!isInPicture) reveal();
  else if (!wideWindow.matches) scrollToTabs();
}

function followLink() {
  const id = location.hash.match(/^#candidate-(\d+)$/)?.[1];
  choose(id ?? null);
  reveal();
}

// Bring all parts in line with the page's content, at the start and after a correction.
function refresh() {
  facts = JSON.parse($("facts").textContent);
  chosen = chosen && ownerOf(chosen);
  foldKinds();
  sortList();
  narrowList();
  showTab(tab);
  drawPlan();
  showFrame();
}

function start() {
  onClick("[data-group] [data-id]", (item, event) => activate(item, event.clientX));
  onClick("[data-tab]", (button) => openTab(button.dataset.tab));
  addEventListener("hashchange", followLink);
  wideWindow.addEventListener("change", refresh);
  refresh();
  followLink();
}
