# make repro [PROFILE=smoke|quick|standard] [SET='key=value ...']   run the pipeline
# make repro STUDY=thermal ...                                      run one study of it
# make params [PROFILE=...] [SET=...]                               only compose params.yaml
# make ship                                                         put the standard model in the package
# make -j2 test                                                     lint and pytest, side by side
# make lint                                                         only style, types and imports
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: repro params ship test lint pytest install

repro: install
	@$(BIN)/python -m voxprop.pipeline repro $(if $(STUDY),--study $(STUDY)) $(if $(PROFILE),profile=$(PROFILE)) $(SET)

params: install
	@$(BIN)/python -m voxprop.pipeline compose $(if $(PROFILE),profile=$(PROFILE)) $(SET)

ship:
	cp models/standard/shipped/mixed/voxprop/full/stiffness.npz reports/standard/shipped/card.md \
		src/voxprop/prediction/shipped/

test: lint pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports

pytest: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# A .venv that came along from another folder still points there, so it is built again.
install:
	@if [ ! -L .venv ] && [ -s .venv/installed ] && [ "$$(cat .venv/installed)" != "$$(pwd -P)" ]; \
		then rm -r .venv; fi
	@$(MAKE) --no-print-directory --silent .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[pipeline,formats,dev]'
	pwd -P > $@
