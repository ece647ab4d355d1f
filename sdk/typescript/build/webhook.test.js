import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { parseWebhookData, parseWebhookEvent } from "@doorstep/sdk/webhook";
const key = Buffer.alloc(32, 7);
const secret = `whsec_${key.toString("base64")}`;
const body = '{"id":"evt_1","type":"invoice.paid","data":{"name": "Zoë"}}';
const now = new Date("2027-01-02T10:00:00Z");
function signed({ age = 0, by = key, text = body } = {}) {
    const timestamp = String(now.getTime() / 1000 - age);
    const mac = createHmac("sha256", by).update(`evt_1.${timestamp}.${text}`).digest("base64");
    return {
        "webhook-id": "evt_1",
        "Webhook-Timestamp": timestamp,
        "webhook-signature": `v1,bm90IGl0 v1,${mac}`,
        "content-length": String(Buffer.byteLength(text)),
    };
}
test("a body in any raw form is verified, with headers in either", async () => {
    for (const raw of [body, Buffer.from(body), new TextEncoder().encode(body).buffer]) {
        for (const headers of [signed({ age: 300 }), new Headers(signed({ age: -300 }))]) {
            assert.deepEqual((await parseWebhookEvent(raw, headers, secret, { now })).data, { name: "Zoë" });
        }
    }
});
test("the data alone is verified, whatever JSON it is", async () => {
    for (const text of ['{"total": 42}', "null", "[1]"]) {
        const headers = signed({ text });
        assert.deepEqual(await parseWebhookData(text, headers, secret, { now }), { id: "evt_1", data: JSON.parse(text) });
        await assert.rejects(parseWebhookData(text, headers, "another secret", { now }), { reason: "wrong_signature" });
        await assert.rejects(parseWebhookEvent(text, headers, secret, { now }), /call parseWebhookData/);
    }
});
test("any of several secrets will do, imported text too", async () => {
    const imported = "a secret from another system";
    const headers = signed({ by: Buffer.from(imported) });
    assert.equal((await parseWebhookEvent(body, headers, [undefined, secret, imported], { now })).id, "evt_1");
});
test("a secret is the same key without its padding", async () => {
    for (const by of [Buffer.alloc(31, 7), Buffer.alloc(32, 7)]) {
        const unpadded = `whsec_${by.toString("base64").replaceAll("=", "")}`;
        assert.equal((await parseWebhookEvent(body, signed({ by }), unpadded, { now })).id, "evt_1");
    }
});
test("what is not base64 after whsec_ is a key of text", async () => {
    for (const text of ["whsec_a2V5c", "whsec_a2V5cw=", "whsec_a-b_"]) {
        assert.equal((await parseWebhookEvent(body, signed({ by: Buffer.from(text) }), text, { now })).id, "evt_1");
    }
});
test("with no secret nothing is accepted", async () => {
    for (const empty of [undefined, "", "whsec_", []]) {
        await assert.rejects(parseWebhookEvent(body, signed({ by: Buffer.alloc(0) }), empty, { now }), TypeError);
    }
});
const rejections = [
    ["missing_header", /webhook-signature header/, body, { ...signed(), "webhook-signature": "" }],
    ["malformed_header", /not a number/, body, { ...signed(), "Webhook-Timestamp": "1e9" }],
    ["wrong_signature", /secret/, body, signed({ by: Buffer.from("another") })],
    ["wrong_signature", /secret/, body.replace("paid", "void"), signed()],
    ["wrong_signature", /secret/, body, { ...signed(), "webhook-signature": "v1,%%% v1," }],
    ["too_old", /301 s ago, 1 s more/, body, signed({ age: 301 })],
    ["from_future", /301 s in the future/, body, signed({ age: -301 })],
    ["parsed_body", /raw bytes/, JSON.parse(body), signed()],
    ["parsed_body", /raw bytes/, JSON.stringify(JSON.parse(body)), signed()],
    ["malformed_body", /not an event/, "null", signed({ text: "null" })],
];
for (const [reason, message, given, headers] of rejections) {
    test(`a request is rejected as ${reason}`, () => assert.rejects(parseWebhookEvent(given, headers, secret, { now }), { reason, message }));
}
