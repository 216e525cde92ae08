# Values that move a release from the demo model to the fake provider.
envFrom:
  - secretRef: {name: providers}
settings:
  providers:
    fake: {kind: openai, baseUrl: "http://provider:9000/v1", apiKey: "${FAKE_KEY}"}
  models:
    small: {maxOutputTokens: 1024, price: {input: 0.15, output: 0.60}}
