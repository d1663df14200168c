// The live picture. Nothing is fetched until somebody asks for it.

import { byId } from "./dom.js";
import { beforeRetry, request } from "./link.js";

const TIMEOUT_MS = 2000;

const button = byId("show-picture");
const figure = byId("picture");
const image = figure.querySelector("img");

function show(jpeg) {
  URL.revokeObjectURL(image.src);
  if (jpeg) image.src = URL.createObjectURL(jpeg);
  image.hidden = !jpeg;
}

export async function followPicture() {
  for (;;) {
    await new Promise((resolve) => button.addEventListener("click", resolve, { once: true }));
    while (!figure.hidden) {
      try {
        const response = await request("picture", TIMEOUT_MS);
        if (!response.ok) throw new Error(response.statusText);
        show(response.status === 200 ? await response.blob() : null);
        if (!image.hidden) await image.decode();
      } catch {
        show(null);
        await beforeRetry();
      }
    }
    show(null);
  }
}

button.onclick = () => {
  figure.hidden = !figure.hidden;
  button.textContent = figure.hidden ? "Show picture" : "Hide picture";
};
