PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-landlock lint benchmark

demo: .venv/with-base
	$(BIN)/spingrade demo

# The tests start hundreds of workers, and each would compile the source where PYTHONDONTWRITEBYTECODE is set.
# They also wait for servers and time limits, so one more process than cores keeps the cores busy.
PYTEST = $(BIN)/python -m compileall -q autograder source_core && \
	$(BIN)/pytest -q --dist loadfile -n $$(($$(nproc) + 1)) --maxprocesses 4 --no-loadscope-reorder -o tmp_path_retention_policy=failed

test: .venv/with-dev
	$(PYTEST) -m "not slow"

# Those that need a browser, a Jupyter kernel, nbgrader's commands, a cluster, a wheel or a heavy library.
test-slow: .venv/with-dev
	$(PYTEST) -m slow

# The tests that depend on the sandbox, again, as on a machine that forbids namespaces.
test-landlock: export SPINGRADE_WITHOUT_NAMESPACES = 1
test-landlock: .venv/with-dev
	$(PYTEST) tests/engine/confine tests/engine/submission tests/engine/running tests/engine/libraries/test_scientific.py

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: .venv/with-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Installs the checkout, with the extra that the target names. pip would compile on one core, and libraries' tests too.
.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable ".$(if $(filter base,$*),,[$*])"
	-@$(BIN)/python -W ignore -m compileall -qq -j0 -x /tests/ .venv/lib
	@touch $@
