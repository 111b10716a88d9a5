# Each target sets up what it needs in .venv. To choose the interpreter: make test PYTHON=python3.12

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: run test lint benchmark constraints

run: .venv/examples.installed
	$(BIN)/cauce run examples/customer_dimension.py -c examples/customer_dimension.yaml
	$(BIN)/cauce run examples/revenue_export.py
	$(BIN)/cauce run examples/table_snapshots.py

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses auto $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/dev.installed
	$(BIN)/python -m benchmarks $(ARGS)

# Run after changing the dependencies. ARGS=--upgrade also moves the existing pins.
constraints: .venv/dev.installed
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make constraints' --quiet --output-file constraints.txt $(ARGS)

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@

$(BIN)/pip:
	$(if $(PYTHON),,$(error Cauce needs Python 3.11 or newer. Install it, or name it with PYTHON=))
	$(PYTHON) -m venv .venv
