// Chromium, with every store under a passphrase.
import { launch as launchChromium } from "./chromium.mjs";
import { ENGINES } from "./engines.mjs";

export const launch = (options) => launchChromium({ ...options, engine: ENGINES.encrypted });
