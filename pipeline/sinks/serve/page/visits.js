
// A day's visits and crossings: the totals, the chart by the hour, and the list.

const HISTORY_LIMIT_MS = 60000;
const HISTORY_PERIOD_MS = { busy: 1000, quiet: 30000 };
const THUMBNAIL_PERIOD_MS = 2000;
const HOURS = [...Array(24).keys()];

const chosen = { day: null, source: null }; // null for the latest day, and for all sources
const rows = new Map(); // of the visits that are listed, by key
const shown = { summary: null, hasPaged: false, run: null, lastEvent: "", asked: 0, owed: 0, dueMs: 0 };

const keyOf = (visit) => `${visit.arrived_utc} ${String(visit.id).padStart(10)} ${visit.source}`;
const isOfThisRun = (visit) => Boolean(shown.run) && visit.event.run === shown.run;
const isHere = (visit) => visit.event.event !== "left" && isOfThisRun(visit);

function describeStay({ event }) {
  const seconds = Math.round(event.duration_s);
  if (event.event !== "left" || !(seconds >= 0)) return "";
  return seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
}

const describeNotes = (notes) =>
  Object.entries(notes ?? {}).map(([stage, note]) => `${stage}: ${JSON.stringify(note)}`).join(" ");

/** A visit that goes on gets better thumbnails; `at` keeps the browser from reusing the last. */
function loadThumbnail({ visit, node }) {
  const image = node.querySelector("img");
  image.onload = image.onerror = (event) => image.classList.toggle("loaded", event.type === "load");
  const { source, id, arrived_utc: arrived } = visit;
  image.src = address("thumbnail.jpg", { source, id, arrived, at: Date.now() });
}

function showVisit(visit) {
  const key = keyOf(visit);
  const row = rows.get(key) ?? { node: fromTemplate("visit") };
  const pictured = (visit.has_crop || isOfThisRun(visit)) && visit.event.event;
  const part = (selector) => row.node.querySelector(selector);
  const { zones, best } = visit.event;
  row.visit = visit;
  rows.set(key, row);
  say(part("time"), visit.arrived_local);
  say(part(".who"), `#${visit.id} ${visit.source}`);
  say(part(".stay"), isHere(visit) ? "here" : describeStay(visit), isHere(visit) && "good");
  say(part(".zones"), Array.isArray(zones) ? zones.join(", ") : "");
  say(part(".notes"), (part(".notes").title = describeNotes(best?.notes)));
  if (pictured && pictured !== row.pictured) loadThumbnail(row);
  row.pictured = pictured;
}

function showTotals(sources) {
  const total = (title, ...figures) => make("div", "", make("dt", "", title), make("dd", "", ...figures));
  const lines = sources.flatMap(({ source, lines: own }) => own.map((line) => total(
    sources.length > 1 ? `${source}: ${line.line}` : line.line,
    make("span", "in", `${line.in} in`), " ", make("span", "out", `${line.out} out`))));
  const visits = make("span", "visits", String(sum(sources.map((source) => source.visits))));
  element("totals").replaceChildren(total("Visits", visits), ...lines);
}

function showHours(sources) {
  const lines = sources.flatMap((source) => source.lines);
  const byHour = (lists, key) => HOURS.map((hour) => sum(lists.map((list) => list[key][hour])));
  const series = [["visits", byHour(sources, "visits_by_hour")]];
  if (lines.length) series.push(["in", byHour(lines, "in_by_hour")], ["out", byHour(lines, "out_by_hour")]);
  const most = Math.max(1, ...series.flatMap(([, counts]) => counts));
  element("hours").dataset.most = `${most} an hour`;
  element("hours").replaceChildren(...HOURS.map((hour) => {
    const column = make("div", "");
    for (const [name, counts] of series) {
      const bar = column.appendChild(make("i", name));
      bar.style.height = counts[hour] ? `max(2px, ${100 * counts[hour] / most}%)` : "0";
    }
    column.dataset.hour = hour;
    column.title = `${hour}:00  ${series.map(([name, counts]) => `${counts[hour]} ${name}`).join(", ")}`;
    return column;
  }));
}

