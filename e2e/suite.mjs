// The register of conformance cases. The files in conformance/ fill it, and conformance.test.mjs
// runs it against every host.

export const cases = [];

/**
 * Registers `run(store)`, which gets a Driver on an empty store.
 * Options: `network` limits it to hosts behind HTTP; `shared` to runs with CHATKEEP_SHARED set.
 */
export function promise(name, run, options = {}) {
  cases.push({ name, run, ...options });
}
