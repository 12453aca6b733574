PYTHON ?= python3
BIN := .venv/bin
SINCE ?= $(shell date -u +%F)

.PHONY: run test nix-offline setup site serve lint lock schema derived reference speed speed-studies

run: setup
	$(BIN)/dbproof run oltp
	@$(MAKE) --no-print-directory site
	@printf '\nYour result is on the allocator guide. Open\n  %s\nor, for the whole site, run `make serve` and open\n  http://127.0.0.1:8000/guides/allocators/\n' \
		"$$($(BIN)/python -c 'import pathlib; print(pathlib.Path("site/guides/allocators/index.html").resolve().as_uri())')"

test: .venv/dev.installed
	$(BIN)/python -m pytest -n 2 --dist loadgroup --ignore tests/test_nix.py

nix-offline: .venv/dev.installed
	$(BIN)/python -m pytest tests/test_nix.py

setup: .venv/run.installed

site: setup
	@NO_MKDOCS_2_WARNING=1 $(BIN)/python -m dbproof.render.site

serve: site
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory site 8000

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

schema: setup
	$(BIN)/python -m dbproof.results.schema data/schema

derived: schema
	$(BIN)/python -m dbproof.servers.mariadb.names
	$(BIN)/python -m dbproof.render.site.evidence
	$(BIN)/python -m dbproof.render.site.method

reference: setup
	$(BIN)/python -m dbproof.reference $(SINCE) $(ONLY)
	@$(MAKE) --no-print-directory derived site

speed: .venv/dev.installed
	$(BIN)/python tests/speed.py

speed-studies: .venv/dev.installed
	$(BIN)/python tests/speed_studies.py $(ONLY)

# Needs uv.
lock:
	uv pip compile --quiet --generate-hashes --no-header --no-annotate --python-version 3.11 pyproject.toml \
		--extra build --extra site --output-file requirements/run.txt
	uv pip compile --quiet --generate-hashes --no-header --no-annotate --python-version 3.11 pyproject.toml \
		--all-extras --constraints requirements/run.txt --output-file requirements/dev.txt

.PRECIOUS: .venv/%.installed
.venv/%.installed: requirements/%.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "dbproof needs Python 3.11 or later. Install one, and name it: make PYTHON=python3.11" >&2; exit 1; }
	@PYTHONPATH=bench $(PYTHON) -m dbproof.stack.bootstrap $<
	@touch $@ .venv/run.installed
