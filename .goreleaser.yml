version: 2
project_name: inference_exporter

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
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

nfpms:
  # Debian allows no underscore in a package's name.
  - package_name: inference-exporter
    file_name_template: "{{ .ConventionalFileName }}"
    formats: [deb, rpm]
    maintainer: The inference_exporter authors
    description: Prometheus exporter for LLM inference servers
    section: net
    bindir: /usr/bin
    mtime: "{{ .CommitDate }}"
    # Fixed modes, so that the builder's umask cannot hide the config from the service's user.
    contents:
      - src: deploy/systemd/inference_exporter.service
        dst: /usr/lib/systemd/system/inference_exporter.service
        file_info: {mode: 0644}
      - src: deploy/systemd/config.yml
        dst: /etc/inference_exporter/config.yml
        type: config|noreplace
        file_info: {mode: 0644}
    scripts:
      postinstall: deploy/packages/postinstall
      preremove: deploy/packages/preremove

checksum:
  name_template: sha256sums.txt
