.DEFAULT_GOAL := help
.PHONY: help run build install test lint bench bench-calls

MODULES := . sdk

include $(wildcard mk/*.mk)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: build ## Run Doorstep on this machine, with no set-up
	@exec bin/doorstep dev

build: ## Build bin/doorstep
	go build -o bin/doorstep .

install: ## Install doorstep in GOBIN (else GOPATH/bin)
	go install .

GO_TEST = -count=1 -timeout 30m $(TESTFLAGS)

test: ## Run every test, first installing the programs they need (TESTFLAGS goes to go test)
	@scripts/test-deps
	@# Go's cache does not see the server that the tests build, and each package under tests runs many servers at once already.
	go test $(GO_TEST) $$(go list ./... | grep -v '^doorstep/tests')
	go test $(GO_TEST) -p 1 ./tests/...
	go -C sdk test $(GO_TEST) ./...

lint: ## Run go vet and golangci-lint
	@set -e; for module in $(MODULES); do (cd $$module && go vet ./... && "$(CURDIR)/scripts/golangci-lint" run); done

bench: build ## Measure on a fresh stack (SCENARIOS, BENCHFLAGS, OUTPOST: see bench/README.md)
	@scripts/test-deps postgres redis
	go build -o bin/bench ./bench
	@exec bin/bench $(if $(OUTPOST),-outpost "$(OUTPOST)") $(BENCHFLAGS) $(SCENARIOS)

bench-calls: build typescript ## Time every page, SDK call and command on a large store and a small one (BENCHFLAGS)
	@scripts/test-deps postgres redis
	go run ./bench/calls $(BENCHFLAGS)
