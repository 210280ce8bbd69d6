PYTHON ?= python$(file < .python-version)
EXTRAS ?= dev
BIN := .venv/bin

.PHONY: demo install test test-all lint

demo: install
	$(BIN)/rlexp sweep algo=ppo env=cartpole samples_per_update=512,2048 num_envs=1,4,16,64 seed=0,1,2,3,4

install: .venv/installed

test-all: PYTEST_OPTIONS += --thorough
test-all: test

# One process compiles the usual kernels first, or every test process would at once.
test: install
	$(BIN)/rlexp check env=cartpole
	$(BIN)/pytest --numprocesses=3 --dist=loadgroup $(PYTEST_OPTIONS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
