// The roll's map, its grade and its latest defects.
import { request } from "./api.js";
import { drawMap, markAt } from "./map.js";
import { $, COLOURS, DOUBTFUL, FALSE_ALARM, along, colourOf, counted, dotted, element, fill, nameOf, shown, thumbnail } from "./ui.js";

const SHORTEST_VIEW_MM = 250;
let chosen = ""; // An earlier roll's id; empty follows the loom.
let view = null; // Null is the whole roll, and an endMm of null follows its end.
let drawn = { boxes: [], along: 1 };
let asked = 0, answered = 0, onTap;

const query = () => (chosen ? `?roll=${encodeURIComponent(chosen)}` : "");

export async function refreshRoll() {
  const number = ++asked;
  let roll;
  try {
    roll = await request(`/api/roll${query()}`, { timeoutMs: 60000 });
  } catch (error) {
    $("tally").textContent = error.message;
    $("grade").textContent = "";
    return;
  }
  if (number < answered) return;
  answered = number;
  const columns = Object.entries(roll.defects);
  roll.defects = roll.defects.id.map((_, row) => {
    const defect = { row };
    for (const [key, values] of columns) defect[key] = values[row];
    return defect;
  });
  roll.byId = new Map(roll.defects.map((defect) => [defect.id, defect]));
  if (roll.roll !== shown.roll?.roll) view = null;
  shown.roll = roll;
  show(roll);
}

// A stop or the live cloth may name a defect while the map shows an earlier roll.
export async function findDefect(id) {
  const known = shown.roll?.byId.get(id);
  if (!known) chosen = $("rolls").value = "";
  if (known?.state !== "closed") await refreshRoll();
  return shown.roll?.byId.get(id);
}

function show(roll) {
  const marked = roll.defects.filter((defect) => defect.false_alarm).length;
  const doubtful = roll.defects.filter((defect) => defect.doubtful && !defect.false_alarm).length;
  const counts = [
    counted(roll.defects.length - marked, "defect"),
    doubtful && `${doubtful} doubtful`,
    marked && counted(marked, "false alarm"),
    roll.uninspected_mm && `${along(roll.uninspected_mm)} not inspected`,
  ];
  $("tally").textContent = [...counts, counted(roll.points, "point"), roll.reason.replace(/(m|yd)2/, "$1²")].filter(Boolean).join(" · ");
  Object.assign($("grade"), { textContent: roll.grade, className: roll.grade });
  $("report").href = `/report${query()}`;
  fill($("rolls"), [...new Set([...roll.rolls, roll.roll])], (ids) =>
    ids.map((id, age) => element("option", { value: age ? id : "", selected: id === roll.roll }, `Roll ${id}${age ? " (ended)" : ""}`)),
  );
  const latest = roll.defects.slice(-12).reverse();
  fill($("latest"), latest, () => (latest.length ? latest.map(card) : [element("p", {}, "None on this roll.")]));
  draw();
}

function card(defect) {
  return element(
    "button",
    { onclick: () => onTap(defect.id) },
    thumbnail(defect.id),
    dotted("b", colourOf(defect), `${nameOf(defect)} ${defect.id}`),
    element("small", {}, `${along(defect.y_mm)} · ${defect.false_alarm ? "false alarm" : counted(defect.points, "point")}`),
  );
}

function extent() {
  const wholeMm = Math.max(shown.roll.length_mm, 1000);
  return { wholeMm, spanMm: view?.spanMm ?? wholeMm, endMm: view?.endMm ?? wholeMm };
}

function draw() {
  if (!shown.roll) return;
  const { defects: marks, gaps, width_mm } = shown.roll;
  const { spanMm, endMm } = extent();
  drawn = drawMap($("map"), { fromMm: endMm - spanMm, spanMm, widthMm: width_mm || 1000, marks, colourOf, gaps });
  $("zoom-out").disabled = !view;
  $("zoom-in").disabled = spanMm <= SHORTEST_VIEW_MM;
}

function look(spanMm, endMm) {
  const { wholeMm } = extent();
  view = spanMm >= wholeMm - 1 ? null : { spanMm, endMm: endMm >= wholeMm ? null : Math.max(endMm, spanMm) };
  draw();
}

function zoom(factor) {
  if (!shown.roll) return;
  const { spanMm, endMm } = extent();
  const next = Math.max(spanMm * factor, SHORTEST_VIEW_MM);
  look(next, view?.endMm ? endMm + (next - spanMm) / 2 : Infinity);
}

export function onDefectTap(showDefect) {
  onTap = showDefect;
}

let grip = null;
$("map").onpointerdown = (event) => {
  $("map").setPointerCapture(event.pointerId);
  grip = shown.roll && { x: event.clientX, ...extent(), dragged: false };
};
$("map").onpointermove = (event) => {
  if (!grip || !event.buttons) return;
  grip.dragged ||= Math.abs(event.clientX - grip.x) > 12;
  if (grip.dragged && view) look(grip.spanMm, grip.endMm - (event.clientX - grip.x) / drawn.along);
};
$("map").onclick = (event) => {
  const defect = !grip?.dragged && markAt(drawn.boxes, event.offsetX, event.offsetY);
  if (defect) onTap(defect.id);
};
$("zoom-in").onclick = () => zoom(1 / 4);
$("zoom-out").onclick = () => zoom(4);
$("rolls").onchange = () => {
  chosen = $("rolls").value;
  refreshRoll();
};
new ResizeObserver(draw).observe($("map"));
$("kinds").append(
  ...Object.entries({ ...COLOURS, doubtful: DOUBTFUL, "false alarm": FALSE_ALARM, "not inspected": "#46525f" }).map(([name, colour]) => dotted("span", colour, name)),
);