function showSourceChoice(found) {
  const names = [...new Set([...tiles.keys(), ...found.map(({ source }) => source), chosen.source])].filter(Boolean);
  const choice = element("source-choice");
  choice.hidden = names.length < 2;
  if (JSON.stringify([...choice.options].slice(1).map(({ value }) => value)) === JSON.stringify(names)) return;
  choice.replaceChildren(new Option("All sources", ""), ...names.map((name) => new Option(name, name)));
  choice.value = chosen.source ?? "";
}

function showDay(summary, isEarlierPage) {
  const found = summary.days[0]?.sources ?? [];
  const sources = found.filter(({ source }) => !chosen.source || source === chosen.source);
  const listed = new Set(summary.visits.map(keyOf));
  // Earlier pages stay for as long as they join on to the latest.
  shown.hasPaged &&= isEarlierPage || [...listed].some((key) => rows.has(key));
  for (const key of rows.keys()) if (!shown.hasPaged && !listed.has(key)) rows.delete(key);
  summary.visits.forEach(showVisit);
  element("visits").replaceChildren(...[...rows.keys()].sort().reverse().map((key) => rows.get(key).node));
  shown.summary = summary;
  showSourceChoice(found);
  showTotals(sources);
  showHours(sources);
  if (document.activeElement !== element("day")) element("day").value = summary.day ?? "";
  element("previous-day").disabled = !summary.previous_day;
  element("next-day").disabled = !summary.next_day;
  element("earlier").hidden = !rows.size || rows.size >= sum(sources.map(({ visits }) => visits));
  const damage = summary.damaged_lines ? ` ${count(summary.damaged_lines, "damaged line")} passed over.` : "";
  const none = summary.day ? "Nobody came on this day." : "Nobody has come yet.";
  say(element("history-note"), (rows.size ? `Times are in ${summary.time_zone}.` : none) + damage);
}

/** @param {string|null} until The arrival at which an earlier page begins. */
async function loadDay(until = null) {
  const asked = ++shown.asked;
  const beganMs = performance.now();
  const query = { ...chosen, until, day: until ? shown.summary.day : chosen.day };
  shown.dueMs = Infinity;
  try {
    const summary = await load(address("visits.json", query), "json", HISTORY_LIMIT_MS);
    if (asked === shown.asked) showDay(summary, Boolean(until));
  } catch (failure) {
    if (asked === shown.asked) say(element("history-note"), `The visits cannot be read. ${failure.message}`, "bad");
  }
  // A large day is read less often, so that the board spends a fifth of a core on it at most.
  const nowMs = performance.now();
  if (asked === shown.asked) shown.dueMs = nowMs + Math.max(HISTORY_PERIOD_MS.busy, 4 * (nowMs - beganMs));
}

/** With each status. A new event is looked for twice, since the file is written a moment later. */
function followEvents(events) {
  const last = events[events.length - 1];
  const text = JSON.stringify(last ?? null);
  if (text !== shown.lastEvent) shown.owed = 2;
  shown.lastEvent = text;
  shown.run = last?.run ?? null;
  if (performance.now() < shown.dueMs + (shown.owed ? 0 : HISTORY_PERIOD_MS.quiet)) return;
  shown.owed = Math.max(shown.owed - 1, 0);
  loadDay();
}

function choose(choice) {
  Object.assign(chosen, choice);
  shown.hasPaged = false;
  loadDay();
}

element("source-choice").onchange = (event) => choose({ source: event.target.value || null });
element("day").onchange = (event) => choose({ day: event.target.value || null });
element("previous-day").onclick = () => choose({ day: shown.summary.previous_day });
element("next-day").onclick = () => choose({ day: shown.summary.next_day });
element("earlier").onclick = async () => {
  const known = rows.size;
  const oldest = rows.get([...rows.keys()].sort()[0]).visit.arrived_utc;
  shown.hasPaged = true;
  await loadDay(oldest);
  // More than a page of them arrived in one frame.
  if (rows.size === known) loadDay(new Date(Date.parse(oldest) - 1).toISOString());
};
setInterval(() => {
  for (const row of rows.values()) if (!document.hidden && isHere(row.visit)) loadThumbnail(row);
}, THUMBNAIL_PERIOD_MS);
