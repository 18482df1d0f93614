// Draws id tags on an SVG, at the same size on every screen and without overlaps.
const TAG_HEIGHT = 17; // pixels
const TAG_RINGS = 4; // A tag looks for room in this many rings around its shape.

function svgElement(name, attributes, parent) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return parent.appendChild(element);
}

function* placesAround(x, y, step) {
  yield [x, y];
  for (let ring = 1; ring <= TAG_RINGS; ring++) {
    for (let n = 0; n < 6 * ring; n++) {
      const angle = (n * Math.PI) / (3 * ring);
      yield [x + ring * step * Math.sin(angle), y - ring * step * Math.cos(angle)];
    }
  }
}

// `level` is where a tag belongs: 0 for the top of its shape, 0.5 for the middle.
function drawTags(svg, level) {
  const layer = svg.querySelector(".tags");
  const unit = 1 / svg.getScreenCTM().a;
  const [frame, height, taken] = [svg.viewBox.baseVal, TAG_HEIGHT * unit, []];
  layer.replaceChildren();
  const leaders = svgElement("g", { class: "leaders" }, layer);
  for (const shape of [...svg.querySelectorAll(".shapes > :not(.unlisted, .unmatched)")].reverse()) {
    const [id, box, isChosen] = [shape.dataset.id, shape.getBBox(), shape.matches(".chosen")];
    const width = (7.5 * id.length + 7) * unit;
    const home = [box.x + box.width / 2, box.y + level * box.height - (0.5 - level) * height];
    const isFree = ([x, y]) =>
      x > width / 2 && x < frame.width - width / 2 && y > height / 2 && y < frame.height - height / 2 &&
      taken.every(([u, v, other]) => Math.abs(x - u) > (width + other) / 2 || Math.abs(y - v) > height);
    const place = [...placesAround(...home, 1.1 * height)].find(isFree) ?? (isChosen && home);
    if (!place) continue;
    const [x, y] = place;
    taken.push([x, y, width]);
    svgElement("line", { x1: home[0], y1: home[1], x2: x, y2: y }, leaders);
    const tag = svgElement("g", { class: isChosen ? "tag chosen" : "tag", "data-id": id }, layer);
    tag.style.color = shape.style.color;
    svgElement("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 4 * unit }, tag);
    svgElement("text", { x, y, "font-size": 12 * unit }, tag).textContent = id;
  }
}
