.PHONY: dist

VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null)),0.0.0-$(or $(shell git rev-parse --short HEAD 2>/dev/null | sed 's/^/g/'),unknown))
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

dist: ## Build archives and Debian packages in dist/ (VERSION, PLATFORMS)
	@packaging/build "$(VERSION)" $(PLATFORMS)
