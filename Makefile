# Every target sets up what it needs in .venv, given only Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Its own requirements would bring PyTorch, which its test does not use.
BERTOPIC := bertopic==0.17.4
# Packages are installed without bytecode. Were it not kept, each process of the tests would make it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint check-bounds check-stock-numba check-instructions check-processors bench

demo: $(VENV)/has-base
	mkdir -p demo
	$(BIN)/valleys cluster examples/places.csv -o demo/labelled.csv --save demo/run.npz
	$(BIN)/valleys plot demo/run.npz -o demo/overview.png
	$(BIN)/valleys explore examples/places.csv -o demo/explorer.html

test: $(VENV)/has-test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

KERNEL_TESTS := space ordering extraction auto scores subspace search/tiles search/test_neighbours.py

# In one process, since most of the time goes to compiling, which a second would repeat.
check-bounds: $(VENV)/has-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest $(addprefix tests/,$(KERNEL_TESTS)) \
		--ignore tests/auto/density/test_obvious.py

# Without our compiler. Nothing is cached, so the tests are few.
check-stock-numba: $(VENV)/has-test
	VALLEYS_STOCK_NUMBA=1 $(BIN)/python -m pytest tests/runtime/test_textbook.py -k equals_the_textbook

# On plain x86-64, AVX2, Arm and Arm with SVE, or on fewer, as in PROCESSORS="arm sve".
check-instructions: $(VENV)/has-test
	tools/processors.sh $(BIN)/python tests/runtime/test_simd.py

check-processors: check-instructions
	tools/processors.sh $(BIN)/python tests/runtime/test_textbook.py -k equals_the_textbook

bench: $(VENV)/has-bench
	$(BIN)/python benchmarks/run.py $(ARGS)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: $(VENV)/pyvenv.cfg pyproject.toml
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile \
		--editable ".$(if $(filter-out base,$*),[$*])"
	$(if $(filter-out base,$*),$(BIN)/python -m pip install --quiet --no-deps $(BERTOPIC))
	touch $@
