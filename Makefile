PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-cluster bench lint constraints

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@

demo: install
	$(BIN)/uiscope demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint
	$(BIN)/pytest -m "not cluster"

test-cluster: install
	$(BIN)/pytest -m cluster

# For example: make bench BENCH='--keep /tmp/inputs --only apps screens'
bench: install
	$(BIN)/python benchmarks/bench.py $(BENCH)

# Pin what is installed. CUDA's libraries follow from torch, and differ by system.
constraints:
	$(BIN)/pip list --format=freeze --exclude-editable | grep -Eiv '^(nvidia|cuda|triton|pip=|setuptools=)' > constraints.txt
