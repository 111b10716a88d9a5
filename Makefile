# Each target sets up what it needs in .venv. To choose the interpreter: make test PYTHON=python3.12

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
# The tests start hundreds of interpreters, each of which would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses auto --dist worksteal
# These fetch and install packages, into environments of their own.
PACKAGE_TESTS := tests/providers tests/test_packaging.py

UI := src/cauce/server/ui/index.html
NODE_MODULES := web/node_modules/.package-lock.json

# The providers' tests have an environment of their own: in .venv, providers would replace the built-in hooks.
PROVIDERS := amazon cncf.kubernetes databricks docker google http microsoft.azure microsoft.mssql postgres redis \
	sftp slack snowflake ssh
PROVIDER_PINS := tests/providers/constraints.txt
define install_providers
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/providers
	$(BIN)/uv pip install --quiet --python .venv/providers $(1) --editable . 'moto[s3]' flask flask-cors uv
	UV_NO_PROGRESS=1 .venv/providers/bin/cauce providers add $(1) $(PROVIDERS)
endef

# So have those of Dagster's packages and dbt, which need older libraries.
DAGSTER_PINS := tests/providers/dagster/constraints.txt
define install_dagster_packages
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/dagster
	$(BIN)/uv pip install --quiet --python .venv/dagster --only-binary dbt-core-experimental-parser $(1) \
		--editable . 'dbt-core<2' 'dbt-duckdb>=1.9' uv
	UV_NO_PROGRESS=1 .venv/dagster/bin/cauce providers add $(1) dagster-duckdb dagster-duckdb-pandas dagster-docker
endef

.PHONY: run ui test test-packages lint benchmark constraints provider-constraints

run: .venv/examples.installed $(UI)
	cd examples && ../$(BIN)/cauce run customer_dimension.py -c customer_dimension.yaml
	cd examples && ../$(BIN)/cauce run revenue_export.py
	cd examples && ../$(BIN)/cauce run table_snapshots.py
	cd examples && ../$(BIN)/cauce assets materialize daily_sales.py --partition 2024-01-01...2024-01-14
	$(BIN)/cauce serve examples --link $(ARGS)

ui: $(UI)

test: .venv/dev.installed $(UI)
	$(PYTEST) $(PACKAGE_TESTS:%=--ignore=%) $(ARGS)

test-packages: .venv/dev.installed .venv/providers.installed .venv/dagster.installed $(UI)
	$(PYTEST) $(PACKAGE_TESTS) $(ARGS)

lint: .venv/dev.installed $(NODE_MODULES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python web/describe.py > web/openapi.json
	cd web && npm run --silent types && npm run --silent lint

benchmark: .venv/dev.installed $(UI)
	$(BIN)/python -m benchmarks $(ARGS)

# Run after changing the dependencies. ARGS=--upgrade also moves the existing pins.
constraints: .venv/dev.installed
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make constraints' --quiet --output-file constraints.txt $(ARGS)

# Moves the providers' tests to the newest releases.
provider-constraints: .venv/dev.installed
	$(call install_providers)
	$(BIN)/uv pip freeze --quiet --python .venv/providers --exclude-editable > $(PROVIDER_PINS)
	$(call install_dagster_packages)
	$(BIN)/uv pip freeze --quiet --python .venv/dagster --exclude-editable > $(DAGSTER_PINS)

$(UI): $(NODE_MODULES) web/index.html web/vite.config.ts $(shell find web/src -type f ! -name schema.d.ts)
	cd web && npm run --silent build

$(NODE_MODULES): web/package-lock.json
	$(if $(shell command -v npm),,$(error The web UI is built with Node.js 20.19 or newer. Install it, with npm))
	cd web && npm ci --include=dev

.venv/providers.installed: pyproject.toml $(PROVIDER_PINS) | .venv/dev.installed
	$(call install_providers,--constraint $(PROVIDER_PINS))
	@touch $@

.venv/dagster.installed: pyproject.toml $(DAGSTER_PINS) | .venv/dev.installed
	$(call install_dagster_packages,--constraint $(DAGSTER_PINS))
	@touch $@

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@

$(BIN)/pip:
	$(if $(PYTHON),,$(error Cauce needs Python 3.11 or newer. Install it, or name it with PYTHON=))
	$(PYTHON) -m venv .venv
