// One object is chosen at a time, and every element with its data-id shows that.
const $ = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const snapshots = JSON.parse($("stills").textContent);
const { owners, are_stills: areStills } = JSON.parse($("facts").textContent);
const cardOf = (id) => $(`candidate-${id}`);
const isStageInSight = () => getComputedStyle($("stage")).position === "sticky";
const PLAY_PERIOD = areStills ? 800 : 140; // milliseconds
let chosen = null;
let player = null;

function areaIn(snapshot, id) {
  const own = snapshot.outlines.filter(([each]) => String(owners[each] ?? each) === id);
  return own.reduce((sum, [, area]) => sum + area, 0);
}

function showFrame(index) {
  const { image, name, time, when, size, outlines, is_blanked: isBlanked } = snapshots[index];
  const shapes = $("outlines").querySelector(".shapes");
  $("slider").value = index;
  $("still").src = image;
  const title = areStills ? name : `${name} · ${when}`;
  $("caption").textContent = isBlanked ? `${title} · grey areas were left out as private` : title;
  $("outlines").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  shapes.replaceChildren();
  for (const [own, , d] of [...outlines].sort((a, b) => b[1] - a[1])) {
    const id = owners[own] ?? own;
    const path = svgElement("path", { d, "data-id": id, role: "button", "aria-label": id }, shapes);
    if (cardOf(id)) path.style.color = cardOf(id).querySelector(".chip").style.backgroundColor;
    else path.classList.add("unlisted");
  }
  $("timeline")?.style.setProperty("--cursor", `${(100 * time) / $("timeline").dataset.duration}%`);
  mark($("outlines"));
}

function play(isOn) {
  clearInterval(player);
  const next = () => showFrame((Number($("slider").value) + 1) % snapshots.length);
  player = isOn ? setInterval(next, PLAY_PERIOD) : null;
  $("play").textContent = isOn ? "Pause" : "Play";
}

const itemsOf = (group) => all("[data-id]:not(.tag, [hidden])", group);

// Only one item of a group is in the order of the tab key; the arrows lead to the others.
function mark(group) {
  const items = itemsOf(group);
  const entry = items.find((item) => item.dataset.id === chosen) ?? items[0];
  for (const item of items) {
    item.classList.toggle("chosen", item.dataset.id === chosen);
    item.setAttribute("aria-pressed", item.dataset.id === chosen);
    item.setAttribute("tabindex", item === entry ? 0 : -1);
  }
  if (group.matches("svg")) drawTags(group, group.id === "map" ? 0.5 : 0);
}

function paragraph(text) {
  return Object.assign(document.createElement("p"), { textContent: text });
}

function showDetails(id, isInFrames) {
  const card = cardOf(id);
  $("back").hidden = !card;
  if (!card) {
    const reason = Object.values(owners).includes(Number(id))
      ? "it is not among the best. candidates.json lists it."
      : "it was never seen long or surely enough to be a candidate, or was a part of one.";
    return $("details").replaceChildren(paragraph(`${id} has no card: ${reason}`));
  }
  const [views, text] = [...card.children].map((part) => part.cloneNode(true));
  for (const image of [...views.children]) {
    const button = Object.assign(document.createElement("button"), { title: "Enlarge" });
    views.appendChild(button).append(image);
    button.addEventListener("click", () => {
      $("enlarged").firstChild.replaceChildren(image.cloneNode());
      $("enlarged").showModal();
    });
  }
  if (snapshots.length && !isInFrames) text.lastElementChild.append(paragraph("No frame on this page outlines it."));
  $("details").replaceChildren(views, text);
}

// Choose an object, and show its frame nearest to `time`, or else the frame in which it is largest.
function choose(id, { keepsFrame = false, time = null } = {}) {
  chosen = id;
  const showing = snapshots.filter((snapshot) => areaIn(snapshot, id));
  const merit = (each) => (time === null ? areaIn(each, id) : -Math.abs(each.time - time));
  if (snapshots.length) play(false);
  if (showing.length && !keepsFrame) {
    showFrame(snapshots.indexOf(showing.reduce((a, b) => (merit(b) > merit(a) ? b : a))));
  }
  showDetails(id, showing.length > 0);
  if (cardOf(id)?.hidden) search(($("search").value = ""));
  all("[data-group]").forEach(mark);
  history.replaceState(null, "", `#candidate-${id}`);
}

function activate(item, pointerX) {
  const lane = item.querySelector(".lane")?.getBoundingClientRect();
  const share = lane && pointerX >= lane.left ? (pointerX - lane.left) / lane.width : null;
  const time = share === null ? null : share * $("timeline").dataset.duration;
  const [isInStage, keepsFrame] = ["#stage", "#outlines"].map((part) => item.closest(part));
  choose(item.dataset.id, { keepsFrame, time });
  if (!isStageInSight()) $(isInStage ? "chosen" : "stage").scrollIntoView({ block: isInStage ? "nearest" : "start" });
  else if (isInStage) cardOf(chosen)?.scrollIntoView({ block: "nearest" });
}

function search(text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const cards = all("#cards .card");
  for (const card of cards) {
    const { id, merged, name } = card.dataset;
    const numbers = [id, ...merged.split(" ")];
    card.hidden = !words.every((word) => name.toLowerCase().includes(word) || numbers.includes(word));
  }
  for (const row of all(".row")) row.hidden = cardOf(row.dataset.id).hidden;
  for (const box of all("#map polygon")) box.classList.toggle("unmatched", cardOf(box.dataset.id).hidden);
  $("count").textContent = words.length ? `${cards.filter((card) => !card.hidden).length} of ${cards.length}` : "";
  all("[data-group]").forEach(mark);
}

function sort(key) {
  const order = (...items) => {
    const [a, b] = items.map((item) => cardOf(item.dataset.id).dataset);
    return (key === "name" ? !a.name - !b.name || a.name.localeCompare(b.name) : a[key] - b[key]) || a.rank - b.rank;
  };
  for (const group of all("#cards, #timeline")) {
    group.append(...[...group.children].sort(order));
    mark(group);
  }
}

function followLink() {
  const id = location.hash.match(/^#candidate-(\d+)$/)?.[1];
  if (id) choose(id);
}

for (const group of all("[data-group]")) {
  group.addEventListener("click", (event) => {
    const item = event.target.closest("[data-id]");
    if (item) activate(item, event.clientX);
  });
  group.addEventListener("keydown", (event) => {
    const items = itemsOf(group);
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (step) items.at((items.indexOf(event.target) + step) % items.length).focus();
    else if (["Enter", " "].includes(event.key)) activate(event.target);
    else return;
    event.preventDefault();
  });
}
$("slider")?.addEventListener("input", (event) => showFrame(Number(event.target.value)));
$("play")?.addEventListener("click", () => play(!player));
$("search")?.addEventListener("input", (event) => search(event.target.value));
$("sort")?.addEventListener("change", (event) => sort(event.target.value));
$("enlarged").addEventListener("click", () => $("enlarged").close());
$("back").addEventListener("click", () => {
  cardOf(chosen).scrollIntoView({ block: "center" });
  cardOf(chosen).focus({ preventScroll: true });
});
addEventListener("hashchange", followLink);
addEventListener("resize", () => all("svg[data-group]").forEach(mark));
if (snapshots.length) showFrame(0);
all("[data-group]").forEach(mark);
followLink();
