// The banner, the alarms and the overrides.
import { request } from "./api.js";
import { $, element, fill, shown, unit } from "./ui.js";

const STALE_MS = 3000;
const STATES = {
  starting: ["Starting", ""],
  teaching: ["Teaching", "Learning the cloth, and inspecting it meanwhile."],
  inspecting: ["Inspecting", ""],
  standing: ["Loom standing", ""],
  bypass: ["Bypassed", "The cloth is not being checked."],
  fault: ["Not inspecting", "The cloth is not being checked."],
  stopped: ["Shut down", "The cloth is not being checked."],
};
let heardAt = Date.now();

export async function refreshStatus() {
  shown.loom = await request("/api/state", { timeoutMs: STALE_MS });
  heardAt = Date.now();
  showStatus();
}

function headline() {
  if (Date.now() - heardAt > STALE_MS) {
    const time = new Date(heardAt).toLocaleTimeString();
    return ["offline", "No connection", `Nothing from edged since ${time}. What is shown is old. Trying again.`];
  }
  if (!shown.loom) return ["starting", "Connecting", ""];
  const { state, status, healthy, alarms } = shown.loom;
  const silent = !healthy && state === "fault" ? " A part of edged does not answer, so what is shown is old." : "";
  if (status?.stop) return ["stop", "Stop", status.stop.message + silent];
  if (status?.bypass && healthy) return ["bypass", ...STATES.bypass];
  const [word, explanation] = STATES[state];
  if (alarms.length && state !== "fault") return ["warning", word, alarms[0].message];
  return [state, word, explanation + silent];
}

function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

export function showStatus() {
  const [look, word, explanation] = headline();
  document.body.dataset.state = look;
  write("state", word);
  write("explanation", explanation);
  $("stop").hidden = look !== "stop";
  if (!shown.loom) return;
  const { loom, status, healthy, alarms, shadow } = shown.loom;
  const { mm, symbol } = unit();
  document.title = `${word} · ${loom}`;
  const where = [loom, status?.roll && `Roll ${status.roll}`, status?.style && `Style ${status.style}`];
  write("where", [...where, shadow && "Shadow mode: never stops the loom"].filter(Boolean).join(" · "));
  write("speed", status && healthy ? ((status.speed_m_per_min * 1000) / mm).toFixed(2) : "–");
  write("metres", status ? (status.position_mm / mm).toFixed(1) : "–");
  write("speed-unit", `${symbol}/min`);
  write("metres-unit", `${symbol} on this roll`);
  write("bypass-label", status?.bypass ? "End bypass" : "Bypass");
  fill($("alarms"), alarms, () =>
    alarms.map((alarm) => element("div", {}, element("b", {}, alarm.message), alarm.remedy)),
  );
  fill($("overrides"), Object.entries(status?.overrides ?? {}), (overrides) =>
    overrides.map(([key, text]) => element("p", {}, element("b", {}, "Overrides the config file. "), `${key}: ${text}`)),
  );
}
