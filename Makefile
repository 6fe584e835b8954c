FUZZTIME ?= 2m

.PHONY: build test e2e soak fuzz bench lint generate

build:
	CGO_ENABLED=0 go build .

# -count=1, because Go's cache does not see a change in the binary that a test builds.
test:
	go test -count=1 -race -timeout 30m ./...
	$(MAKE) -C mixin test

e2e:
	go test -count=1 -tags e2e -timeout 45m ./e2e

soak:
	go test -count=1 -tags e2e -timeout 30m -v -run '^TestSoak$$' ./e2e -soak 15m

fuzz:
	@git grep '^func Fuzz' -- '*_test.go' | sed -E 's|(.*)/[^/]*:func (Fuzz[A-Za-z]*).*|\1 \2|' | while read -r package target; do \
		echo "$$package $$target"; \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "./$$package" || exit 1; \
	done

bench:
	go run ./bench
	go test -run '^$$' -bench PageSize ./collector

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go mod tidy -diff
	go vet -tags e2e ./...
	golangci-lint run
	cd mixin && go vet ./... && golangci-lint run

generate:
	UPDATE_GOLDEN=1 go test -count=1 -run 'Golden|Generated' . ./mapping
	$(MAKE) -C mixin generate
