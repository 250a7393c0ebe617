
// Draws people and regions over a source's picture, in the page's own pixels.

/** @typedef {[number, number]} Point */
/** @typedef {[number, number, number, number]} Box x, y, width and height */
/** @typedef {{kind: "zone"|"line"|"ignore", name: string, points: Point[]}} Region In fractions. */

const LABEL = { height: 18, padding: 4, baseline: 13, gap: 3, letters: 24 };
const MOST_LABELS = 100;
const ARROW_PX = 22;

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "12px system-ui, sans-serif";

function shape(tag, className, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  made.setAttribute("class", className);
  for (const name in attributes) made.setAttribute(name, attributes[name]);
  return made;
}

const rectangle = (className, [x, y, width, height]) =>
  shape("rect", className, { x, y, width, height, rx: 3 });
const overlaps = (one, other) =>
  [0, 1].every((axis) =>
    one[axis] < other[axis] + other[axis + 2] && other[axis] < one[axis] + one[axis + 2]);
const midpoint = (one, other) => [(one[0] + other[0]) / 2, (one[1] + other[1]) / 2];

/** A label beside the first of `anchors` that has room, or none: it never covers what is `taken`.
 * @param {Box[]} anchors
 * @param {Box[]} taken The label is added to it.
 * @param {Point} size The picture's. */
function label(className, text, anchors, taken, size) {
  const { height, gap } = LABEL;
  const width = ruler.measureText(text).width + 2 * LABEL.padding;
  for (const [x, y, across, down] of anchors) {
    const [before, after] = [x - width - gap, x + across + gap];
    const [above, below] = [y - height - gap, y + down + gap];
    for (const [left, top] of [[x, above], [x, below], [after, y], [before, y]]) {
      const box = [clamp(left, 0, size[0] - width), clamp(top, 0, size[1] - height), width, height];
      if (taken.some((other) => overlaps(box, other))) continue;
      taken.push(box);
      const words = shape("text", className, { x: box[0] + LABEL.padding, y: box[1] + LABEL.baseline });
      words.textContent = text;
      return [rectangle("label", box), words];
    }
  }
  return [];
}

/** Looking from a line's first point to its second, `in` is from left to right. */
function inwardArrow([from, to]) {
  const length = Math.hypot(to[0] - from[0], to[1] - from[1]) || 1;
  const along = [(to[0] - from[0]) / length, (to[1] - from[1]) / length];
  const [x, y] = midpoint(from, to);
  const at = (right, ahead) =>
    [x - along[1] * right + along[0] * ahead, y + along[0] * right + along[1] * ahead];
  const tip = at(ARROW_PX, 0);
  const path = `M${x},${y}L${tip}M${at(ARROW_PX - 7, -5)}L${tip}L${at(ARROW_PX - 7, 5)}`;
  const bounds = [Math.min(x, tip[0]) - 5, Math.min(y, tip[1]) - 5];
  return { path, box: [...bounds, Math.abs(tip[0] - x) + 10, Math.abs(tip[1] - y) + 10], tip };
}

function drawRegion(region, isOpen, size, taken, shapes, labels) {
  const points = region.points.map(([x, y]) => [x * size[0], y * size[1]]);
  const isLine = region.kind === "line";
  const corners = points.map((point) => [...point, 0, 0]).sort((one, other) => one[1] - other[1]);
  shapes.push(shape(isLine || isOpen ? "polyline" : "polygon", region.kind, { points: points.join(" ") }));
  if (isOpen) return;
  const letters = [...(region.name || "ignored")];
  const name = letters.slice(0, LABEL.letters).join("") + (letters.length > LABEL.letters ? "…" : "");
  if (isLine) {
    const arrow = inwardArrow(points);
    shapes.push(shape("path", "line", { d: arrow.path }));
    taken.push(arrow.box);
    labels.push(...label("line", "in", [[arrow.tip[0] - 5, arrow.tip[1] - 5, 10, 10]], taken, size));
  }
  labels.push(...label(region.kind, name, corners, taken, size));
}

function drawOverlay(tile) {
  const { clientWidth, clientHeight } = tile.picture;
  const size = [clientWidth, clientHeight];
  const view = (tile.isHealthy && tile.view) || { faces: [], heads: [], width: 1 };
  const placed = (found) => ({ id: found.id, box: found.box.map((px) => px * clientWidth / view.width) });
  const [heads, faces] = [view.heads.map(placed), view.faces.map(placed)];
  const hasHead = (face) => heads.some((head) => (face.id ? head.id === face.id : overlaps(head.box, face.box)));
  const people = [...heads, ...faces.filter((face) => !hasHead(face))];
  // A face's box leaves out the brow and the hair.
  const withHair = ([x, y, width, height]) => [x, y - 0.35 * height, width, 1.35 * height];
  for (const face of faces) face.room = hasHead(face) ? face.box : withHair(face.box);
  const taken = [...heads, ...faces].map((found) => found.room ?? found.box);
  const [shapes, labels] = [[], []];
  const isEdited = editor.tile === tile;
  for (const region of isEdited ? tile.drafts : tile.regions) {
    drawRegion(region, false, size, taken, shapes, labels);
  }
  if (isEdited && editor.sketch) drawRegion(editor.sketch, true, size, taken, shapes, labels);
  for (const person of people) shapes.push(rectangle("person", person.box));
  for (const face of faces.filter(hasHead)) shapes.push(rectangle("person face", face.box));
  for (const { id, box, room } of people.slice(0, MOST_LABELS)) {
    if (id) labels.push(...label("person", `#${id}`, [room ?? box], taken, size));
  }
  tile.overlay.replaceChildren(...shapes, ...labels, ...(isEdited ? drawHandles(size) : []));
}
