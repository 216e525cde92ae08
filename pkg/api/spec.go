package api

import _ "embed" // for the spec

// Spec is the OpenAPI description of the API, in YAML. A server gives it at /openapi.yaml.
//
//go:embed openapi.yaml
var Spec string
