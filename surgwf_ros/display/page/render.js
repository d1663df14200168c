// Lay out the server's view. Its fields are described in board.py.

import { byId, fillList, setText } from "./dom.js";

const HUE_STEP = 137.5; // The golden angle keeps the hues of neighbouring classes apart.
const LEAST_NAMED_SHARE = 0.04; // Of a ribbon. A narrower segment has no room for a name.

export function renderLive(live) {
  setText(byId("case-id"), live.case_id);
  setText(byId("case-time"), `case time ${live.case_time}`);
  fillList(byId("notes"), "note", live.notes, setText);
  renderClamp(live.clamp);
  fillList(byId("tiles"), "tile", live.clamp.tiles, renderTile);
  fillList(byId("alerts"), "alert", live.clamp.alerts, renderAlert);
  setText(byId("video-problem"), live.workflow?.problem ?? "");
  fillList(byId("levels"), "level", live.workflow?.levels ?? [], renderLevel);
  byId("forecast").hidden = live.forecast === null;
  fillList(byId("forecast-tiles"), "tile", live.forecast?.tiles ?? [], renderTile);
  setText(byId("forecast-note"), live.forecast?.note ?? "");
  document.title = live.clamp.state;
  document.body.classList.add("is-live");
}

export function renderOutage(reason, lastLive) {
  document.body.classList.remove("is-live");
  document.title = "NOT LIVE";
  setText(byId("digits"), "");
  setText(byId("outage-reason"), reason);
  byId("outage").classList.toggle("lost", lastLive !== null);
  const advice = "Keep the clamp time by hand. This page reconnects by itself.";
  setText(byId("outage-advice"), lastLive ? advice : "This page connects by itself.");
  setText(byId("last-known"), lastLive ? `Last known, at ${lastLive.at.toLocaleTimeString()}: ${lastLive.summary}` : "");
}

function renderClamp(clamp) {
  const clock = clamp.clock;
  byId("clamp").dataset.look = clock.look;
  setText(byId("clamp-state"), clamp.state);
  setText(byId("cycle"), clamp.cycle);
  setText(byId("clock-label"), clock.label);
  setText(byId("digits"), clock.digits);
  byId("digits").style.setProperty("--characters", clock.digits.length);
  setText(byId("clock-note"), clock.note);
  setText(byId("worst-case"), clamp.worst_case);
  byId("limit").hidden = clock.share_of_limit === null;
  byId("limit-used").style.width = `${100 * clock.share_of_limit}%`;
}

function renderTile(element, tile) {
  element.dataset.look = tile.look;
  setText(element.querySelector("dt"), tile.label);
  setText(element.querySelector(".value"), tile.value);
  setText(element.querySelector(".note"), tile.note);
}

function renderAlert(element, alert) {
  element.dataset.priority = alert.priority;
  element.classList.toggle("acknowledged", alert.acknowledged);
  setText(element.querySelector(".priority"), alert.priority);
  setText(element.querySelector(".age"), alert.acknowledged ? `acknowledged · ${alert.age}` : alert.age);
  setText(element.querySelector(".text"), alert.text);
  element.querySelector(".answers").hidden = !alert.is_question;
}

function renderLevel(element, row) {
  setText(element.querySelector(".name"), row.level);
  setText(element.querySelector(".now"), row.now);
  setText(element.querySelector(".confidence"), row.confidence);
  fillList(element.querySelector(".ribbon"), "segment", row.ribbon, renderSegment);
}

function renderSegment(element, segment) {
  setText(element, segment.share >= LEAST_NAMED_SHARE ? segment.name : "");
  element.title = segment.name;
  element.classList.toggle("unknown", !segment.name);
  element.style.width = `${100 * segment.share}%`;
  element.style.setProperty("--hue", segment.id * HUE_STEP);
}
