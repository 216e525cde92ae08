version: "2"

run:
  tests: true
  timeout: 8m

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert]

  exclusions:
    presets: [std-error-handling] # errors of Close, Flush and printing

  settings:
    # misspell has no locale, so that it takes British and American spelling alike.
    revive:
      rules:
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments

    # Imports point one way: httpapi → agent → {session, memory, tool, meter} → {budget, model}.
    # Tests may wire together whatever they need.
    depguard:
      rules:
        echo:
          files: ["$all", "!**/internal/httpapi/**", "!**/internal/console/**", "!**/test/bench/**"]
          deny:
            - {pkg: github.com/labstack/echo, desc: only httpapi and console know the web framework}
        redis:
          files: ["$all", "!$test", "!**/internal/store/**", "!**/test/**"]
          deny:
            - {pkg: github.com/redis/go-redis, desc: only store speaks Redis}
        test-code:
          files: ["**/cmd/**", "**/internal/**", "**/pkg/**", "!$test", "!**/test/**"]
          deny:
            - {pkg: github.com/bursar/bursar/test/, desc: test code stays out of the product}
        public:
          files: ["**/pkg/api/**", "**/pkg/client/**", "!$test"]
          list-mode: lax
          allow: [github.com/bursar/bursar/internal/sse] # it has no dependencies, and none of its types show
          deny:
            - {pkg: github.com/bursar/bursar/internal/, desc: public packages stand alone}
        below-app:
          files: ["**/internal/**", "!$test", "!**/internal/app/**", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/bursar/bursar/internal/app, desc: only commands start the server}
            - {pkg: github.com/bursar/bursar/internal/cli, desc: only main runs commands}
        below-httpapi:
          files: ["**/internal/**", "!$test", "!**/internal/{app,cli,console,httpapi}/**"]
          deny:
            - {pkg: github.com/bursar/bursar/internal/httpapi, desc: imports point away from HTTP}
        domain:
          files: ["**/internal/{agent,session,memory,tool,meter,budget,model}/**", "!$test"]
          deny:
            - {pkg: github.com/bursar/bursar/internal/store, desc: store implements this package's interfaces}
        below-agent:
          files: ["**/internal/{session,memory,tool,meter,budget,model}/**", "!$test"]
          deny:
            - {pkg: github.com/bursar/bursar/internal/agent, desc: agent imports this package}
        leaves:
          files: ["**/internal/{budget,model}/**", "!$test"]
          deny:
            - {pkg: github.com/bursar/bursar/internal/session, desc: budget and model are the lowest layer}
            - {pkg: github.com/bursar/bursar/internal/memory, desc: budget and model are the lowest layer}
            - {pkg: github.com/bursar/bursar/internal/tool, desc: budget and model are the lowest layer}
            - {pkg: github.com/bursar/bursar/internal/meter, desc: budget and model are the lowest layer}
