PYTHON ?= python3
BIN := .venv/bin

# The tests run exported C on this machine, on an ARM compiler and on a simulated AVR.
TOOLS := cc c++ arm-none-eabi-gcc avr-gcc simavr
PACKAGES := g++ gcc-arm-none-eabi gcc-avr avr-libc simavr
MISSING = $(strip $(foreach tool,$(TOOLS),$(if $(shell command -v $(tool)),,$(tool))))
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo )

.PHONY: install demo test lint tools has-tools

install: .venv/installed

demo: .venv/installed
	$(BIN)/cocgp fit examples/pendulum.csv --time 3
	$(BIN)/cocgp fit examples/pendulum.csv --time 10 --device sim

test: has-tools .venv/installed
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

tools:
ifneq ($(MISSING),)
	$(AS_ROOT)apt-get update -qq
	$(AS_ROOT)apt-get install -y -qq --no-install-recommends $(PACKAGES)
endif

has-tools:
	$(if $(MISSING),$(error The tests need $(MISSING). Run `make tools`, which on Debian or Ubuntu installs $(PACKAGES)),@true)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
