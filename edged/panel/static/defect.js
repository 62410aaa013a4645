// One defect: its picture, its facts, and what can be done about it.
import { findDefect } from "./roll.js";
import { $, act, along, confirmed, dotted, colourOf, element, nameOf, pictureOf, shown, toast } from "./ui.js";

const dialog = $("defect-dialog");
let defect;

export async function showDefect(id) {
  const found = await findDefect(id);
  if (!found) return toast(`Defect ${id} is on an earlier roll, or has become part of another.`, true);
  defect = found;
  const title = `${nameOf(defect)} ${id}${defect.false_alarm ? " (false alarm)" : ""}`;
  $("defect-title").replaceChildren(dotted("span", colourOf(defect), title));
  $("defect-picture").src = pictureOf(id);
  const facts = {
    "From the start": along(defect.y_mm),
    "From the left": `${defect.x_mm.toFixed(0)} mm`,
    [defect.state === "closed" ? "Size" : "Size so far"]: `${defect.width_mm.toFixed(1)} × ${defect.length_mm.toFixed(1)} mm`,
    Score: defect.score.toFixed(1),
    Points: `${defect.points}`,
    ...(defect.doubtful && !defect.false_alarm && { "This may be good cloth": "Look at the cloth. If it is good, mark a false alarm." }),
  };
  $("defect-facts").replaceChildren(
    ...Object.entries(facts).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))),
  );
  $("mark").textContent = defect.false_alarm ? "It is a real defect" : "Mark as false alarm";
  $("accept-lane").hidden = defect.kind !== "warp" || defect.state === "closed";
  for (const [name, step] of [["previous", -1], ["next", 1]]) {
    const neighbour = shown.roll.defects[defect.row + step];
    Object.assign($(name), { disabled: !neighbour, onclick: () => showDefect(neighbour.id) });
  }
  if (!dialog.open) dialog.showModal();
}

$("defect-picture").onload = $("defect-picture").onerror = ({ type }) => {
  $("defect-picture").hidden = type === "error";
  $("no-picture").hidden = type !== "error";
};

$("mark").onclick = async () => {
  const { id, false_alarm: marked } = defect;
  const consequence = "It will no longer count in the roll's grade. It stays in the record, and you can take this back.";
  if (marked || (await confirmed(`Is defect ${id} a false alarm?`, consequence, "Yes, a false alarm")))
    act("mark_false_alarm", { defect: id, false_alarm: !marked }, dialog);
};

$("accept-lane").onclick = async () => {
  const { id, x_mm } = defect;
  const consequence = "It becomes part of the style, and is no longer reported. Do this for a reed mark, never for a broken end.";
  if (await confirmed(`Accept the lane at ${x_mm.toFixed(0)} mm as good cloth?`, consequence, "Yes, accept it"))
    act("accept_lane", { defect: id }, dialog);
};
