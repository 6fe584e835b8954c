SOURCES := $(wildcard *.jsonnet *.libsonnet */*.libsonnet)

.PHONY: generate test

generate:
	go tool jsonnetfmt -i $(SOURCES)
	go tool jsonnet -o generated/unreported.json unreported.jsonnet
	go tool jsonnet -S -c -m generated render.jsonnet

# Needs promtool. The Go tests fail if generated/ is out of date; Go's cache cannot see mappings.yaml change.
test:
	go tool jsonnetfmt --test $(SOURCES)
	go test -count=1 ./...
	promtool check rules generated/alerts.yml generated/rules.yml
	promtool test rules tests/*.yml
