// Package deploy tests the image, the Compose stack and the Helm chart. docs/deploy.md says what each test needs.
package deploy
