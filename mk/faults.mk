.PHONY: chaos memory fuzz

SEED ?= 1
REDIS_SERVER ?= redis-server
POSTGRES_BIN ?=
DESCRIPTORS ?=
FUZZTIME ?= 10s

chaos: ## Run the faults for longer and print the table (SEED, REDIS_SERVER, POSTGRES_BIN, DESCRIPTORS: see docs/operations.md)
	@scripts/test-deps postgres redis pgbouncer promtool
	@mkdir -p bin
	$(if $(POSTGRES_BIN),PATH="$(POSTGRES_BIN):$$PATH") DOORSTEP_TEST_DESCRIPTORS="$(DESCRIPTORS)" \
		go test ./tests/faults -v -count=1 -timeout=1h -parallel=8 $(TESTFLAGS) \
		-long -seed=$(SEED) -redis="$(REDIS_SERVER)" -table="$(CURDIR)/bin/chaos.md"
	@cat bin/chaos.md

memory: ## Measure a process's peak memory under large events and bad requests (Linux)
	@scripts/test-deps postgres redis
	go test ./tests/faults -v -run='^$$' -bench=Memory -benchtime=1x

fuzz: ## Run each fuzz target for FUZZTIME
	@set -e; for package in $$(go list ./app ./handlers ./jobs/... ./models/...); do \
		for target in $$(go test -list='^Fuzz' $$package | grep '^Fuzz'); do \
			echo "$$package $$target"; go test -run='^$$' -fuzz="^$$target$$" -fuzztime=$(FUZZTIME) $$package; \
		done; \
	done
