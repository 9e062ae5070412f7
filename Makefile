PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-live check docs bench lock

demo: .venv/installed
	$(BIN)/memwiki demo

# More workers than cores, since many tests wait for a daemon or a lock.
test: .venv/dev-installed
	$(BIN)/pytest -q -n 4 --dist worksteal

# Needs npm, Chromium and micromamba. Downloads go to ~/.cache/memwiki-tests.
test-live: .venv/dev-installed
	$(BIN)/pytest -q -n 2 -m live

check: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Renews the generated parts of docs/, which `make test` compares with the code.
docs: .venv/dev-installed
	$(BIN)/python -m tests.reference

# Needs npm and Node 24, and takes ten minutes.
bench: .venv/dev-installed
	npm install --prefix .peers --ignore-scripts @tobilu/qmd@2.8.3 llm-wiki-compiler@1.3.0
	$(BIN)/python -m benchmarks .peers

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate pyproject.toml -o requirements.lock

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@
