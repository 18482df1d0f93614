// Draws names and numbers on an SVG, at the same size on every screen and without overlaps.
const TAG_HEIGHT = 17; // pixels
const LONGEST_TAG = 20; // characters
const MOST_COVERED = 0.17; // of the drawing, by tags that can be left out
const CHANGE_SIGNS = { added: "+ ", moved: "→ ", gone: "× " };
const ruler = make("canvas").getContext("2d");

function svgElement(name, attributes, parent) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return parent.appendChild(element);
}

// Yield places for a tag: on its shape if that is large, above and below it, and in rings around it.
function* placesAround({ x, y, height }, rings) {
  const step = TAG_HEIGHT + 1;
  if (height > 2 * step) yield [x, y];
  yield* [[x, y - (height + step) / 2], [x, y + (height + step) / 2]];
  for (let ring = 1; ring <= rings; ring++) {
    for (let n = 0; n < 6 * ring; n++) {
      const angle = (n * Math.PI) / (3 * ring);
      yield [x + 1.5 * ring * step * Math.sin(angle), y - ring * step * Math.cos(angle)];
    }
  }
}

// Describe a shape's tag. Tags of a lower rank get their places first.
function tagOf(shape, frame) {
  const { id, change } = shape.dataset;
  const name = [...((id ? cardOf(id) : shape).dataset.name ?? "")];
  const cut = name.length > LONGEST_TAG ? `${name.slice(0, LONGEST_TAG - 1).join("")}…` : name.join("");
  const sign = CHANGE_SIGNS[change] ?? "";
  const ranks = [shape.matches(".chosen"), sign, !id, shape.matches(".matched"), cut, true];
  const { left, top, width, height } = shape.getBoundingClientRect();
  const [x, y] = [left + width / 2 - frame.left, top + height / 2 - frame.top];
  return { shape, text: sign + (cut || id), isNumber: !cut, rank: ranks.findIndex(Boolean), x, y, height };
}

function drawTags(svg) {
  const [layer, frame, taken] = [svg.querySelector(".tags"), svg.getBoundingClientRect(), []];
  layer.replaceChildren();
  if (!frame.width) return;
  const { a, b, c, d, e, f } = svg.getScreenCTM().inverse().translate(frame.left, frame.top);
  layer.setAttribute("transform", `matrix(${[a, b, c, d, e, f]})`); // Its unit is now the pixel.
  const leaders = svgElement("g", {}, layer);
  const tags = all('.shapes > :not(.unlisted), .top:not([data-name=""])', svg)
    .map((shape) => tagOf(shape, frame))
    .filter(({ x, y }) => x > 0 && y > 0 && x < frame.width && y < frame.height);
  const focus = tags.find((tag) => tag.rank === 0);
  const gap = (tag) => (focus ? Math.hypot(tag.x - focus.x, tag.y - focus.y) : 0);
  tags.sort((first, second) => first.rank - second.rank || gap(first) - gap(second));
  const drawing = (svg.querySelector(".drawing") ?? svg).getBoundingClientRect();
  let room = MOST_COVERED * Math.min(drawing.width, frame.width) * Math.min(drawing.height, frame.height);
  for (const tag of tags) {
    const { shape, text } = tag;
    ruler.font = `${shape.dataset.id ? 11.5 : 13}px system-ui, sans-serif`;
    const width = ruler.measureText(text).width + 8;
    if (room < 0 && tag.rank > 3) break; // The others appear as the plan is zoomed.
    const isFree = ([x, y]) =>
      x > width / 2 && x < frame.width - width / 2 && y > TAG_HEIGHT / 2 && y < frame.height - TAG_HEIGHT / 2 &&
      taken.every(([u, v, other]) => Math.abs(x - u) > (width + other) / 2 || Math.abs(y - v) > TAG_HEIGHT);
    const covered = ([x, y]) => tags.filter((each) => each !== tag && Math.abs(each.x - x) < width / 2 + 4 && Math.abs(each.y - y) < 12).length;
    const cost = (place) => covered(place) + Math.hypot(place[0] - tag.x, place[1] - tag.y) / 30;
    const places = [...placesAround(tag, [4, 4, 1, 3, 3, 1][tag.rank])].filter(isFree);
    if (!places.length) continue;
    const [, x, y] = places.map((place) => [cost(place), ...place]).reduce((a, b) => (b[0] < a[0] ? b : a));
    room -= width * TAG_HEIGHT;
    taken.push([x, y, width]);
    const group = svgElement("g", { class: "surface" }, layer);
    if (shape.dataset.id) {
      svgElement("line", { x1: tag.x, y1: tag.y, x2: x, y2: y }, leaders);
      group.setAttribute("class", `tag ${shape.getAttribute("class") ?? ""}${tag.isNumber ? " is-number" : ""}`);
      Object.assign(group.dataset, shape.dataset);
      group.style.color = shape.style.color;
    }
    svgElement("rect", { x: x - width / 2, y: y - TAG_HEIGHT / 2, width, height: TAG_HEIGHT, rx: 4 }, group);
    svgElement("text", { x, y }, group).textContent = text;
  }
}
