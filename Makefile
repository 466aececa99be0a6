# Each target does its own set-up, into .venv.
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
# Without its bytecode, every process would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all check local spark

run: .venv/.run
	$(BIN)/clues $(ARGS)

test: .venv/.dev
	$(PYTEST) --sample $(ARGS)

test-all: .venv/.dev
	$(PYTEST) $(ARGS)

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

local: .venv/.local

spark: .venv/.spark

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later is needed. Install it, or set PYTHON."; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing into .venv. The first time takes a minute or two."
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing into .venv, with the test tools. The first time takes a minute or two."
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.run

.venv/.local: pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing into .venv, with the local model server."
	$(INSTALL) --editable '.[local]'
	@touch $@ .venv/.run

.venv/.spark: pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing into .venv, with Spark. It also needs Java 17 or later."
	$(INSTALL) --editable '.[spark]'
	@touch $@ .venv/.run
