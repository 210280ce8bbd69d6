PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test lint

demo: install
	$(BIN)/rlexp sweep algo=ppo env=cartpole samples_per_update=512,2048 num_envs=1,4,16,64 seed=0,1,2,3,4

install: .venv/installed

test: install
	$(BIN)/pytest --numprocesses=4 --dist=loadgroup

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 14) else "rlexp needs Python 3.11 to 3.13. Name one with: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
