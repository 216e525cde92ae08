# Keeps a test apart from a developer's own image and keys, and adds the fake provider.
services:
  bursar:
    image: bursar:test
    env_file: !reset []
    volumes:
      - ${SETTINGS:-./deploy/compose/bursar.yaml}:/etc/bursar/bursar.yaml:ro
  provider:
    image: bursar-fake-provider:test
    pull_policy: never
    ports: ["127.0.0.1::9000"]
