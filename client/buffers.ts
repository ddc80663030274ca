/** A smaller buffer is left to the collector. */
export const largeBytes = 64 << 10;

/**
 * Frees buffers that nothing else uses. Left to the collector, spent ones pile up to hundreds of megabytes.
 * Chromium keeps the bytes of a buffer that is only detached, but frees those of a message that nobody can receive.
 */
export function free(...buffers: ArrayBuffer[]): void {
  const large = new Set(buffers.filter(({ byteLength }) => byteLength >= largeBytes));
  if (large.size === 0 || !globalThis.MessageChannel) return;
  const { port1, port2 } = new MessageChannel();
  port2.close();
  port1.postMessage(null, [...large]);
  port1.close();
}
