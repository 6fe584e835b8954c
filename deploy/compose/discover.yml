# Add this file to compose.yml to watch the host's containers in place of the demo:
#
#   DOCKER_GID=$(stat -c %g /var/run/docker.sock) \
#     docker compose -f deploy/compose/compose.yml -f deploy/compose/discover.yml up --build
#
# An engine is reached if it is on the network inference-exporter_default, or if its port is open on all of the host's addresses.
services:
  exporter:
    command: [--discover]
    # The exporter only reads. But :ro does not make the API read-only: whoever can use this socket is root on the host.
    volumes: ["${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock:ro"]
    group_add: ["${DOCKER_GID:?set it to the number of the group that owns the socket}"]
