
// Each source's card: its picture and its figures. This is the last part, and starts the page.

const STATUS_PERIOD_MS = 500;
const PICTURE_PERIOD_MS = 66;
// A browser opens six connections to a server, so eight MJPEG streams would block the page.
// Snapshots take turns instead, and a slow network gets fewer of them.
const PICTURES_AT_ONCE = 4;
const CHART = { width: 300, height: 60 };

const tiles = new Map();
const figure = (value, scale, unit) => (value === null ? "–" : (value * scale).toFixed(1) + unit);

const resized = new ResizeObserver(() => tiles.forEach(drawOverlay));
const inView = new IntersectionObserver((changes) => {
  for (const change of changes) {
    const tile = tiles.get(change.target.dataset.name);
    if (tile) tile.isInView = change.isIntersecting;
  }
});

/** @param {string} name
 * @param {Region[]} regions */
function addTile(name, regions) {
  const card = fromTemplate("source");
  const part = (selector) => card.querySelector(selector);
  card.dataset.name = name;
  part("h2").textContent = part("h2").title = name;
  part("img").alt = `The latest picture from ${name}`;
  const [frame, picture, image, overlay] = [".frame", ".picture", "img", ".overlay"].map(part);
  const tile = { name, card, part, frame, picture, image, overlay, regions, dueMs: 0 };
  part(".draw").onclick = () => openEditor(tile);
  tiles.set(name, tile);
  element("sources").append(card);
  inView.observe(card);
  resized.observe(picture);
}

// A bar for each frame. The deadline stays at one height, and a frame with no result fills it all.
function drawHistory(tile, source) {
  const deadline = source.deadline_us ?? Infinity;
  const top = source.deadline_us ? 1.5 * deadline : source.recent.latency_us.max || 1;
  const level = (us) => CHART.height * (1 - Math.min(us / top, 1));
  const paths = { held: "", late: "", lost: "" };
  source.history_us.forEach((us, index, all) => {
    const kind = us === null ? "lost" : us > deadline ? "late" : "held";
    const y = Math.min(level(us ?? top), CHART.height - 1);
    paths[kind] += `M${CHART.width - all.length + index} ${CHART.height}V${y}h1V${CHART.height}z`;
  });
  paths.deadline = source.deadline_us ? `M0 ${level(deadline)}H${CHART.width}` : "";
  for (const kind in paths) tile.part(`path.${kind}`).setAttribute("d", paths[kind]);
}

function showExtras(tile, source) {
  const notes = source.latest_notes?.notes ?? {};
  const extras = [
    ...Object.entries(source.lines).map(([name, line]) => [name, `${line.in} in, ${line.out} out`]),
    ...Object.entries(source.stages_us).map(([name, us]) =>
      [name, `${figure(us, 1e-3, " ms")} ${JSON.stringify(notes[name]) ?? ""}`]),
  ];
  tile.part(".extras").replaceChildren(...extras.map(([name, text]) =>
    make("li", "", make("span", "faint", name), ` ${text}`)));
}

function showSource(source) {
  const tile = tiles.get(source.name);
  const { results_per_s: rate, miss_rate: missRate, latency_us: latency, cause } = source.recent;
  tile.isHealthy = source.healthy;
  tile.card.classList.toggle("silent", !source.healthy);
  if (!source.healthy) say(tile.part(".state"), "No results", "bad");
  else if (cause) say(tile.part(".state"), `Misses: ${cause.replaceAll("_", " ")}`, "warn");
  else say(tile.part(".state"), "On time", "good");
  if (source.width) tile.picture.style.setProperty("--shape", source.width / source.height);
  say(tile.part(".present"), source.healthy ? String(source.present) : "–");
  say(tile.part(".latency"), figure(latency.p99, 1e-3, " ms"));
  say(tile.part(".budget"), figure(source.deadline_us, 1e-3, " ms"));
  say(tile.part(".missed"), figure(missRate, 100, "%"), missRate > 0 && "warn");
  say(tile.part(".rate"), figure(source.healthy ? rate : null, 1, ""));
  say(tile.part(".advice"), source.advice ?? "");
  tile.part(".advice").hidden = !source.advice;
  showExtras(tile, source);
  drawHistory(tile, source);
  if (!source.healthy) drawOverlay(tile);
}

let shownRun = null;

/** A restart keeps the cards, and so what was drawn, unless the sources are others. */
async function beginRun({ sources, started_utc: started }) {
  const regions = await load(address("regions.json"), "json");
  const names = sources.map((source) => source.name);
  if (JSON.stringify(names) !== JSON.stringify([...tiles.keys()])) {
    element("editor").close();
    inView.disconnect();
    resized.disconnect();
    tiles.clear();
    element("sources").replaceChildren();
    for (const name of names) addTile(name, regions[name]);
  }
  for (const tile of tiles.values()) {
    if (editor.tile !== tile && JSON.stringify(tile.drafts) === JSON.stringify(tile.regions)) tile.drafts = null;
    tile.regions = regions[tile.name];
  }
  shownRun = started;
}

async function showStatus() {
  const status = await load(address("status.json"), "json");
  if (status.started_utc !== shownRun) await beginRun(status);
  const { sources } = status;
  sources.forEach(showSource);
  const silent = sources.filter((source) => !source.healthy).length;
  const present = sum(sources.map((source) => source.present));
  const text = `${count(sources.length, "source")}, ${count(present, "person", "people")} in view`;
  say(element("summary"), silent ? `${text}, ${silent} without results` : text, silent && "bad");
  followEvents(status.events);
  return true;
}

async function followStatus() {
  for (;; await sleep(STATUS_PERIOD_MS)) {
    if (document.hidden && tiles.size) continue;
    const answers = await showStatus().catch(() => false);
    document.body.classList.toggle("offline", !answers);
    if (answers) continue;
    say(element("summary"), "The run does not answer; trying again", "bad");
    for (const tile of tiles.values()) {
      tile.isHealthy = false;
      say(tile.part(".state"), "Offline", "bad");
      drawOverlay(tile);
    }
  }
}

// A view is a line of JSON with the boxes, and then the JPEG that they belong to.
async function showPicture(tile) {
  const path = `view/${encodeURIComponent(tile.name)}.bin`;
  const bytes = new Uint8Array(await load(address(path), "arrayBuffer"));
  const end = bytes.indexOf("\n".charCodeAt(0));
  // Decoded aside, so that the picture and its boxes change together.
  const image = Object.assign(new Image(), { alt: tile.image.alt, draggable: false });
  image.src = URL.createObjectURL(new Blob([bytes.subarray(end + 1)], { type: "image/jpeg" }));
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  tile.image.replaceWith(image);
  tile.image = image;
  tile.view = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  drawOverlay(tile);
}

// The run encodes only what is asked for, so a picture that nobody sees is not asked for.
async function followPictures() {
  for (;;) {
    const nowMs = performance.now();
    const [tile] = [...tiles.values()]
      .filter((one) => (editor.tile ? one === editor.tile : one.isInView))
      .filter((one) => one.isHealthy && one.dueMs <= nowMs)
      .sort((first, second) => first.dueMs - second.dueMs);
    if (!tile || document.hidden) {
      await sleep(PICTURE_PERIOD_MS / 2);
      continue;
    }
    tile.dueMs = Infinity;
    await showPicture(tile).catch(() => sleep(STATUS_PERIOD_MS));
    tile.dueMs = nowMs + PICTURE_PERIOD_MS;
  }
}

followStatus();
for (let index = 0; index < PICTURES_AT_ONCE; index++) followPictures();
