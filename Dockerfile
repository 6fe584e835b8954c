ARG BUILD_IMAGE=golang:1.26
ARG BASE_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
ARG REVISION=unknown
RUN stamp=github.com/prometheus/common/version && \
    CGO_ENABLED=0 go build -trimpath -o /inference_exporter \
      -ldflags "-s -w -X $stamp.Version=$VERSION -X $stamp.Revision=$REVISION" .

FROM ${BASE_IMAGE}
ARG VERSION=dev
ARG REVISION=unknown
LABEL org.opencontainers.image.title="inference_exporter" \
      org.opencontainers.image.description="One Prometheus schema for LLM inference servers" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /inference_exporter /bin/inference_exporter
# A number, so that Kubernetes can check runAsNonRoot.
USER 65534:65534
EXPOSE 10152
ENTRYPOINT ["/bin/inference_exporter"]
