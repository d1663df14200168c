// Follow the server's view, and take it off the page as soon as it is stale.

import { updateControls } from "./controls.js";
import { byId } from "./dom.js";
import { beforeRetry, request } from "./link.js";
import { followPicture } from "./picture.js";
import { renderLive, renderOutage } from "./render.js";
import { setAlarms } from "./sound.js";

const VIEW_TIMEOUT_MS = 2500;
const LINK_LOST = "no link to the monitor";
const WRONG_TOKEN = "this address needs the display's token";

let expiry = null;
let lastLive = null; // The last view that was shown, and when.
let outages = 0;

function showLive(view, freshMs) {
  renderLive(view.live);
  updateControls(view);
  const unacknowledged = view.live.clamp.alerts.filter((alert) => !alert.acknowledged);
  setAlarms(unacknowledged.map((alert) => ({
    key: `${view.live.case_id}/${alert.id}/${alert.announcements}`,
    priority: alert.priority,
  })));
  lastLive = { summary: view.live.clamp.summary, at: new Date() };
  clearTimeout(expiry);
  expiry = setTimeout(() => showOutage("no word from the monitor"), freshMs);
}

function showOutage(reason) {
  clearTimeout(expiry);
  expiry = null;
  if (document.body.classList.contains("is-live")) {
    outages += 1;
    setAlarms([{ key: `outage/${outages}`, priority: "outage" }]);
    byId("silence").hidden = false;
  }
  renderOutage(reason, lastLive);
  updateControls(null);
}

async function fetchView() {
  const askedAt = performance.now();
  const response = await request("view", VIEW_TIMEOUT_MS);
  if (response.status === 401) {
    showOutage(WRONG_TOKEN);
    return beforeRetry();
  }
  const view = await response.json();
  byId("rig").textContent = view.rig;
  if (!view.live) return showOutage(view.silence);
  // Counted from the request, so that a reply which a slow link held back is never taken for a fresh one.
  const freshMs = askedAt + 1000 * view.live.fresh_s - performance.now();
  if (freshMs > 0) showLive(view, freshMs);
}

async function followView() {
  for (;;) {
    try {
      await fetchView();
    } catch (error) {
      console.warn(error);
      if (expiry === null) showOutage(LINK_LOST); // One lost request is no outage while the view is fresh.
      await beforeRetry();
    }
  }
}

// Browsers offer this only on loopback and over HTTPS, and withdraw it when the page is hidden.
function keepScreenOn() {
  if (!document.hidden) navigator.wakeLock?.request("screen").catch(console.warn);
}

byId("silence").onclick = () => {
  setAlarms([]);
  byId("silence").hidden = true;
};
byId("full-screen").hidden = !document.fullscreenEnabled;
byId("full-screen").onclick = () =>
  document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();
document.addEventListener("visibilitychange", keepScreenOn);
keepScreenOn();
showOutage("connecting");
followView();
followPicture();
