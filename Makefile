FUZZTIME ?= 2m
# .ci/run puts a stricter one in its place.
GOTEST ?= go test
# Cached findings hold absolute paths, so those of another checkout would miss their nolint comments.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint

.PHONY: build cross quick test mixin-test e2e otel soak fuzz bench bench-capacity format lint generate

build:
	CGO_ENABLED=0 go build .

# The platforms of .goreleaser.yml, with its flags. The release test links them.
cross:
	for os in linux darwin; do for arch in amd64 arm64; do \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath ./internal/cli || exit 1; \
	done; done

# Most tests wait more than they compute, so more run at once than there are cores.
# -count=1, because Go's cache does not see a change in the binary that a test builds. quick and lint run go vet.
TESTFLAGS := -count=1 -p=4 -parallel=4 -vet=off

quick: format
	go vet -tags e2e ./...
	go test $(TESTFLAGS) ./...

test:
	$(GOTEST) $(TESTFLAGS) -race ./...

mixin-test:
	$(MAKE) -C mixin test PROMTOOLS='promtool promtool3'

e2e:
	$(GOTEST) $(TESTFLAGS) -tags e2e -timeout 45m ./e2e ./e2e/drills ./e2e/capacity

# Not in CI: the Collector takes several minutes to build, even without inlining and debug data.
otel:
	mkdir -p dist
	go run go.opentelemetry.io/collector/cmd/builder@v0.165.0 --config tools/otelcol/manifest.yml --gcflags 'all=-l -dwarf=false'
	$(GOTEST) -count=1 -tags e2e,otel -run '^TestOpenTelemetry' ./e2e

soak:
	go test -count=1 -tags e2e -timeout 30m -v -run '^TestSoak$$' ./e2e -soak 15m

fuzz:
	@git grep '^func Fuzz' -- '*_test.go' | sed -E 's|(.*)/[^/]*:func (Fuzz[A-Za-z]*).*|\1 \2|' | while read -r package target; do \
		echo "$$package $$target"; \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "./$$package" || exit 1; \
	done

bench:
	go run ./bench
	go run ./bench --gpus --rounds 9
	go test -run '^$$' -bench PageSize ./collector
	go test -tags e2e -run '^$$' -bench StatusPage ./e2e

# It takes 50 minutes, and needs a machine that does nothing else.
bench-capacity:
	go test -tags e2e -run '^$$' -bench . -benchtime 1x -timeout 90m ./e2e/capacity

format:
	@unformatted=$$(gofmt -l $$(git ls-files -co --exclude-standard '*.go')); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }

lint: format
	deploy/generate --check
	@for module in $(dir $(shell git ls-files '*go.mod')); do \
		test -n "$$(git ls-files "$$module*.go")" || continue; \
		echo "go mod tidy, go vet and golangci-lint in $$module"; \
		(cd $$module && go mod tidy -diff && go vet -tags e2e,otel ./... && GOGC=400 GOMEMLIMIT=4GiB golangci-lint run) || exit 1; \
	done

generate:
	cp mappings.yaml mapping/generated/mappings.yaml
	UPDATE_GOLDEN=1 go test -count=1 -run 'Golden|Generated' ./e2e/binary ./mapping
	$(MAKE) -C mixin generate
	deploy/generate
