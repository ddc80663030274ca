/**
 * Makes the site work with the network off. When a newer release has been downloaded, `onUpdateReady`
 * gets the function that switches to it; until then this page keeps the one that it has.
 */
export function register(onUpdateReady: (apply: () => void) => void): void {
  const workers = navigator.serviceWorker;
  if (!workers) return; // the page is on plain http
  let controlled = workers.controller !== null;
  let outdated = false;
  const reload = () => location.reload();

  workers.addEventListener("controllerchange", () => {
    outdated = controlled;
    controlled = true;
    if (outdated) onUpdateReady(reload);
  });
  // A page that comes back from the browser's history was not open, so its files may have been dropped.
  addEventListener("pageshow", ({ persisted }) => persisted && outdated && reload());

  // Either request may fail for want of a network, and the next visit tries again.
  const ignore = () => {};
  workers.register("sw.js").then((registration) => {
    // An installed app may go for weeks without the navigation that would look for an update.
    document.addEventListener(
      "visibilitychange",
      () => document.hidden || registration.update().catch(ignore),
    );
  }, ignore);
}
