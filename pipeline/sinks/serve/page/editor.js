
// Draws and drags a source's regions, and gives them as INI lines. The run never hears of it.

const LIMITS = { regions: 16, corners: 64, nameBytes: 63 };
const REACH_PX = { mouse: 10, touch: 22 }; // within which a press takes a corner or a line
const DRAG_PX = 6;
const DOUBLE_TAP_MS = 400;
const HINTS = {
  zone: "Drag a rectangle, or tap each corner and then the first again.",
  line: "Drag from one end to the other. The arrow shows the way in.",
  none: "Add a region, or tap one. Drag it or its corners; a small dot adds a corner, and a " +
    "double tap removes one.",
};

const editor = {
  tile: null,
  tool: null, // the kind of region that is being added
  sketch: null, // that region so far
  selected: null,
  press: null,
  lastTap: null,
};

const rounded = (point) => point.map((share) => Math.round(clamp(share, 0, 1) * 1000) / 1000);
const edgesOf = ({ kind, points }) =>
  (kind === "line" ? [points] : points.map((point, index) => [point, points[(index + 1) % points.length]]));

/** @param {Region} region */
function hasExtent({ kind, points }) {
  const [x, y] = points[0];
  const offsets = points.map((point) => [point[0] - x, point[1] - y]);
  if (kind === "line") return offsets.some(([across, down]) => across || down);
  return offsets.some((one) => offsets.some((other) => Math.abs(one[0] * other[1] - one[1] * other[0]) > 1e-5));
}

