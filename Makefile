# Each target does its own set-up, into .venv.
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
PINNED := install --quiet --constraint requirements.txt
# uv is ten times as fast as pip, but does not read pip's settings. So pip installs if it has an index of its own, or if uv fails.
install = { ! $(PIP) config list | grep -Eq '\.(index-url|no-index)=' && $(PIP) $(PINNED) uv \
	&& $(BIN)/uv pip $(PINNED) --system-certs --python $(BIN)/python $(1); } || $(PIP) $(PINNED) $(1)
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
	@echo "Installing into .venv. The first time can take a minute or two."
	@$(call install,--compile --editable .)
	@touch $@

# Most of the installed modules are never imported, so each is compiled only when it is.
.venv/.dev: pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing into .venv, with the test tools."
	@$(call install,--no-compile --editable '.[dev]')
	@touch $@ .venv/.run

.venv/.local: pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing into .venv, with the local model server."
	@$(call install,--compile --editable '.[local]')
	@touch $@ .venv/.run

.venv/.spark: pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing into .venv, with Spark. It also needs Java 17 or later."
	@$(call install,--compile --editable '.[spark]')
	@touch $@ .venv/.run
