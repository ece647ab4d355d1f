SwaggerUIBundle({
  url: "{root}openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  tryItOutEnabled: true,
  validatorUrl: null, // the default sends the document's address to another host
});
