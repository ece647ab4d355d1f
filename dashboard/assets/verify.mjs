import { createHmac, timingSafeEqual } from "node:crypto";

// body is a Buffer, and header is the value of x-doorstep-signature, if the request has one.
export function isGenuine(body, header, secret) {
  const fields = (header ?? "").split(",").map((part) => part.split("="));
  const sentAt = fields.find(([name]) => name === "t")?.[1];
  if (!(Math.abs(Date.now() / 1000 - Number(sentAt)) <= 300)) return false;
  const expected = createHmac("sha256", secret).update(`${sentAt}.`).update(body).digest();
  return fields.some(([name, value = ""]) => {
    const given = Buffer.from(value, "hex");
    return name === "v1" && given.length === expected.length && timingSafeEqual(given, expected);
  });
}
