"use strict";
// Whatever the run says reaches the page as textContent, never as markup.

const STATUS_PERIOD_MS = 500;
const PICTURE_PERIOD_MS = 66;
const REQUEST_LIMIT_MS = 8000;
// A browser opens six connections to a server, so eight MJPEG streams would block the page.
// Snapshots take turns instead, and a slow network gets fewer of them.
const PICTURES_AT_ONCE = 4;
const CHART = { width: 300, height: 60 };
const SHOWN_VISITS = 30;

const token = new URLSearchParams(location.search).get("token");
const tiles = new Map();
const element = (id) => document.getElementById(id);
const fromTemplate = (id) => element(id).content.firstElementChild.cloneNode(true);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const figure = (value, scale, unit) => (value === null ? "–" : (value * scale).toFixed(1) + unit);

// Relative, for proxies; and without a login from the address bar, which fetch refuses.
function address(path) {
  const url = new URL(path, location.origin + location.pathname);
  if (token) url.searchParams.set("token", token);
  return url.href;
}

async function load(path, form) {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), REQUEST_LIMIT_MS);
  try {
    const response = await fetch(address(path), { signal: request.signal });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await response[form]();
  } finally {
    clearTimeout(timer);
  }
}

function say(target, text, mood) {
  if (target.textContent !== text) target.textContent = text;
  for (const name of ["good", "warn", "bad"]) target.classList.toggle(name, name === mood);
}

const inView = new IntersectionObserver((changes) => {
  for (const change of changes) {
    const tile = tiles.get(change.target.dataset.name);
    if (tile) tile.isInView = change.isIntersecting;
  }
});

function addTile(name) {
  const card = fromTemplate("source");
  const part = (selector) => card.querySelector(selector);
  card.dataset.name = name;
  part("h2").textContent = name;
  part("img").alt = `The latest picture from ${name}`;
  part(".picture").href = address(`stream/${encodeURIComponent(name)}.mjpeg`);
  tiles.set(name, { name, card, part, dueMs: 0 });
  element("sources").append(card);
  inView.observe(card);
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

function showSource(source) {
  const tile = tiles.get(source.name);
  const { fps, miss_rate: missRate, latency_us: latency } = source.recent;
  tile.isHealthy = source.healthy;
  tile.card.classList.toggle("silent", !source.healthy);
  if (!source.healthy) say(tile.part(".state"), "No frames", "bad");
  else if (missRate > 0) say(tile.part(".state"), "Missing deadlines", "warn");
  else say(tile.part(".state"), "On time", "good");
  if (source.width) tile.part(".picture").style.aspectRatio = `${source.width} / ${source.height}`;
  say(tile.part(".faces"), source.healthy ? String(source.faces) : "–");
  say(tile.part(".latency"), figure(latency.p99, 1e-3, " ms"));
  say(tile.part(".budget"), figure(source.deadline_us, 1e-3, " ms"));
  say(tile.part(".missed"), figure(missRate, 100, "%"), missRate > 0 && "warn");
  say(tile.part(".rate"), figure(source.healthy ? fps : null, 1, ""));
  drawHistory(tile, source);
}

function showSources(sources) {
  const names = sources.map((source) => source.name);
  if (JSON.stringify(names) !== JSON.stringify([...tiles.keys()])) {
    inView.disconnect();
    tiles.clear();
    element("sources").replaceChildren();
    names.forEach(addTile);
  }
  sources.forEach(showSource);
  const silent = sources.filter((source) => !source.healthy).length;
  const present = sources.reduce((sum, source) => sum + source.present, 0);
  const text = `${count(sources.length, "source")}, ${count(present, "face")} in view`;
  say(element("summary"), silent ? `${text}, ${silent} without frames` : text, silent && "bad");
}

function describeVisit(event) {
  const row = fromTemplate("visit");
  const hasLeft = event.event === "left";
  const arrival = new Date(hasLeft ? event.arrived_utc : event.utc);
  const seconds = Math.round(event.duration_s);
  const stay = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  row.querySelector("time").textContent = arrival.toLocaleTimeString();
  row.querySelector("time").title = arrival.toLocaleString();
  row.querySelector("b").textContent = `${event.source} #${event.id}`;
  say(row.querySelector(".stay"), hasLeft ? stay : "here", !hasLeft && "good");
  row.querySelector(".zones").textContent = event.zones.join(", ");
  return row;
}

let shownEvents = "";

function showVisits(events) {
  const text = JSON.stringify(events);
  if (text === shownEvents) return;
  shownEvents = text;
  const latest = new Map(events.map((event) => [`${event.id} ${event.source}`, event]));
  const rows = [...latest.values()].reverse().slice(0, SHOWN_VISITS).map(describeVisit);
  element("visits").replaceChildren(...rows);
  element("nobody").hidden = rows.length > 0;
}

async function followStatus() {
  for (;; await sleep(STATUS_PERIOD_MS)) {
    if (document.hidden && tiles.size) continue;
    const status = await load("status.json", "json").catch(() => null);
    document.body.classList.toggle("offline", !status);
    if (status) {
      showSources(status.sources);
      showVisits(status.events);
      continue;
    }
    say(element("summary"), "The run does not answer; trying again", "bad");
    for (const tile of tiles.values()) {
      tile.isHealthy = false;
      say(tile.part(".state"), "Offline", "bad");
    }
  }
}

async function showPicture(tile) {
  const picture = await load(`snapshot/${encodeURIComponent(tile.name)}.jpg`, "blob");
  const image = tile.part("img");
  const earlier = image.src;
  image.src = URL.createObjectURL(picture);
  await image.decode().finally(() => URL.revokeObjectURL(earlier));
  image.hidden = false;
}

// The run encodes only what is asked for, so a picture that nobody sees is not asked for.
async function followPictures() {
  for (;;) {
    const nowMs = performance.now();
    const [tile] = [...tiles.values()]
      .filter((one) => one.isHealthy && one.isInView && one.dueMs <= nowMs)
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

for (const link of document.querySelectorAll("nav a")) link.href = address(link.getAttribute("href"));
followStatus();
for (let index = 0; index < PICTURES_AT_ONCE; index++) followPictures();
