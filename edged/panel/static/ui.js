// What the parts of the page share. Text only ever enters the page as text nodes.
import { command } from "./api.js";

export const $ = (id) => document.getElementById(id);

// The latest answers of /api/state and /api/roll.
export const shown = { loom: null, roll: null };

export const COLOURS = { warp: "#56b4ff", weft: "#3ddbb0", hole: "#ff6b57", spot: "#ffc555", area: "#d79bff" };
export const FALSE_ALARM = "#8494a4";
export const DOUBTFUL = "#efe9c4";
export const colourOf = (defect) => (defect.false_alarm ? FALSE_ALARM : defect.doubtful ? DOUBTFUL : COLOURS[defect.kind]);
export const nameOf = (defect) =>
  defect.start_mark ? "Start mark" : defect.doubtful ? "Doubtful" : defect.kind[0].toUpperCase() + defect.kind.slice(1);
export const pictureOf = (id) => `/picture/${encodeURIComponent(id)}`;

export const unit = () => (shown.loom?.unit === "yards" ? { mm: 914.4, symbol: "yd" } : { mm: 1000, symbol: "m" });
export const along = (mm) => `${(mm / unit().mm).toFixed(2)} ${unit().symbol}`;
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function dotted(tag, colour, text) {
  const made = element(tag, { className: "dot" }, text);
  made.style.setProperty("--colour", colour);
  return made;
}

// A background, since a picture that is no longer kept then leaves a plain tile.
export function thumbnail(id) {
  const made = element("span", { className: "thumbnail" });
  made.style.backgroundImage = `url("${pictureOf(id)}")`;
  return made;
}

// Rebuilds only on a change, so that nothing is replaced under a finger for no reason.
export function fill(parent, data, build) {
  const key = JSON.stringify(data);
  if (parent.filledWith !== key) parent.replaceChildren(...build(data));
  parent.filledWith = key;
}

// A cleared context, in CSS pixels.
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [columns, rows] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return { pen, width, height };
}

const toastBox = $("toast");
let toastTimer;
export function toast(text, refused = false) {
  // An open dialog covers all that is not inside it.
  (document.querySelector("dialog[open]") ?? document.body).append(toastBox);
  Object.assign(toastBox, { textContent: text, className: refused ? "refused" : "", hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toastBox.hidden = true), refused ? 9000 : 3500);
}

export function confirmed(question, consequence, verb) {
  const dialog = $("confirm-dialog");
  $("question").textContent = question;
  $("consequence").textContent = consequence;
  $("confirm").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// Sends a command, closes its dialog if it is obeyed, and shows the answer.
const underWay = new Set();
export async function act(name, fields, dialog) {
  if (underWay.has(name)) return; // A double tap must not start two rolls.
  underWay.add(name);
  try {
    const answer = await command(name, fields);
    dialog?.close();
    toast(answer);
    dispatchEvent(new Event("acted"));
  } catch (error) {
    toast(error.message, true);
  } finally {
    underWay.delete(name);
  }
}
