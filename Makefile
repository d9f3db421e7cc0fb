# Needs make and Python 3.11 to 3.13. Everything is installed into .venv, at pinned versions.
PYTHON ?= python3
# Further extras, as in `make run EXTRAS="deep umap"`.
EXTRAS ?=
# Options for Snakemake, pytest or the benchmarks, as in `make run ARGS=--dry-run`.
ARGS ?=

BIN := .venv/bin
READY := $(addprefix .venv/.has-,core $(EXTRAS))
INSTALL := $(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --editable
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

.PHONY: run test test-slow lint benchmark install
.NOTPARALLEL:

run: $(READY)
	$(BIN)/snakemake --cores all $(ARGS)

test: $(READY) .venv/.has-test
	$(PYTEST) --ignore=tests/slow --ignore=tests/slurm $(ARGS)

# Whole studies of every kind, the workflow under faults, and the manual's examples.
test-slow: $(READY) .venv/.has-test
	$(PYTEST) tests/slow $(ARGS)

lint: $(READY) .venv/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/snakefmt --check Snakefile rules

benchmark: $(READY) .venv/.has-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

install: $(READY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.has-core: pyproject.toml envs/constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.has-%: .venv/.has-core
	$(INSTALL) ".[$*]"
	touch $@
