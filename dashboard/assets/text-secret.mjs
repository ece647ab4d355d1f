// Give the library this in place of the secret.
export const standardSecret = (secret) => "whsec_" + Buffer.from(secret, "utf8").toString("base64");
