PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check
NATIVE := $(shell find kernels -name '*.h' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh')
FORMATTED := $(NATIVE) $(wildcard bench/*.cu examples/*.cu tests/*/*.cu tests/*/*/*.cu)

# setup.py links each entry of engine/ into .editable/treadle/, so a new entry needs an install.
LINKED := $(patsubst .editable/treadle/%,engine/%,$(wildcard .editable/treadle/*))
UNLINKED := $(filter-out $(LINKED) engine/__pycache__,$(wildcard engine/*))

.PHONY: install demo test bench wheels test-platforms lint typecheck format generate clean

install: .venv/installed

.venv/built: pyproject.toml setup.py $(NATIVE) $(UNLINKED)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP_INSTALL) --editable .
	touch $@

# By name, so that pip adds the tools to what is built, and does not compile it again.
.venv/installed: .venv/built
	$(PIP_INSTALL) 'treadle[dev]'
	touch $@

demo: .venv/built
	$(BIN)/treadle run cape --out demo.gif --graph frame.svg

# Other people's glTF tools, which the tests compare with. Without npm, those tests skip.
tests/node/node_modules: tests/node/package.json
	if command -v npm >/dev/null; then npm install --prefix tests/node --no-package-lock --silent && touch $@; fi

test: install tests/node/node_modules
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 -p no:benchmark

bench: install
	$(BIN)/pytest bench --benchmark-columns=median,iqr,max,rounds --benchmark-sort=name $(ARGS)

wheels:
	$(PYTHON) tools/wheels.py

test-platforms: install wheels
	$(BIN)/python tools/platforms.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(FORMATTED)

typecheck: install
	$(BIN)/mypy -p treadle
	$(BIN)/mypy tools

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(FORMATTED)

# It does not rebuild first: a kernel may already use a field that is yet to be generated.
generate:
	test -x $(BIN)/treadle || $(MAKE) install
	$(BIN)/python tools/generate.py

clean:
	rm -rf tests/node/node_modules .venv .editable build dist *.egg-info kernels/*.so kernels/compiled demo.gif frame.svg
