PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
CATALOGUE := portal/translations/ru/LC_MESSAGES/messages
READY := $(INSTALLED) $(CATALOGUE).mo
SLOW_HALF := slow and not journey

.PHONY: demo test test-slow test-all test-kafka faults bench lint messages

demo: $(READY)  ## A sample agency on http://localhost:8000, or on PORT
	@exec $(BIN)/portal demo $(if $(PORT),--port $(PORT))

test: $(READY)  ## The quick tests and one journey on every core, or all that ARGS names in one process
	$(BIN)/pytest $(or $(ARGS),--numprocesses=auto -m 'not ($(SLOW_HALF))')

test-slow: $(READY)  ## What `make test` leaves out: browsers, brokers, servers and the fault run
	$(BIN)/pytest -m '$(SLOW_HALF)' $(or $(ARGS),--numprocesses=auto)

test-all: $(READY)  ## Both halves in one run
	$(BIN)/pytest $(or $(ARGS),--numprocesses=auto)

test-kafka: $(READY)  ## The Kafka tests on the scratch cluster at BROKERS=host:port
	PORTAL_TEST_KAFKA_BOOTSTRAP_SERVERS=$(or $(BROKERS),$(error Give BROKERS=host:port)) \
		$(BIN)/pytest -m any_broker $(ARGS)

bench: $(READY)  ## Every benchmark, or those that ARGS names. Needs wrk and Node
	$(BIN)/python -m benchmarks $(ARGS)

faults: $(READY)  ## Kill and cut off a portal under load; ARGS may give --seed and --faults
	$(BIN)/python -m tests.faults $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

messages: $(INSTALLED)  ## Bring the Russian catalogue up to date with the source
	$(BIN)/pybabel -q extract -F pyproject.toml --no-location --sort-output -o .venv/messages.pot .
	$(BIN)/pybabel -q update -i .venv/messages.pot -o $(CATALOGUE).po -l ru \
		--no-fuzzy-matching --ignore-obsolete --ignore-pot-creation-date --no-wrap

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

$(CATALOGUE).mo: $(CATALOGUE).po | $(INSTALLED)
	@$(BIN)/pybabel -q compile -i $< -o $@
