# Use this file together with compose.yml to monitor the engines in this host's containers instead of the demo:
#
#   DOCKER_GID=$(stat -c %g /var/run/docker.sock) \
#     docker compose -f deploy/compose/compose.yml -f deploy/compose/discover.yml up --build
#
# The exporter can reach an engine that is on the network inference-exporter_default,
# or whose port is open on all of the host's addresses.
services:
  exporter:
    command: [--discover]
    # Discovery only reads from Docker. But :ro does not make the API read-only: anyone who can use this socket is root on the host.
    volumes: ["${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock:ro"]
    group_add: ["${DOCKER_GID:?set it to the number of the group that owns the socket}"]
