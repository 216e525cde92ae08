# Settings of the Compose stack; docs/settings.md lists them all.
# The model and the hard daily cap come from docker-compose.yml.
metricsListen: 0.0.0.0:9090 # not published; other containers reach it
drainTimeout: 60s
redis:
  url: redis://redis:6379/0
auth:
  disabled: true # remove this and add keys before publishing the port beyond loopback
http:
  # Any other Host is refused, so that a web page cannot reach the stack by DNS rebinding.
  allowedHosts: [localhost, balancer, bursar]
