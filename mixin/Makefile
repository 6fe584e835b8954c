SOURCES := $(wildcard *.jsonnet *.libsonnet */*.jsonnet */*.libsonnet)
# The rules are checked and tested with each of these.
PROMTOOLS ?= promtool
GOTEST ?= go test

.PHONY: generate test

generate:
	go tool jsonnetfmt -i $(SOURCES)
	go tool jsonnet -o generated/unreported.json unreported.jsonnet
	go tool jsonnet -S -c -m generated render.jsonnet
	cd .. && UPDATE_GOLDEN=1 go test -count=1 -tags e2e -run Generated ./e2e/drills

# Needs promtool. The drills are end-to-end tests, and run with those.
# The Go tests fail if generated/ is out of date; Go's cache cannot see mappings.yaml change.
test:
	go tool jsonnetfmt --test $(SOURCES)
	$(GOTEST) -count=1 ./...
	go tool jsonnet -o tests/alerts.json tests/alerts.jsonnet
	for promtool in $(PROMTOOLS); do \
		$$promtool check rules generated/alerts.yml generated/rules.yml && $$promtool test rules tests/*.yml || exit 1; \
	done
