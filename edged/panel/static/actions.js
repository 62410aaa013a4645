// Stops, rolls, styles and the bypass.
import { command } from "./api.js";
import { showDefect } from "./defect.js";
import { $, act, along, confirmed, element, shown, toast } from "./ui.js";

const status = () => shown.loom?.status;

for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();

// By number, so that a stop which nobody has seen yet is never cleared.
$("acknowledge").onclick = () => act("acknowledge", { number: status().stop.number });
$("show-stop").onclick = () => showDefect(status().stop.defect);

$("new-roll").onclick = () => {
  const ending = status()?.roll ? `This ends roll ${status().roll}, now at ${along(status().position_mm)}, and cannot be undone. ` : "";
  $("roll-warning").textContent = `${ending}Do it when the cloth is cut.`;
  $("roll-id").value = "";
  $("roll-dialog").showModal();
};
$("start-roll").onclick = () => act("new_roll", { id: $("roll-id").value.trim() || null }, $("roll-dialog"));

let styles = [];
$("style").onclick = async () => {
  try {
    styles = (await command("list_styles")).split("\n").filter(Boolean).map((line) => line.slice(2));
  } catch (error) {
    return toast(error.message, true);
  }
  $("styles").replaceChildren(...styles.map(styleButton));
  $("style-name").value = "";
  $("style-dialog").showModal();
};

function styleButton(name) {
  const inUse = name === status()?.style;
  const onclick = async () => {
    if (await confirmed(`Change to style ${name}?`, "From now on the cloth is compared with that style.", "Yes, change"))
      act("choose_style", { name }, $("style-dialog"));
  };
  return element("button", { onclick, disabled: inUse }, inUse ? `${name} (in use)` : name);
}

$("teach").onclick = async () => {
  const name = $("style-name").value.trim() || null;
  const replaces = styles.includes(name) ? ` This replaces the stored style ${name}.` : "";
  if (await confirmed("Is the cloth now running good?", `edged will learn it as what good cloth looks like.${replaces}`, "Yes, teach"))
    act("teach", { name }, $("style-dialog"));
};

$("bypass").onclick = () => (status()?.bypass ? act("bypass", { minutes: 0 }) : $("bypass-dialog").showModal());
for (const button of document.querySelectorAll("[data-minutes]"))
  button.onclick = () => act("bypass", { minutes: Number(button.dataset.minutes) }, $("bypass-dialog"));
