// Zooms and pans the floor plan.
const PLAN_MARGIN = 28; // pixels
const MOST_ZOOM = 40;
const DRAG_START = 5; // pixels, up to which a press is a click
const view = { zoom: 1, x: 0.5, y: 0.5 }; // The centre is in shares of the drawing.

function planSize() {
  const { width, height, metre } = $("map").querySelector(".drawing").dataset;
  const frame = $("map").getBoundingClientRect();
  const fit = Math.min((frame.width - 2 * PLAN_MARGIN) / width, (frame.height - 2 * PLAN_MARGIN) / height);
  return { width, height, metre, frame, scale: fit * view.zoom };
}

function drawPlan() {
  if (!$("map")) return;
  const { width, height, metre, frame, scale } = planSize();
  if (!(scale > 0)) return;
  const within = (share) => Math.min(Math.max(share, 0.5 / view.zoom), 1 - 0.5 / view.zoom);
  [view.x, view.y] = [within(view.x), within(view.y)];
  const [across, down] = [frame.width / scale, frame.height / scale];
  $("map").setAttribute("viewBox", `${view.x * width - across / 2} ${view.y * height - down / 2} ${across} ${down}`);
  $("map").classList.toggle("is-zoomed", view.zoom > 1);
  $("zoom-out").disabled = view.zoom === 1;
  $("scale").hidden = !metre;
  const metres = [1000, 100, 50, 20, 10, 5, 2, 1, 0.5, 0.2, 0.1].find((each) => each * metre * scale < 130) ?? 0.02;
  $("scale").textContent = metres < 1 ? `${100 * metres} cm` : `${metres} m`;
  $("scale").style.width = `${metres * metre * scale}px`;
  drawTags($("map"));
}

// Move the view by some pixels.
function pan(right, down) {
  const { width, height, scale } = planSize();
  view.x += right / scale / width;
  view.y += down / scale / height;
}

const middleOf = (box) => [box.left + box.width / 2, box.top + box.height / 2];

// Zoom about a point of the window, or else about the chosen entry or the plan's middle.
function zoomPlan(factor, point) {
  if (!$("map")?.getBoundingClientRect().width) return;
  const [x, y] = middleOf($("map").getBoundingClientRect());
  const [u, v] = point ?? middleOf(($("map").querySelector(".shapes .chosen") ?? $("map")).getBoundingClientRect());
  pan(u - x, v - y);
  view.zoom = Math.min(Math.max(view.zoom * factor, 1), MOST_ZOOM);
  if (point) pan(x - u, y - v);
  drawPlan();
}

function panToChosen() {
  const shape = $("map")?.querySelector(`.shapes [data-id="${chosen}"]`);
  drawPlan(); // The plan's room may just have changed.
  if (!shape || view.zoom === 1) return;
  const frame = $("map").getBoundingClientRect();
  const [[x, y], [u, v]] = [middleOf(frame), middleOf(shape.getBoundingClientRect())];
  if (Math.abs(u - x) < 0.4 * frame.width && Math.abs(v - y) < 0.4 * frame.height) return;
  if (frame.width) pan(u - x, v - y);
  drawPlan();
}

if ($("map")) {
  let held = null;
  $("map").addEventListener("pointerdown", (event) => (held = [event.clientX, event.clientY]));
  $("map").addEventListener("pointermove", (event) => {
    if (!held || !event.buttons || view.zoom === 1) return;
    const [right, down] = [held[0] - event.clientX, held[1] - event.clientY];
    if (!$("map").hasPointerCapture(event.pointerId) && Math.hypot(right, down) < DRAG_START) return;
    $("map").setPointerCapture(event.pointerId); // With that, the drag ends in no click on a shape.
    held = [event.clientX, event.clientY];
    pan(right, down);
    drawPlan();
  });
  addEventListener("pointerup", () => (held = null));
  $("map").addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !$("map").closest("#side")) return; // There the wheel scrolls the page.
    event.preventDefault();
    zoomPlan(Math.exp(-event.deltaY / 400), [event.clientX, event.clientY]);
  }, { passive: false });
  onClick("#zoom-in", () => zoomPlan(2));
  onClick("#zoom-out", () => zoomPlan(1 / 2));
  new ResizeObserver(drawPlan).observe($("map").parentNode);
}
