PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/with-base
	$(BIN)/spingrade demo

# The tests start hundreds of workers, and each would compile the source where PYTHONDONTWRITEBYTECODE is set.
test: .venv/with-dev
	$(BIN)/python -m compileall -q autograder source_core
	$(BIN)/pytest -q --dist loadfile -n auto --maxprocesses 4

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: .venv/with-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Installs the checkout, with the extra that the target names.
.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	@touch $@
