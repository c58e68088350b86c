.PHONY: build demo test test-full lint generate bench dist tools

# The binary is static wherever it is built.
build: tools
	CGO_ENABLED=0 go build -o bin/epochwatch ./cmd/epochwatch

# Under "go run", Ctrl-C would end in an error although the lab stops cleanly.
demo: build
	go build -o bin/lab ./cmd/lab
	bin/lab demo --epochwatch=bin/epochwatch

# The unit tests finish first, so that they do not compete with a Kafka cluster for the CPU.
test: tools
	go run ./cmd/lab install
	go test $$(go list ./... | grep -v /e2e)
	go test -count=1 -timeout 30m ./e2e

test-full: tools
	go run ./cmd/lab install
	go test -race $$(go list ./... | grep -v /e2e)
	go test -count=1 -timeout 90m -tags full ./e2e

lint: tools
	golangci-lint run ./...
	go vet -tags full ./...

generate: build
	bin/epochwatch generate rules --out=deploy/prometheus
	bin/epochwatch generate alertmanager --out=deploy/alertmanager
	bin/epochwatch generate dashboards --out=deploy/grafana/dashboards
	go test ./exporter ./alerts -run IsCurrent\|AreCurrent -update

bench: tools
	go run ./cmd/bench $(SCENARIOS)

dist: tools
	scripts/dist.sh

# The lab checks for a JDK and Maven by itself.
tools:
	@command -v go >/dev/null || { echo "Go is missing. Install Go 1.26.7 or later from https://go.dev/dl/ (macOS: brew install go)." >&2; exit 1; }
