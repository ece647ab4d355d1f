.PHONY: templates templates-check screenshot

TEMPL := go tool templ generate -path dashboard -include-version=false

templates: ## Regenerate the pages' Go code after changing a .templ file
	$(TEMPL)

lint: templates-check
templates-check:
	@$(TEMPL) -check || { echo "The pages' Go code is stale: run make templates." >&2; exit 1; }

screenshot: ## Photograph every page into bin/screenshots, and renew docs/dashboard.png
	@scripts/test-deps postgres redis chromium
	go test ./tests/pages -run TestScreenshots -count=1 -screenshots "$(CURDIR)/bin/screenshots"
	cp bin/screenshots/overview-full-wide-light.png docs/dashboard.png
