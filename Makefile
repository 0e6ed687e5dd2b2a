IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null
# The first that is recent enough: a stock Mac's `python3` is 3.9.
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11 python3.15; do \
	$$name $(IS_RECENT) && echo $$name && break; done)
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 3 --dist worksteal
MARKS := not slow
QUICK := $(addprefix tests/agent/,loops tools plugins journal engine)

# The tests start hundreds of Pythons, and each would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test-quick test test-all lint setup

demo: setup
	$(BIN)/coprover demo

test-quick: setup
	$(PYTEST) -m 'not slow and not apart' $(QUICK)

test: setup
	$(PYTEST) -m '$(MARKS)'

test-all: setup
	$(PYTEST)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed
	$(BIN)/coprover setup --yes

.venv/installed: pyproject.toml
	@$(or $(PYTHON),false) $(IS_RECENT) || { echo >&2 "coprover needs Python 3.11 or later. Install one, as with" \
		"'brew install python' or 'uv python install', or name yours: make PYTHON=/path/to/python"; exit 1; }
	@# An environment keeps the Python that made it.
	@$(BIN)/python $(IS_RECENT) || rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@
