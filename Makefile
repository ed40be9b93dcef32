PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
UV := $(BIN)/uv
UV_VERSION := 0.14.0
FIRST_REFUSED := (3, 16)
DATA ?= ../shared/data
COMPILE := $(UV) pip compile pyproject.toml --universal --python-version 3.11 --quiet \
	--no-annotate --no-header --override requirements/overrides.txt
# One thread for each process: OpenMP threads spin while they wait, and would starve the other tests.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests start many processes, and each would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint benchmark lock

demo: $(VENV)/demo.installed
	$(BIN)/listing-tagger demo

test: $(VENV)/test.installed
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/test.installed
	$(PYTEST) -m slow

lint: $(VENV)/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/benchmark.installed
	$(BIN)/python -m benchmarks.speed $(DATA) --work $(VENV)/benchmark

# The other lists are held to the widest one, so that every set-up runs the same versions.
lock: $(UV)
	$(COMPILE) --all-extras --group test --group benchmark -o requirements/benchmark.txt
	$(COMPILE) -c requirements/benchmark.txt --all-extras --group test -o requirements/test.txt
	$(COMPILE) -c requirements/benchmark.txt --extra broker -o requirements/demo.txt
	$(COMPILE) -c requirements/benchmark.txt --extra s3 --extra registry --extra serve -o requirements/runtime.txt

$(VENV)/%.installed: requirements/%.txt pyproject.toml $(UV)
	$(UV) pip install --quiet --python $(VENV) --requirement $< --editable .
	touch $@

# A Python that is newer than pyproject.toml permits only installs uv. uv then finds, or
# downloads, one that is permitted.
$(UV):
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv==$(UV_VERSION)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info >= $(FIRST_REFUSED))' || { \
		mv $(UV) $(VENV)/uv && rm -r $(BIN) $(VENV)/lib $(VENV)/pyvenv.cfg && \
		$(VENV)/uv venv --allow-existing $(VENV) && mv $(VENV)/uv $(UV); }
