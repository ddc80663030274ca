// An endpoint's failures, in plain words.

export class EndpointError extends Error {
  /** The endpoint's own words. They may quote the key, so they are shown and never stored. */
  readonly said: string;
  /** The chat is more than the model can take. */
  readonly tooLong: boolean;

  constructor(message: string, said = "", tooLong = false) {
    super(message);
    this.said = said.slice(0, 400);
    this.tooLong = tooLong;
  }
}

const meanings: Record<number, string> = {
  401: "The endpoint did not accept the API key. Check it in the model settings.",
  402: "The account at this endpoint has run out of credit.",
  403: "The endpoint does not allow this request. Check that the API key may use this model.",
  404: "The endpoint has no such model, or its address is wrong. The address usually ends in /v1.",
  408: "The endpoint took too long to answer.",
  429: "The endpoint is getting too many requests, or the account's quota is used up. Wait a little.",
};

const overflow = /context.{0,20}(length|size|window)|(prompt|input) is too long|too many tokens/i;

/** Explains a response that is not a success. */
export async function refusal(response: Response): Promise<EndpointError> {
  const { status, type } = response;
  if (type === "opaqueredirect") {
    return new EndpointError(
      "The endpoint redirects to another address. Enter that one in the model settings.",
    );
  }
  const said = wordsOf(await response.json().catch(() => ""));
  if (status === 413 || overflow.test(said)) return tooLong(said);
  const general =
    status >= 500 ? "The endpoint has a problem of its own" : "The endpoint refused the request";
  return new EndpointError(meanings[status] ?? `${general} (status ${status}).`, said);
}

/** Explains an error that came in the place of a piece of the reply. */
export function reported(error: unknown): EndpointError {
  const said = wordsOf(error);
  return overflow.test(said)
    ? tooLong(said)
    : new EndpointError("The model failed before it had finished.", said);
}

/**
 * Explains a request that got no response. A browser does not say whether the server is down or refused
 * this page, but a request that is exempt from CORS fails only in the first case.
 */
export async function unreachable(url: URL, signal: AbortSignal): Promise<EndpointError> {
  const limit = AbortSignal.any([signal, AbortSignal.timeout(3000)]);
  const probe = fetch(url, { mode: "no-cors", credentials: "omit", cache: "no-store", signal: limit });
  const running = await probe.then(Boolean, () => false);
  signal.throwIfAborted();
  if (running) {
    return new EndpointError(
      `${url.host} is running, but does not let this page use it (CORS). Allow ${location.origin} there; ` +
        `for Ollama, start it with OLLAMA_ORIGINS=${location.origin}`,
    );
  }
  if (/^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) {
    return new EndpointError(
      `Nothing answers at ${url.host}. Start the model's server (for Ollama: ollama serve), ` +
        "and let this page reach this device if the browser asks.",
    );
  }
  if (!navigator.onLine) return new EndpointError(`You are offline, so ${url.host} is out of reach.`);
  if (location.protocol === "https:" && url.protocol === "http:") {
    return new EndpointError(
      `A page on https cannot use ${url.host} over plain http. Give it an https address.`,
    );
  }
  return new EndpointError(`${url.host} cannot be reached. Check the address and your connection.`);
}

function tooLong(said: string): EndpointError {
  return new EndpointError(
    "This chat is too long for the model. Compact it, or start a new one.",
    said,
    true,
  );
}

/** Finds the sentence in an error's body, wherever the common servers put it. */
function wordsOf(body: unknown): string {
  if (typeof body !== "object" || body === null) return String(body ?? "");
  if (Array.isArray(body)) return body.length === 1 ? wordsOf(body[0]) : JSON.stringify(body);
  const { error, message, detail } = body as Record<string, unknown>;
  const inner = error ?? message ?? detail;
  return inner ? wordsOf(inner) : JSON.stringify(body);
}
