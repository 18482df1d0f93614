// Shows the stored frames with their outlines.
const snapshots = JSON.parse($("stills").textContent);
const PLAY_PERIOD = facts.are_stills ? 800 : 140; // milliseconds
let player = null;

const listedAs = (id) => String(facts.owners[id] ?? id);

function showFrame(index = Number($("slider")?.value)) {
  if (!snapshots.length) return;
  const { image, name, time, when, size, outlines, is_blanked: isBlanked } = snapshots[index];
  const shapes = $("outlines").querySelector(".shapes");
  $("slider").value = index;
  $("still").src = image;
  const title = facts.are_stills ? name : `${name} · ${when}`;
  $("caption").textContent = isBlanked ? `${title} · grey areas were left out as private` : title;
  $("outlines").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  shapes.replaceChildren();
  for (const [own, , d] of [...outlines].sort((a, b) => b[1] - a[1])) {
    const id = listedAs(own);
    const path = svgElement("path", { d, "data-id": id, role: "button", "aria-label": id }, shapes);
    if (cardOf(id)) path.style.color = cardOf(id).querySelector(".chip").style.backgroundColor;
    else path.classList.add("unlisted");
  }
  $("timeline")?.style.setProperty("--cursor", `${(100 * time) / $("timeline").dataset.duration}%`);
  mark($("outlines"));
}

// Show the frame that outlines an entry nearest to `time`, or else nearest to its best view.
function showFrameOf(id, time) {
  const gap = (snapshot) => Math.abs(snapshot.time - (time ?? cardOf(id)?.dataset.best ?? 0));
  const showing = snapshots.filter(({ outlines }) => outlines.some(([own]) => listedAs(own) === id));
  play(false);
  if (showing.length) showFrame(snapshots.indexOf(showing.reduce((a, b) => (gap(b) < gap(a) ? b : a))));
  else if (snapshots.length) $("caption").textContent = `No frame on this page outlines ${id}.`;
}

function play(isOn) {
  if (!snapshots.length) return;
  clearInterval(player);
  const next = () => showFrame((Number($("slider").value) + 1) % snapshots.length);
  player = isOn ? setInterval(next, PLAY_PERIOD) : null;
  $("play").textContent = isOn ? "Pause" : "Play";
}

if (snapshots.length) {
  $("slider").addEventListener("pointerdown", () => play(false));
  $("slider").addEventListener("input", () => {
    play(false);
    showFrame();
  });
  onClick("#play", () => play(!player));
  new ResizeObserver(() => drawTags($("outlines"))).observe($("outlines").parentNode);
}
