import { open } from "chatkeep";
import { story } from "./story.js";

export const render = () => "<output></output>";

if (!import.meta.env.SSR) {
  const options = Object.fromEntries(new URLSearchParams(location.search));
  open(options.passphrase ? "private" : "default", options)
    .then(story)
    .catch(String)
    .then((text) => {
      document.querySelector("output").textContent = text;
    });
}
