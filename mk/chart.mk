.PHONY: lint-chart

lint: lint-chart
lint-chart:
	@scripts/test-deps helm
	PATH="$(CURDIR)/bin/conda/helm/bin:$$PATH" helm lint --strict --quiet deploy
	PATH="$(CURDIR)/bin/conda/helm/bin:$$PATH" helm lint --strict --quiet deploy --values tests/testdata/chart-values.yaml
