version: 2
project_name: inference_exporter

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # The commit's date, and no builder's name, so that one commit gives one binary.
    mod_timestamp: "{{ .CommitTimestamp }}"
    ldflags:
      - -s -w
      - -X github.com/prometheus/common/version.Version={{ .Version }}
      - -X github.com/prometheus/common/version.Revision={{ .FullCommit }}
      - -X github.com/prometheus/common/version.BuildDate={{ .CommitDate }}

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - "*.md"
      - LICENSE*
      - mappings.yaml
      - docs
      - deploy
      - mixin/*.md
      - mixin/generated

checksum:
  name_template: sha256sums.txt
