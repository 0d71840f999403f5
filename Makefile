PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint docs

run: .venv/installed
	$(BIN)/sparse-bandits run $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -n 2 $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	$(BIN)/mkdocs build --strict

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-docs: .venv/installed
	$(BIN)/pip install --quiet --editable '.[docs]'
	touch $@

.venv/installed-dev: .venv/installed-docs
	$(BIN)/pip install --quiet --editable '.[dev,dask,sb3]'
	touch $@
