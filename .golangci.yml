version: "2"

run:
  build-tags: [aws]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        pure-core:
          files: ["**/engine/**", "!$test"]
          deny:
            - {pkg: "github.com/aws", desc: the core performs no I/O}
            - {pkg: "modernc.org", desc: the core performs no I/O}
            - {pkg: "database/", desc: the core performs no I/O}
            - {pkg: "os$", desc: the core performs no I/O}
            - {pkg: "os/", desc: the core performs no I/O}
            - {pkg: "net$", desc: the core performs no I/O}
            - {pkg: "net/http", desc: the core performs no I/O}
            - {pkg: "crypto/rand", desc: the core takes randomness from the pass}
        # Imports point down the layers of docs/architecture.md. Each rule names the layers below one, and denies them that one.
        engine:
          files: ["**/engine/**"]
          deny: [{pkg: "github.com/stile-workflows/stile/internal", desc: the engine stands alone}]
        below-cli:
          files: ["**/internal/{home,web,api,dryrun,service,driver,executor,storage}/**", "!$test"]
          deny: [{pkg: "github.com/stile-workflows/stile/internal/cli", desc: imports point down}]
        below-home:
          files: ["**/internal/{web,api,dryrun,service,driver,executor,storage}/**", "!$test"]
          deny: [{pkg: "github.com/stile-workflows/stile/internal/home", desc: imports point down}]
        below-web:
          files: ["**/internal/{api,dryrun,service,driver,executor,storage}/**", "!$test"]
          deny: [{pkg: "github.com/stile-workflows/stile/internal/web", desc: imports point down}]
        below-api:
          files: ["**/internal/{dryrun,service,driver,executor,storage}/**", "!$test"]
          deny: [{pkg: "github.com/stile-workflows/stile/internal/api", desc: imports point down}]
        below-dryrun:
          files: ["**/internal/{service,driver,executor,storage}/**", "!$test"]
          deny: [{pkg: "github.com/stile-workflows/stile/internal/dryrun", desc: imports point down}]
        below-service:
          files: ["**/internal/{driver,executor,storage}/**", "!$test"]
          deny: [{pkg: "github.com/stile-workflows/stile/internal/service", desc: imports point down}]
        below-driver:
          files: ["**/internal/{executor,storage}/**", "!$test"]
          deny: [{pkg: "github.com/stile-workflows/stile/internal/driver", desc: imports point down}]
        below-executor:
          files: ["**/internal/storage/**", "!$test"]
          deny: [{pkg: "github.com/stile-workflows/stile/internal/executor", desc: imports point down}]
        testkit:
          files: ["$all", "!$test", "!**/internal/testkit/**", "!**/bench/**"]
          deny:
            - {pkg: "github.com/stile-workflows/stile/internal/testkit", desc: it is for tests and benchmarks}
            - {pkg: "github.com/stile-workflows/stile/engine/enginetest", desc: it is for tests and benchmarks}
        dry-runs:
          files: ["**/internal/dryrun/**", "!$test"]
          deny:
            - {pkg: "os$", desc: plans and tests touch nothing}
            - {pkg: "os/", desc: plans and tests touch nothing}
            - {pkg: "net$", desc: plans and tests touch nothing}
            - {pkg: "net/http", desc: plans and tests touch nothing}
            - {pkg: "github.com/aws", desc: plans and tests touch nothing}
            - {pkg: "github.com/stile-workflows/stile/internal/executor", desc: plans and tests touch nothing}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|NewTimer)$', msg: the core takes the time from the pass}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^engine/

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
