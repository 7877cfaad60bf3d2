PYTHON ?= python3
BIN := .venv/bin
# Real clusters need root.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
SIDE_BY_SIDE := $(MAKE) --no-print-directory --jobs 2
PLANNING := $(addprefix tests/unit/,cluster providers store)
# A file's tests share a cluster, so its drills need those before them.
WITH_DRILLS = $(shell grep -rl --include='*.py' pytest.mark.drill tests/real tests/simulated)

.PHONY: demo check lint unit-planning unit-rest test simulated-aws simulated-managed simulated-hetzner simulated-rest imports test-hosts drills real-drills simulated-drills bench setup format pictures pins

## Set up, then bring up a real cluster with a workload on it.
demo: setup
	$(AS_ROOT) scripts/demo.sh

## Lint, types, layers and unit tests.
check: .venv/installed
	$(SIDE_BY_SIDE) unit-rest lint unit-planning

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

unit-planning:
	$(BIN)/pytest -q $(PLANNING)

unit-rest:
	$(BIN)/pytest -q tests/unit $(addprefix --ignore=,$(PLANNING))

simulated-aws:
	$(BIN)/pytest -q -m "not drill" tests/simulated/aws

simulated-managed:
	$(BIN)/pytest -q tests/simulated/managed

simulated-hetzner:
	$(BIN)/pytest -q tests/simulated/hetzner

imports:
	$(BIN)/pytest -q tests/imports

simulated-rest:
	$(AS_ROOT) $(BIN)/pytest -q tests/simulated $(addprefix --ignore=tests/simulated/,aws hetzner managed)

# The real tests would build these themselves, but with a core idle.
test-hosts:
	$(AS_ROOT) $(BIN)/python -m tests.rig.build

## Set up, check, and test simulated and real clusters.
test: setup
	$(MAKE) check
	$(SIDE_BY_SIDE) test-hosts simulated-aws simulated-rest simulated-managed simulated-hetzner imports
	$(AS_ROOT) $(BIN)/pytest -v --durations=8 -m "not drill" tests/real

## Long scenarios and fault drills.
drills: setup
	$(SIDE_BY_SIDE) --keep-going real-drills simulated-drills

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
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	$(BIN)/python -m compileall -q src  # As any other install does. PYTHONDONTWRITEBYTECODE would prevent it.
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
