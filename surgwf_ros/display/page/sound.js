// Sound each alert until it is acknowledged. Priorities differ in pitch, count and pace.

import { byId } from "./dom.js";

// Most urgent first. `pulses` are start times in seconds.
const SIGNALS = {
  outage: { hertz: 392, pulses: [0, 0.5, 1, 1.5], repeatS: 30 },
  high: { hertz: 880, pulses: [0, 0.2, 0.4, 0.8, 1], repeatS: 8 },
  medium: { hertz: 660, pulses: [0, 0.3, 0.6], repeatS: 25 },
  low: { hertz: 523, pulses: [0], repeatS: Infinity },
};
const PULSE_S = 0.16;
const EDGE_S = 0.02; // A pulse with sharper edges would click.
const VOLUME = 0.5;
const CHECK_MS = 500;

const audio = new AudioContext();
let alarms = [];
let sounded = new Set();
let soundedAtS = -Infinity;

// Each alarm has a priority, and a key that is new when it is announced again.
export function setAlarms(next) {
  alarms = next;
  soundWhatIsDue();
}

function soundWhatIsDue() {
  const muted = audio.state !== "running";
  byId("muted").hidden = !muted;
  if (muted) return;
  const priority = Object.keys(SIGNALS).find((name) => alarms.some((alarm) => alarm.priority === name));
  const isNew = alarms.some((alarm) => !sounded.has(alarm.key));
  sounded = new Set(alarms.map((alarm) => alarm.key));
  const nowS = performance.now() / 1000;
  if (priority && (isNew || nowS - soundedAtS >= SIGNALS[priority].repeatS)) {
    soundedAtS = nowS;
    play(SIGNALS[priority]);
  }
}

function play(signal) {
  for (const offsetS of signal.pulses) {
    const startS = audio.currentTime + offsetS;
    const tone = new OscillatorNode(audio, { type: "triangle", frequency: signal.hertz });
    const envelope = new GainNode(audio, { gain: 0 });
    envelope.gain.setValueAtTime(0, startS);
    envelope.gain.linearRampToValueAtTime(VOLUME, startS + EDGE_S);
    envelope.gain.setValueAtTime(VOLUME, startS + PULSE_S - EDGE_S);
    envelope.gain.linearRampToValueAtTime(0, startS + PULSE_S);
    tone.connect(envelope).connect(audio.destination);
    tone.start(startS);
    tone.stop(startS + PULSE_S);
  }
}

// A browser lets a page make sound only once somebody has touched it.
document.addEventListener("click", () => audio.resume());
byId("sound").onclick = () => audio.resume().then(() => play(SIGNALS.medium));
setInterval(soundWhatIsDue, CHECK_MS);
