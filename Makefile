PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
CAMERAS := .venv/.cameras
TRAINING := .venv/.training
PEERS ?= .venv/peers

.PHONY: demo quick lowest test debian prepared lint gate qualify comparison soak bench peers gpu

demo: $(READY)
	$(BIN)/edged demo

# Under a minute, with no root. It leaves out long cloth, cameras, browsers and most processes.
QUICK := tests/util tests/images/test_reading.py tests/lowrank tests/report tests/events/test_journal.py tests/cloth/test_tiles.py \
	tests/quality/test_gauge.py tests/quality/test_tallies.py tests/detect/test_roll.py \
	tests/config/test_articles.py tests/config/test_reference.py tests/config/test_every_key.py \
	tests/daemon/test_formats.py tests/outputs/test_modbus_parts.py
quick: $(READY)
	$(BIN)/ruff check .
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not long" $(QUICK)

# The lowest version of each library that pyproject.toml admits.
lowest: $(READY)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --only-binary :all: --resolution lowest-direct \
		--requirements pyproject.toml --extra mill
	$(BIN)/uv pip install --quiet --python .venv/lowest --editable . hypothesis jsonschema playwright \
		psutil pytest pytest-xdist
	.venv/lowest/bin/edged demo --seconds 5
	.venv/lowest/bin/pytest -q -n 2 --dist worksteal -m "not long" $(QUICK)

# Only one pip may run at a time. The tests start Python hundreds of times, so bytecode is kept.
# A third worker would starve the live cameras on two cores.
test:
	$(MAKE) --jobs 2 debian $(TRAINING)
	$(MAKE) $(CAMERAS)
	$(MAKE) --jobs 2 lint prepared
	PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 FORK_EDGED=1 \
		$(BIN)/pytest -n 2 --dist worksteal -m "not long"

debian:
	$(PYTHON) -I tests/support/prepare.py --debian-only

prepared: $(CAMERAS)
	$(BIN)/python -m tests.support.prepare

lint: $(TRAINING)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every set of real cloth in one table, with sheets of the mistakes. ONLY="greige sound" picks sets.
gate: $(READY)
	@test -d "$(CLOTH)" || { echo "Usage: make gate CLOTH=DIR (see docs/figures.md)"; exit 2; }
	$(BIN)/python -m tests.qualify.gate "$(CLOTH)" $(ONLY)

# Real cloth, long runs and speed. ONLY=word picks checks by name.
qualify: prepared
	@test -d "$(CLOTH)" || { echo "Usage: make qualify CLOTH=DIR (see docs/figures.md)"; exit 2; }
	$(if $(ONLY),,$(BIN)/pytest -n 2 --dist worksteal -m long)
	CLOTH="$(CLOTH)" $(BIN)/pytest tests/qualify -s -v -k "$(ONLY)"

# Writes docs/comparison.md. REDO="wlrr lrr" measures those rows, and keeps the last run's others.
comparison: $(READY)
	@test -d "$(CLOTH)" || { echo "Usage: make comparison CLOTH=DIR (see docs/figures.md)"; exit 2; }
	$(BIN)/python -m tests.qualify.comparison "$(CLOTH)" $(REDO)

# Kills, freezes, full disks, clock jumps and reloads, until both figures are reached.
MINUTES ?= 30
METRES ?= 1000
soak: $(READY) debian
	$(BIN)/python -m tests.soak --minutes $(MINUTES) --metres $(METRES) $(if $(SEED),--seed $(SEED))

bench: $(READY)
	$(BIN)/edged bench

# edged beside anomalib's PatchCore and PaDiM. ARGS=--speed-only leaves out detection.
peers: $(PEERS)/.ready
	@test -d "$(CLOTH)" || { echo "Usage: make peers CLOTH=DIR (see docs/speed.md)"; exit 2; }
	$(PEERS)/bin/python -W ignore -m benchmarks.peers "$(CLOTH)" $(ARGS)

# With no GPU the tests would skip and seem to pass, so nvidia-smi comes first. Only files with
# GPU tests are collected, since others import the camera and training extras.
gpu: $(READY)
	nvidia-smi --list-gpus
	$(BIN)/pip install --quiet --editable '.[tensorrt]'
	$(BIN)/pytest -m gpu -rs $$(grep -rl --include='*.py' mark.gpu tests)
	$(BIN)/edged bench --width 16384 --tile-lines 256 --inspectors 12 --provider cuda
	$(BIN)/edged bench --width 16384 --tile-lines 256 --inspectors 12 --provider tensorrt

# OpenVINO runs without its telemetry package, and then sends nothing.
$(PEERS)/.ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --editable . --requirement benchmarks/requirements.txt
	$(PEERS)/bin/pip uninstall --quiet --yes openvino-telemetry
	touch $@

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# Pinned, since the newest PyTorch may come with gigabytes of CUDA that no test needs.
$(TRAINING): $(READY)
	$(BIN)/pip install --quiet --no-compile --editable '.[train]' torch==2.13.0
	touch $@

# pip builds PyGObject against Debian's packages, so those come first.
$(CAMERAS): $(READY) | debian
	$(BIN)/pip install --quiet --editable '.[genicam,gentl]'
	touch $@
