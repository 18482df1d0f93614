// The keyboard. The review page adds its own keys to this table.
const keys = {
  j: () => step(1),
  k: () => step(-1),
  d: () => toggleFilter("doubtful", "true"),
  "+": () => zoomPlan(2),
  "-": () => zoomPlan(1 / 2),
  "/": () => {
    showTab("list");
    $("search").select();
  },
  escape: () => (chosen ? choose(null) : showAll()),
};

// Choose the item to which an arrow key leads from another of its group.
function followArrow(item, key) {
  const items = itemsOf(item.closest("[data-group]"));
  const columns = item.closest("#cards") ? items.filter((each) => each.offsetTop === items[0].offsetTop).length : 1;
  const count = { arrowright: 1, arrowleft: -1, arrowdown: columns, arrowup: -columns }[key];
  const next = items[Math.min(Math.max(items.indexOf(item) + count, 0), items.length - 1)];
  next.focus({ preventScroll: true });
  activate(next);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || $("enlarged").open) return;
  const [key, item] = [event.key?.toLowerCase(), event.target.closest?.("[data-group] [data-id]")];
  if (event.target.matches("input:not([type=range]), select")) {
    const first = key === "enter" && event.target === $("search") && listedCards()[0];
    if (key !== "escape" && !first) return;
    if (first) choose(first.dataset.id);
    event.target.blur();
    reveal(true);
  } else if (item && key.startsWith("arrow")) followArrow(item, key);
  else if (item && ["enter", " "].includes(key)) activate(item);
  else if (Object.hasOwn(keys, key)) keys[key](event);
  else return;
  event.preventDefault();
});
