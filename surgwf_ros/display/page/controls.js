// The team's buttons. A confirmation takes the buttons' place, so that it never hides the clock or an alert.

import { byId, setText } from "./dom.js";
import { request } from "./link.js";

const PRESS_TIMEOUT_MS = 6000;
const DOUBLE_TAP_MS = 500; // Buttons that have just appeared ignore the second tap of a double tap.
const PANEL_MS = 30000; // A confirmation that is left open is cancelled.
const REPLY_MS = 10000;
const FIRST_AGO_S = 60;
const LEAST_AGO_S = 10;
const MOST_AGO_S = 6 * 3600; // The monitor takes no older correction.

let view = null;
let agoS = FIRST_AGO_S;
let settling = false;
let settleTimer = null;
let panelTimer = null;
let replyTimer = null;

// Take the view that is on the page, or null while there is none.
export function updateControls(next) {
  const sameCase = next?.live.case_id === view?.live.case_id;
  view = next;
  if (!sameCase) showPanel("buttons");
  const undo = view?.live.undo ?? "";
  byId("undo").hidden = !undo;
  byId("off").hidden = Boolean(undo);
  setText(byId("undo-clock"), `the clock goes on from ${undo}`);
  byId("acknowledge").disabled = unacknowledged().length === 0;
  enable();
}

function unacknowledged() {
  return view?.live.clamp.alerts.filter((alert) => !alert.acknowledged) ?? [];
}

function enable() {
  for (const control of document.querySelectorAll("#controls, [data-answer]")) {
    control.disabled = view === null || settling;
  }
}

function showPanel(id) {
  for (const panel of document.querySelectorAll(".panel")) panel.hidden = panel.id !== id;
  settling = true;
  enable();
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => {
    settling = false;
    enable();
  }, DOUBLE_TAP_MS);
  clearTimeout(panelTimer);
  if (id !== "buttons") keepPanelOpen();
}

function keepPanelOpen() {
  clearTimeout(panelTimer);
  panelTimer = setTimeout(() => {
    showPanel("buttons");
    showReply("NOT SENT: it was not confirmed", { failed: true });
  }, PANEL_MS);
}

// A failure stays until the next press, because nobody may be looking when it comes.
function showReply(text, { failed = false } = {}) {
  setText(byId("reply"), text);
  byId("reply").classList.toggle("failed", failed);
  clearTimeout(replyTimer);
  if (!failed) replyTimer = setTimeout(() => setText(byId("reply"), ""), REPLY_MS);
}

async function press(button, details = {}) {
  const body = JSON.stringify({ button, case_id: view.live.case_id, made_s: view.made_s, ...details });
  showPanel("buttons");
  showReply("sending…");
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await request("press", PRESS_TIMEOUT_MS, { method: "POST", headers, body });
    showReply(await response.text(), { failed: !response.ok });
  } catch {
    showReply("no reply came; look at the clock to see whether the monitor heard", { failed: true });
  }
}

function setAgo(seconds) {
  agoS = Math.min(Math.max(seconds, LEAST_AGO_S), MOST_AGO_S);
  setText(byId("ago"), `${Math.floor(agoS / 60)}:${String(agoS % 60).padStart(2, "0")}`);
}

byId("on").onclick = () => press("on");
byId("since").onclick = () => {
  setAgo(FIRST_AGO_S);
  showPanel("since-panel");
};
byId("confirm-since").onclick = () => press("on", { seconds_ago: agoS });
byId("off").onclick = () => showPanel("off-panel");
byId("confirm-off").onclick = () => press("off");
byId("undo").onclick = () => press("undo");
byId("acknowledge").onclick = () =>
  press("acknowledge", { alerts: unacknowledged().map((alert) => [alert.id, alert.announcements]) });
byId("new-case").onclick = () => {
  byId("next-case-id").value = "";
  showPanel("new-case-panel");
};
byId("next-case-id").oninput = keepPanelOpen;
byId("confirm-new-case").onclick = () => press("new_case", { next_case_id: byId("next-case-id").value });
byId("alerts").onclick = (event) => {
  const answer = event.target.dataset.answer;
  if (answer === "on") press("on");
  if (answer === "off") showPanel("off-panel");
};
for (const button of document.querySelectorAll(".cancel")) button.onclick = () => showPanel("buttons");
for (const button of document.querySelectorAll("[data-step]")) {
  button.onclick = () => {
    setAgo(agoS + Number(button.dataset.step));
    keepPanelOpen();
  };
}
