PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint model

demo: .venv/.runtime
	$(BIN)/pemfc-edge demo

test: .venv/.dev
	$(BIN)/pytest -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

model: .venv/.dev
	$(BIN)/python tools/train.py --out models/default.onnx

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[train,dev]'
	touch $@ .venv/.runtime
