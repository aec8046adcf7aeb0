# make repro [PROFILE=smoke|quick|standard] [SET='key=value ...']   run the pipeline
# make params [PROFILE=...] [SET=...]                               only compose params.yaml
# make ship                                                         put the standard model in the package
# make test                                                         lint, types, imports, tests
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: repro params ship test install

repro: params
	$(BIN)/dvc repro

params: install
	$(BIN)/python -m voxprop.pipeline compose $(if $(PROFILE),profile=$(PROFILE)) $(SET)

ship:
	cp models/standard/shipped/stiffness.npz models/standard/shipped/card.md src/voxprop/prediction/shipped/

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[pipeline,dev]'
	touch $@
