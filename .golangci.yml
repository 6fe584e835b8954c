version: "2"
run:
  build-tags: [e2e, otel]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, modernize, nolintlint, revive, sloglint, unconvert]
  settings:
    modernize: {disable: [stringsbuilder]} # Tests build short configs with +=.
    sloglint: {static-msg: true, key-naming-case: snake}
  exclusions:
    presets: [std-error-handling]
issues:
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/inference-exporter/inference_exporter]
