// What the service worker uses of its global scope. TypeScript's own types for it clash with those of a page.

interface ExtendableEvent {
  waitUntil(work: Promise<unknown>): void;
}

export interface FetchEvent extends ExtendableEvent {
  request: Request;
  clientId: string;
  /** The page or worker that the request will start, if any. */
  resultingClientId: string;
  respondWith(response: Promise<Response>): void;
}

export interface WorkerScope {
  registration: ServiceWorkerRegistration;
  clients: {
    get(id: string): Promise<{ id: string } | undefined>;
    matchAll(options: { includeUncontrolled: boolean; type: "all" }): Promise<{ id: string }[]>;
    claim(): Promise<void>;
  };
  skipWaiting(): Promise<void>;
  addEventListener(type: "install" | "activate", listener: (event: ExtendableEvent) => void): void;
  addEventListener(type: "fetch", listener: (event: FetchEvent) => void): void;
}
