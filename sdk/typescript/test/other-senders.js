// Receivers as they are written for Svix and for GitHub, on those senders' own libraries. It prints its URL.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { verify } from "@octokit/webhooks-methods";
import { Webhook } from "svix";

const secret = process.env.SECRET;

const server = createServer(async (request, response) => {
  const body = await text(request);
  const header = (name) => String(request.headers[name]);
  try {
    if (request.url === "/svix") {
      const names = ["svix-id", "svix-timestamp", "svix-signature"];
      new Webhook(secret).verify(body, Object.fromEntries(names.map((name) => [name, header(name)])));
    } else if (!(await verify(secret, body, header("x-hub-signature-256")))) {
      throw new Error("wrong signature");
    } else if (!request.headers["x-github-delivery"] || header("x-github-event") !== "invoice.paid") {
      throw new Error("a header is missing");
    }
    response.writeHead(JSON.parse(body).total === 42 ? 200 : 422).end();
  } catch (error) {
    response.writeHead(401).end(String(error));
  }
}).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
