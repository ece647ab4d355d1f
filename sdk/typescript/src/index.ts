export * from "./client.js";
export * from "./errors.js";
export type { RetryOptions } from "./retry.js";
export type { components, operations, paths } from "./schema.js";
export * from "./webhook.js";
