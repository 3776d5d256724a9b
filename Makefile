PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
VENV := .venv/.python-$(PYTHON_VERSION)
# Wheels only, so that nothing is compiled. jsonpath-rw, which a test needs, is pure Python.
INSTALL := $(BIN)/pip install --only-binary :all: --no-binary jsonpath-rw \
	--constraint deploy/constraints.txt --editable
BIOME := npx --yes @biomejs/biome@2.6.13

.PHONY: run install test lint

run: .venv/.run
	$(BIN)/misheard serve $(ARGS)

install: .venv/.run

test: .venv/.test
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIOME) ci .
	$(BIN)/misheard makemigrations --check --dry-run
	$(BIN)/mypy

# --clear replaces an environment that another Python version created.
$(VENV):
	@python=$$(deploy/find-python $(PYTHON_VERSION) $(PYTHON)) && "$$python" -m venv --clear .venv
	@touch $@

.venv/.run: pyproject.toml deploy/constraints.txt $(VENV)
	$(INSTALL) .
	@touch $@

.venv/.test: pyproject.toml deploy/constraints.txt $(VENV)
	$(INSTALL) '.[test]'
	@touch $@

.venv/.lint: pyproject.toml deploy/constraints.txt $(VENV)
	$(INSTALL) '.[test,lint]'
	@touch $@
