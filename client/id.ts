/** Makes an id that sorts by time, so that a run of writes lands on the same index page. */
export function newId(): string {
  const [random] = crypto.getRandomValues(new BigUint64Array(1));
  return `${Date.now().toString(36)}${random.toString(36)}`;
}
