PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test lint

DEMO := $(BIN)/retint colorize examples/grey -o colorized/examples --overwrite

# The second model needs no download.
demo: install
	$(DEMO) || $(DEMO) --model ucapsnet-small

install: .venv/installed

test: .venv/installed-test
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@
