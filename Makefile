.PHONY: build demo lab test test-critical test-full test-race test-e2e lint generate bench dist tools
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

# The unit tests and stories finish first, so that they do not compete with a Kafka cluster for the CPU.
test: tools
	go test ./...
	cd lab && go test -timeout 30m $$(go list ./... | grep -v /e2e)
	go -C lab test -count=1 -timeout 30m ./e2e

# Between them, these fire every critical alert by its real fault. -critical checks that.
CRITICAL = TestAlert|TestRefusedWritesPage|TestTheCanaryFailsOn|TestADiskFills|TestCulpritsAreNamed/4.4/a_transaction

test-critical: tools
	go -C lab test -count=1 -timeout 30m -tags full ./e2e -run '$(CRITICAL)' -critical

test-full: test-race test-e2e

test-race: tools
	go test -race -timeout 60m ./...
	cd lab && go test -race -timeout 120m -tags full $$(go list ./... | grep -v /e2e)

test-e2e: tools
	go -C lab test -count=1 -timeout 120m -tags full ./e2e -critical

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
