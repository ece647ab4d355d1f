// Prints the types of the OpenAPI document at the path given. A parameter that can be repeated also takes one value.
import { readFileSync } from "node:fs";
import openapiTS, { astToString, COMMENT_HEADER } from "openapi-typescript";

const document = JSON.parse(readFileSync(process.argv[2], "utf8"));
const operations = Object.values(document.paths).flatMap(Object.values);
for (const parameter of operations.flatMap((operation) => operation.parameters ?? [])) {
  if (parameter.schema.type === "array") parameter.schema = { oneOf: [parameter.schema.items, parameter.schema] };
}
process.stdout.write(COMMENT_HEADER + astToString(await openapiTS(document)));
