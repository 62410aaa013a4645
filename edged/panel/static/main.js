// The page asks and the server answers, so there is no connection to mend after a restart.
import "./actions.js";
import "./sensitivity.js";
import { keep } from "./api.js";
import { onClothTap, refreshCloth } from "./cloth.js";
import { showDefect } from "./defect.js";
import { onDefectTap, refreshRoll } from "./roll.js";
import { refreshStatus, showStatus } from "./status.js";

onClothTap(showDefect);
onDefectTap(showDefect);
addEventListener("acted", refreshRoll);
setInterval(showStatus, 500);
keep(refreshStatus, 400);
keep(refreshRoll, 1500, 20);
keep(refreshCloth, 150);