/** The INI file's value, or null if no quotes can protect its name. */
function iniValue({ name, points }) {
  const value = (name ? `${name.trim()}=` : "") + points.join(",");
  if (!/^["']|(^|\s)[;#]/.test(value)) return value;
  const quote = ['"', "'"].find((mark) => !value.includes(mark));
  return quote ? quote + value + quote : null;
}

/** Why a run would refuse the region or lose it, or "". */
function faultOf(region) {
  if (!hasExtent(region)) return region.kind === "line" ? "Its ends must differ." : "It has no area.";
  if (region.kind === "ignore") return "";
  const name = region.name.trim();
  const isTwin = (other) => other.kind === region.kind && other.name.trim() === name;
  if (!name) return "It needs a name.";
  if (new TextEncoder().encode(name).length > LIMITS.nameBytes) return "The name is too long.";
  if (editor.tile.drafts.find(isTwin) !== region) return "Another has this name.";
  return iniValue(region) ? "" : "An INI file cannot hold this name.";
}

function iniText({ name, drafts }) {
  const lines = drafts.filter((region) => !faultOf(region)).map((region) => `${region.kind} = ${iniValue(region)}`);
  // A comment, since a file may have each section only once.
  if (tiles.size > 1) lines.unshift(`; under [source ${name}]`);
  return lines.map((line) => `${line}\n`).join("");
}

function drawHandles(size) {
  const dot = (className, [x, y], r) => shape("circle", className, { cx: x * size[0], cy: y * size[1], r });
  const region = editor.sketch ?? editor.selected;
  if (!region) return [];
  const middles = editor.sketch || region.kind === "line" ? [] : edgesOf(region);
  return [
    ...middles.map((edge) => dot(`${region.kind} midpoint`, midpoint(...edge), 4)),
    ...region.points.map((point) => dot(region.kind, point, 6)),
  ];
}

function showEditor() {
  const { tile, tool, sketch } = editor;
  tile.drafts.forEach((region, index) => {
    const row = element("regions").children[index];
    row.classList.toggle("selected", region === editor.selected);
    row.querySelector(".fault").textContent = faultOf(region);
  });
  for (const button of document.querySelectorAll("[data-tool]")) {
    const kind = button.dataset.tool;
    button.setAttribute("aria-pressed", kind === tool);
    button.disabled = tile.drafts.filter((region) => region.kind === kind).length >= LIMITS.regions;
  }
  element("finish").hidden = !(sketch?.points.length >= 3) || Boolean(editor.press);
  element("easel").classList.toggle("drawing", Boolean(tool));
  say(element("hint"), HINTS[tool === "ignore" ? "zone" : tool ?? "none"]);
  element("ini").value = iniText(tile);
  say(element("copy"), "Copy");
  drawOverlay(tile);
}

function describeRegion(region) {
  const row = fromTemplate("region");
  const [name, flip, remove] = row.querySelectorAll("input, button");
  row.classList.add(region.kind);
  name.value = region.kind === "ignore" ? "ignored" : region.name;
  name.disabled = region.kind === "ignore";
  flip.hidden = region.kind !== "line";
  name.oninput = () => (region.name = name.value);
  flip.onclick = () => region.points.reverse();
  row.oninput = row.onclick = (event) => {
    editor.selected = region;
    if (event.target === remove) removeSelected();
    else showEditor();
  };
  return row;
}

function listRegions() {
  element("regions").replaceChildren(...editor.tile.drafts.map(describeRegion));
  showEditor();
}

function removeSelected() {
  editor.tile.drafts = editor.tile.drafts.filter((region) => region !== editor.selected);
  editor.selected = null;
  listRegions();
}

function chooseTool(tool) {
  Object.assign(editor, { tool, sketch: null, selected: null, press: null });
  showEditor();
}

function finishSketch() {
  const region = editor.sketch;
  Object.assign(editor, { tool: null, sketch: null, selected: null });
  if (hasExtent(region)) {
    const isTaken = (name) => editor.tile.drafts.some((other) => other.name === name);
    for (let number = 1; region.kind !== "ignore" && (!region.name || isTaken(region.name)); number++) {
      region.name = `${region.kind}${number}`;
    }
    editor.tile.drafts.push((editor.selected = region));
  }
  listRegions();
}

function pointOf(event) {
  const { left, top, width, height } = editor.tile.picture.getBoundingClientRect();
  return rounded([(event.clientX - left) / width, (event.clientY - top) / height]);
}

/** In the page's pixels, from a point to a segment; or to another point, without `to`. */
function distance(point, from, to = from) {
  const { clientWidth, clientHeight } = editor.tile.picture;
  const [[x, y], [dx, dy]] = [point, to].map((one) =>
    [(one[0] - from[0]) * clientWidth, (one[1] - from[1]) * clientHeight]);
  const along = clamp((x * dx + y * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(x - along * dx, y - along * dy);
}

function encloses(region, [x, y]) {
  const crosses = ([one, other]) => (one[1] > y) !== (other[1] > y) &&
    x < one[0] + (y - one[1]) * (other[0] - one[0]) / (other[1] - one[1]);
  return region.kind !== "line" && edgesOf(region).filter(crosses).length % 2 === 1;
}

/** Selects what lies under a press: a corner before an outline, and that before an area. */
function grab(press) {
  const { start, reach } = press;
  const regions = [editor.selected, ...[...editor.tile.drafts].reverse()].filter(Boolean);
  const nearest = (points) => {
    const distances = points.map((point) => distance(start, point));
    const least = Math.min(...distances);
    return least <= reach ? distances.indexOf(least) : -1;
  };
  const cornered = regions.find((region) => nearest(region.points) >= 0);
  const region = cornered ??
    regions.find((one) => edgesOf(one).some((edge) => distance(start, ...edge) <= reach)) ??
    regions.find((one) => encloses(one, start));
  if (cornered) {
    press.corner = nearest(region.points);
  } else if (region && region === editor.selected && region.kind !== "line" && region.points.length < LIMITS.corners) {
    const edge = nearest(edgesOf(region).map((ends) => midpoint(...ends)));
    if (edge >= 0) region.points.splice((press.corner = edge + 1), 0, start);
  }
  press.points = region?.points.slice();
  editor.selected = region ?? null;
}

function dragTo(press, point) {
  const [from, { sketch, selected }] = [press.start, editor];
  if (sketch && press.beginsSketch) {
    sketch.points = sketch.kind === "line" ? [from, point] : [from, [point[0], from[1]], point, [from[0], point[1]]];
  } else if (sketch) {
    sketch.points[sketch.points.length - 1] = point;
  } else if (selected && press.corner !== undefined) {
    selected.points[press.corner] = point;
  } else if (selected) {
    // The whole region stops at the picture's edge, so that it keeps its shape.
    const shift = [0, 1].map((axis) => {
      const shares = press.points.map((corner) => corner[axis]);
      return clamp(point[axis] - from[axis], -Math.min(...shares), 1 - Math.max(...shares));
    });
    selected.points = press.points.map(([x, y]) => rounded([x + shift[0], y + shift[1]]));
  }
}

element("easel").onpointerdown = (event) => {
  if (!event.isPrimary || event.button) return;
  element("easel").setPointerCapture(event.pointerId);
  const start = pointOf(event);
  const reach = REACH_PX[event.pointerType] ?? REACH_PX.mouse;
  const press = (editor.press = { start, reach, beginsSketch: !editor.sketch });
  if (editor.tool) {
    const { points } = (editor.sketch ??= { kind: editor.tool, name: "", points: [] });
    const isNear = (corner) => corner && distance(start, corner) <= reach;
    press.closes = points.length >= 3 && (isNear(points[0]) || isNear(points[points.length - 1]));
    if (!press.closes) points.push(start);
  } else {
    grab(press);
  }
  showEditor();
};

element("easel").onpointermove = (event) => {
  const { press } = editor;
  if (!press || !event.isPrimary || press.closes) return;
  press.isDrag ||= distance(pointOf(event), press.start) > DRAG_PX;
  if (press.isDrag) dragTo(press, pointOf(event));
  showEditor();
};

element("easel").onpointerup = element("easel").onpointercancel = (event) => {
  const { press, sketch, selected, lastTap } = editor;
  if (!press || !event.isPrimary) return;
  editor.press = null;
  editor.lastTap = !press.isDrag && { corner: selected?.points[press.corner], ms: event.timeStamp };
  if (sketch) {
    const isFull = sketch.points.length === (sketch.kind === "line" ? 2 : LIMITS.corners);
    if (isFull || press.closes || (press.isDrag && press.beginsSketch)) return finishSketch();
  } else if (lastTap?.corner && lastTap.corner === editor.lastTap.corner &&
      event.timeStamp - lastTap.ms < DOUBLE_TAP_MS && selected.points.length > 3) {
    selected.points.splice(press.corner, 1);
  }
  showEditor();
};

function openEditor(tile) {
  tile.drafts ??= structuredClone(tile.regions);
  Object.assign(editor, { tile, tool: null, sketch: null, selected: null, press: null });
  element("editor-title").textContent = `Regions of ${tile.name}`;
  tile.frame.style.height = `${tile.frame.clientHeight}px`;
  element("easel").append(tile.picture);
  element("editor").showModal();
  listRegions();
}

element("editor").onclose = () => {
  const { tile } = editor;
  editor.tile = null;
  tile.frame.style.height = "";
  tile.frame.append(tile.picture);
  drawOverlay(tile);
};
// Escape first puts down the tool.
element("editor").onkeydown = (event) => {
  if (event.key === "Escape" && editor.tool) chooseTool(null);
  else if (event.key === "Delete" && editor.selected && event.target.tagName !== "INPUT") removeSelected();
  else return;
  event.preventDefault();
};
for (const button of document.querySelectorAll("[data-tool]")) {
  button.onclick = () => chooseTool(editor.tool === button.dataset.tool ? null : button.dataset.tool);
}
element("close-editor").onclick = () => element("editor").close();
element("finish").onclick = finishSketch;
element("reset").onclick = () => {
  editor.tile.drafts = structuredClone(editor.tile.regions);
  Object.assign(editor, { tool: null, sketch: null, selected: null });
  listRegions();
};
// navigator.clipboard exists only with TLS or on localhost.
element("copy").onclick = () => {
  element("ini").select();
  if (document.execCommand("copy")) say(element("copy"), "Copied");
};
