// The budget of false alarms. A value can be applied only once its preview has been shown.
import { command } from "./api.js";
import { drawMap } from "./map.js";
import { $, FALSE_ALARM, act, along, counted, dotted, element, shown, surface, thumbnail } from "./ui.js";

const BUDGETS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500];
const [LOST, GAINED] = ["#ff8573", "#4ade94"];
const dialog = $("sensitivity-dialog");
let budgets, inForce, timer;
const chosen = () => budgets[$("level").value];

$("sensitivity").onclick = () => {
  const status = shown.loom?.status;
  inForce = status?.false_alarms_per_100m ?? 5;
  budgets = [...new Set([...BUDGETS, inForce])].sort((a, b) => a - b);
  Object.assign($("level"), { max: budgets.length - 1, value: budgets.indexOf(inForce) });
  const overridden = Object.keys(status?.overrides ?? {}).some((key) => key.endsWith("false_alarms_per_100m"));
  $("budget-now").textContent = `Now ${inForce}${overridden ? ", in place of the config file's" : ""}`;
  $("reset-sensitivity").hidden = !overridden;
  dialog.showModal();
  $("level").oninput();
};

$("level").oninput = () => {
  $("budget").textContent = chosen();
  $("apply-sensitivity").disabled = true;
  $("preview-text").textContent = "Trying it on recent cloth…";
  $("preview-lost").replaceChildren();
  surface($("preview-map"));
  clearTimeout(timer);
  timer = setTimeout(preview, 150, chosen());
};

async function preview(budget) {
  try {
    const answer = JSON.parse(await command("preview_sensitivity", { false_alarms_per_100m: budget }));
    if (budget !== chosen()) return;
    show(answer, budget);
    $("apply-sensitivity").disabled = budget === inForce;
  } catch (error) {
    $("preview-text").textContent = error.message;
  }
}

function show({ length_m, defects, fewer, more, lost, gained }, budget) {
  const changes = [
    ...(fewer ? [dotted("b", LOST, `${fewer} fewer`)] : []),
    ...(fewer && more ? [" and "] : []),
    ...(more ? [dotted("b", GAINED, `${more} more`)] : []),
  ];
  const effect = changes.length ? ["This setting would have reported ", ...changes, "."] : ["This setting would have changed nothing there."];
  $("preview-text").replaceChildren(
    `The last ${along(length_m * 1000)} of cloth had ${counted(defects, "defect")}.`,
    element("br", {}),
    ...(budget === inForce ? ["Move the slider to see what would have changed."] : effect),
  );
  const pictures = lost.filter((place) => place.defect).slice(-12).map((place) => thumbnail(place.defect));
  $("preview-lost").replaceChildren(...(pictures.length ? ["It would have missed", ...pictures] : []));
  const startMm = shown.roll?.start_mm ?? 0;
  const placed = (colour) => (place) => ({ x_mm: place.x_mm, y_mm: place.odometer_mm - startMm, width_mm: 0, length_mm: 0, colour });
  const spanMm = Math.max(length_m * 1000, 100);
  drawMap($("preview-map"), {
    fromMm: shown.loom.odometer_mm - startMm - spanMm,
    spanMm,
    widthMm: shown.loom.width_mm || 1000,
    marks: [...(shown.roll?.defects ?? []), ...lost.map(placed(LOST)), ...gained.map(placed(GAINED))],
    colourOf: (mark) => mark.colour ?? `${FALSE_ALARM}88`,
  });
}

$("apply-sensitivity").onclick = () => act("set_sensitivity", { false_alarms_per_100m: chosen() }, dialog);
$("reset-sensitivity").onclick = () => act("set_sensitivity", { false_alarms_per_100m: null }, dialog);
