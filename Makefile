PYTHON ?= python3
BIN := .venv/bin
# Real clusters need root.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
SUBMAKE := $(MAKE) --no-print-directory
CHECKS := lint unit-planning unit-rest
# About half of the unit tests' time.
PLANNING := $(addprefix tests/unit/,backups cluster distros hosts providers store)
# A file's tests share a cluster, so its drills need those before them.
WITH_DRILLS = $(shell grep -rl --include='*.py' pytest.mark.drill tests/real tests/simulated)

.PHONY: demo check lint unit-planning unit-rest test real beside-real simulated drills real-drills simulated-drills bench setup format pictures pins

## Set up, then bring up a real cluster with a workload on it.
demo: setup
	$(AS_ROOT) scripts/demo.sh

## Lint, types, layers and unit tests.
check: .venv/installed
	$(SUBMAKE) --jobs 3 $(CHECKS)

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

unit-planning:
	$(BIN)/pytest -q $(PLANNING)

unit-rest:
	$(BIN)/pytest -q tests/unit $(addprefix --ignore=,$(PLANNING))

## Set up, check, and test simulated and real clusters.
test: setup
	$(SUBMAKE) --jobs 2 real beside-real

real:
	$(AS_ROOT) $(BIN)/pytest -v --durations=8 -m "not drill" tests/real

# Real clusters wait a lot. These fill the gaps, one at a time, and report in one piece.
beside-real:
	report=$$(MAKEFLAGS= nice $(SUBMAKE) $(CHECKS) simulated 2>&1); status=$$?; printf '\n%s\n' "$$report"; exit $$status

simulated:
	$(AS_ROOT) $(BIN)/pytest -q -m "not drill" tests/simulated tests/imports

## Long scenarios and fault drills.
drills: setup
	$(SUBMAKE) --jobs 2 --keep-going real-drills simulated-drills

real-drills:
	$(AS_ROOT) $(BIN)/pytest -v --durations=0 -m real_hosts tests/drills $(WITH_DRILLS)

# These mostly wait for OpenTofu, so they fit beside a real cluster.
simulated-drills:
	$(AS_ROOT) $(BIN)/pytest -q --durations=0 -m "not real_hosts" tests/drills $(WITH_DRILLS)

## Time kubewright against baselines in the same run.
bench: setup
	$(AS_ROOT) $(BIN)/python -m tests.bench

setup:
	$(AS_ROOT) scripts/install-system-packages.sh
	$(MAKE) .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --requirement requirements.txt --editable .
	$(BIN)/python -m compileall -q -j 0 src .venv/lib  # pip would use one core, and leave out src.
	touch $@

format: .venv/installed
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/python scripts/file_reference.py
	$(BIN)/python scripts/migration_pages.py

## Redraw the README's pictures.
pictures: .venv/installed
	$(BIN)/python -m tests.pictures

## Rewrite requirements.txt from pyproject.toml. Needs uv.
pins:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate -qo requirements.txt
