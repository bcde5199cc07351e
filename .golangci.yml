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
          files: ["**/engine/**", "**/engine/lang/**", "**/engine/model/**", "!$test"]
          deny:
            - {pkg: "github.com/aws", desc: the core performs no I/O}
            - {pkg: "modernc.org", desc: the core performs no I/O}
            - {pkg: "database/", desc: the core performs no I/O}
            - {pkg: "os$", desc: the core performs no I/O}
            - {pkg: "os/", desc: the core performs no I/O}
            - {pkg: "net$", desc: the core performs no I/O}
            - {pkg: "net/http", desc: the core performs no I/O}
            - {pkg: "crypto/rand", desc: the core takes randomness from the pass}
        rehearsals:
          files: ["**/engine/rehearsal/**", "**/internal/dryrun/preview/**", "**/internal/dryrun/tester/**", "!$test"]
          deny:
            - {pkg: "os$", desc: plans and tests touch nothing}
            - {pkg: "os/", desc: plans and tests touch nothing}
            - {pkg: "net$", desc: plans and tests touch nothing}
            - {pkg: "net/http", desc: plans and tests touch nothing}
            - {pkg: "github.com/aws", desc: plans and tests touch nothing}
            - {pkg: "github.com/stile-workflows/stile/internal/executor", desc: plans and tests touch nothing}
            - {pkg: "github.com/stile-workflows/stile/internal/home/laptop", desc: plans and tests touch nothing}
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
        path-except: ^(engine|engine/lang|engine/model)/

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
