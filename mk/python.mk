.PHONY: python-tools lint-python wheel

PYTHON_SDK := sdk/python
PYTHON_BIN := bin/conda/python-sdk/bin
PYTHON_GENERATED := $(addprefix $(PYTHON_SDK)/src/doorstep/,models.py params.py _operations.py)
PYTHON_EXAMPLES := bin/manual_examples
RUFF := $(PYTHON_BIN)/ruff --config ruff.toml
MYPY := $(PYTHON_BIN)/mypy --config-file $(PYTHON_SDK)/pyproject.toml --cache-dir bin/mypy-cache

# Writes the generated modules into a directory, from the openapi.json in it.
generate-python = $(PYTHON_BIN)/python -B $(PYTHON_SDK)/codegen/generate.py $(1)/openapi.json $(1); \
	$(RUFF) format --quiet --no-cache $(1)

python-tools:
	@scripts/test-deps python-sdk

wheel: python-tools ## Build the Python SDK's wheel in dist/ (WHEEL_DIR)
	$(PYTHON_BIN)/python -m pip wheel --quiet --no-index --no-deps --no-build-isolation \
		--wheel-dir "$(or $(WHEEL_DIR),dist)" ./$(PYTHON_SDK)

# The manual's examples are checked as files, each named after its page and the line that it starts on.
lint-python: python-tools
	@rm -rf $(PYTHON_EXAMPLES) && mkdir -p $(PYTHON_EXAMPLES) && touch $(PYTHON_EXAMPLES)/__init__.py
	@cd docs && awk '/^```/ { out = "" } out { print > out } \
		/^```python/ { page = FILENAME; gsub(/[.-]/, "_", page); out = "../$(PYTHON_EXAMPLES)/" page "_" FNR ".py" }' *.md
	$(RUFF) check . $(PYTHON_EXAMPLES)/*.py
	$(RUFF) format --check . $(PYTHON_EXAMPLES)/*.py
	$(MYPY) $(PYTHON_SDK)/src $(PYTHON_SDK)/codegen dashboard/assets/verify.py $(PYTHON_EXAMPLES)

generate check-generated: python-tools
lint: lint-python
