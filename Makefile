.PHONY: build demo lab test test-critical test-full test-race test-e2e race-units lint generate bench dist tools
# One Kafka cluster at a time.
.NOTPARALLEL:

# The binary is static wherever it is built.
build: tools
	CGO_ENABLED=0 go build -o bin/epochwatch ./cmd/epochwatch

# Under "go run", Ctrl-C would end in an error although the lab stops cleanly.
demo: build lab
	bin/lab demo --epochwatch=bin/epochwatch

lab: tools
	go -C lab build -o ../bin/lab ./cmd/lab

# These run on a simulated clock, so they can have whatever CPU a Kafka cluster leaves.
SIMULATED = ./stories ./parity
OTHER_LAB = $$(go -C lab list ./... | grep -vE '/(e2e|stories|parity)$$')
# beside runs the first command at the lowest priority while the second runs, and fails if either does. Ctrl-C ends both.
beside = trap 'kill 0' INT; nice -n 19 $(1) & $(2); status=$$?; wait $$! && exit $$status

test: tools
	go test ./...
	go -C lab test $(OTHER_LAB)
	$(call beside,go -C lab test -timeout 40m $(SIMULATED),go -C lab test -count=1 -timeout 30m ./e2e)

# Between them, these fire every critical alert by its real fault. -critical checks that.
CRITICAL = TestAlert|TestRefusedWritesPage|TestTheCanaryFailsOn|TestADiskFills|TestCulpritsAreNamed/4.4/a_transaction

test-critical: tools
	go -C lab test -count=1 -timeout 30m -tags full ./e2e -run '$(CRITICAL)' -critical

E2E = go -C lab test -count=1 -timeout 150m -tags full ./e2e -critical
RACE_SIMULATED = go -C lab test -race -timeout 180m -tags full $(SIMULATED)

test-full: race-units
	$(call beside,$(RACE_SIMULATED),$(E2E))

test-race: race-units
	$(RACE_SIMULATED)

test-e2e: tools
	$(E2E)

race-units: tools
	go test -race -timeout 60m ./...
	go -C lab test -race -timeout 60m -tags full $(OTHER_LAB)

lint: tools
	golangci-lint run ./...
	go vet ./...
	cd lab && golangci-lint run ./...
	go -C lab vet -tags full ./...

generate: build
	bin/epochwatch generate rules --out=deploy/prometheus
	bin/epochwatch generate alertmanager --out=deploy/alertmanager
	bin/epochwatch generate dashboards --out=deploy/grafana/dashboards
	go test ./exporter ./alerts -run IsCurrent\|AreCurrent -update

bench: tools
	go -C lab build -o ../bin/bench ./cmd/bench
	bin/bench $(SCENARIOS)

dist: tools
	scripts/dist.sh

# The lab checks for a JDK and Maven by itself.
tools:
	@command -v go >/dev/null || { echo "Go is missing. Install Go 1.26.7 or later from https://go.dev/dl/ (macOS: brew install go)." >&2; exit 1; }
