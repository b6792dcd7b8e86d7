PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Passed on to the command, as in `make run ARGS="--port 8080"` or `make test ARGS="-k decisions"`.
ARGS ?=

.PHONY: help run test lint bench faults lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-7s %s\n", $$1, $$2}' Makefile

run: $(VENV)/requirements.installed ## Install, and serve on 127.0.0.1:8000
	$(BIN)/prudent serve $(ARGS)

test: $(VENV)/requirements-dev.installed ## Run the tests; PRUDENT_TEST_POSTGRES_URL adds PostgreSQL
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/requirements-dev.installed ## Check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/requirements-dev.installed ## Measure the service beside its yardsticks; needs wrk
	$(BIN)/python -m benchmarks.service $(ARGS)

faults: $(VENV)/requirements-dev.installed ## Run the fault suite at full length
	PRUDENT_TEST_LONG=1 $(BIN)/pytest tests/faults -rP $(ARGS)

lock: $(BIN)/pip ## Pin what pyproject.toml asks for; ARGS=--upgrade moves existing pins
	$(BIN)/pip install --quiet uv
	$(LOCK) --output-file requirements.txt
	$(LOCK) --output-file requirements-dev.txt --extra dev --constraint requirements.txt

LOCK = $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.15 --no-annotate \
	--custom-compile-command "make lock" $(ARGS)

$(VENV)/%.installed: %.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --requirement $< --editable .
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Prudent needs Python 3.15 or later: set PYTHON to one")'
	$(PYTHON) -m venv $(VENV)
