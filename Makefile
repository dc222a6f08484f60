PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(wildcard kernels/*/*.h kernels/*/cpu/* kernels/*/cuda/* kernels/cuda/*)
FORMATTED := $(NATIVE) $(wildcard bench/*.cu examples/*.cu tests/*/*.cu tests/*/*/*.cu)

.PHONY: install demo test bench lint typecheck format clean

install: .venv/installed

.venv/installed: pyproject.toml setup.py $(NATIVE)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/treadle run cape --out demo.gif --graph frame.svg

test: install
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 -p no:benchmark

bench: install
	$(BIN)/pytest bench --benchmark-columns=median,iqr,max,rounds --benchmark-sort=name $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(FORMATTED)

# mypy cannot follow an editable install, so it reads a copy laid out as the wheel is.
typecheck: install
	rm -rf build/typecheck && mkdir -p build/typecheck
	cp -R engine build/typecheck/treadle && cp -R tasks kernels build/typecheck/treadle
	MYPYPATH=build/typecheck $(BIN)/mypy -p treadle

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(FORMATTED)

clean:
	rm -rf .venv build dist *.egg-info kernels/*.so demo.gif frame.svg
