.PHONY: generate check-generated typescript lint-typescript

TYPESCRIPT := sdk/typescript
OAPI_CODEGEN := github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0
GENERATED := sdk/openapi.json sdk/doorstep/api.gen.go $(TYPESCRIPT)/src/schema.ts $(PYTHON_GENERATED)
NODE_MODULES := $(TYPESCRIPT)/node_modules/.package-lock.json

# Writes the generated files into a scratch directory, and compares or copies each with the command given.
define with-generated
	@set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	go run ./scripts/openapi >"$$fresh/openapi.json"; \
	go -C sdk/doorstep run $(OAPI_CODEGEN) -config codegen/config.yaml "$$fresh/openapi.json" >"$$fresh/api.gen.go"; \
	node $(TYPESCRIPT)/codegen/schema.js "$$fresh/openapi.json" >"$$fresh/schema.ts"; \
	$(call generate-python,"$$fresh"); \
	for file in $(GENERATED); do $(1) "$$fresh/$${file##*/}" "$$file" $(2); done
endef

generate: $(NODE_MODULES) ## Write the OpenAPI document and the SDKs' generated code afresh
	$(call with-generated,cp)

check-generated: $(NODE_MODULES)
	$(call with-generated,cmp -s,|| { echo "$$file is stale: run make generate" >&2; exit 1; })

$(NODE_MODULES): $(TYPESCRIPT)/package-lock.json
	@command -v npm >/dev/null || { echo 'The TypeScript SDK needs Node.js 26 or later, with npm.' >&2; exit 1; }
	cd $(TYPESCRIPT) && npm ci --no-audit --no-fund

# The package's own tests need a server, so tests/clients runs them.
typescript: $(TYPESCRIPT)/dist/index.js

$(TYPESCRIPT)/dist/index.js: $(NODE_MODULES) $(wildcard $(TYPESCRIPT)/src/*.ts $(TYPESCRIPT)/*.json)
	cd $(TYPESCRIPT) && npm run --silent build

lint-typescript: typescript
	cd $(TYPESCRIPT) && npm run --silent lint

test: typescript
lint: check-generated lint-typescript
