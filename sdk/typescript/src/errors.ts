import type { components } from "./schema.js";

type Problem = Partial<components["schemas"]["Problem"]>;

/** An answer that is not a success. */
export class DoorstepError extends Error {
  override readonly name = "DoorstepError";
  readonly status: number;
  /** Stable, for programs. It is undefined if the answer was not Doorstep's own, but a proxy's. */
  readonly code: string | undefined;
  /** The input at fault, if there is one. */
  readonly field: string | undefined;
  /** How long the server asked to be left alone, or 0. */
  readonly retryAfterSeconds: number;

  constructor(response: Response, body: string) {
    const problem = problemOf(body);
    super(problem.detail ?? `the server answered ${response.status}`);
    this.status = response.status;
    this.code = problem.code;
    this.field = problem.field;
    const retryAfter = response.headers.get("retry-after") ?? "";
    const seconds = /^\d+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1000;
    this.retryAfterSeconds = Math.max(seconds || 0, 0);
  }
}

function problemOf(body: string): Problem {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return {};
  }
}
