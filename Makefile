PYTHON ?= python3
UV ?= uv
# More workers than cores, since many tests wait for a server. In their own order, the short unit tests come last.
PYTEST_ARGS ?= -n 4 --dist loadfile --no-loadscope-reorder

BIN := .venv/bin
INSTALLED := .venv/.installed
COMPILE := $(UV) pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: help demo test test-node lint bench bench-accuracy bench-merge soak image image-check venv servers node record-node generate lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' Makefile

demo: venv ## Run the operator on a local cluster; KEEP=1 leaves it running
	@$(BIN)/python -m localcluster.demo $(if $(filter-out 0,$(KEEP)),--keep)

test: venv ## Run the quick tests; those whose server is missing are skipped, or fail under CI=true
	@$(BIN)/python -m localcluster || true
	$(BIN)/pytest $(PYTEST_ARGS)

test-node: node ## Run the tests on a real kubelet in a QEMU guest, which needs a core to itself
	$(BIN)/pytest tests/node $(NODE_PYTEST_ARGS)

lint: venv ## Check style, types and imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: servers ## Measure speed, load and memory; SCENARIOS=standard runs only that one
	$(BIN)/python -m benchmarks.speed $(SCENARIOS)

bench-accuracy: venv ## Score forecasts and requests on real traces; TRACES=DIR is their folder
	$(BIN)/python -m benchmarks.accuracy "$(TRACES)"

bench-merge: venv ## Merge the safe advice into pods on the real node, and count the harm; WORKLOADS=redis runs only that
	$(BIN)/python -m benchmarks.merge $(WORKLOADS)

soak: servers ## Run the operator for 20 minutes under churn and faults
	$(BIN)/python -m benchmarks.soak

image: ## Build the image, push it to REGISTRY=HOST/PATH, and print the command that installs it
	@scripts/image_push.sh

image-check: ## Build the image with buildah on a local base, and run it as its own user
	scripts/image_check.sh

venv: $(INSTALLED) ## Create .venv from the lock file

servers: venv ## Install the servers into .servers, unless all are on PATH
	@$(BIN)/python -m localcluster

node: venv ## Install what the real node needs, and build its disks into .node
	@$(BIN)/python -m localcluster.node

record-node: node ## Record the real node's series and pods again, for the quick tests
	$(BIN)/python -m localcluster.node.recording tests/recorded/node.json.gz

generate: venv ## Rewrite the CRDs and docs/reference from the code
	$(BIN)/python scripts/generate.py

lock: ## Update the lock files with uv; LOCK_ARGS=--upgrade moves to the newest versions
	$(COMPILE) --all-extras $(LOCK_ARGS) --output-file requirements-dev.lock
	$(COMPILE) --extra aws --constraint requirements-dev.lock --output-file requirements.lock

$(INSTALLED): requirements-dev.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: set PYTHON to one.")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --requirement requirements-dev.lock --editable .
	@touch $@
