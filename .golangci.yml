version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: unreachable-code
        - name: unused-parameter
        - name: var-naming
    # Imports run downwards: cli, a family's edges, its machinery, its pure centre, the core.
    depguard:
      rules:
        core:
          files: ["**/internal/**", "!**/internal/{cli,story,behavior,notebook}/**", "!**/internal/testkit/pagetest/**"]
          deny:
            - {pkg: github.com/ethogram/ethogram/internal/story, desc: the core imports no family}
            - {pkg: github.com/ethogram/ethogram/internal/behavior, desc: the core imports no family}
            - {pkg: github.com/ethogram/ethogram/internal/notebook, desc: the core imports no family}
        story:
          files: ["**/internal/story/**"]
          deny:
            - {pkg: github.com/ethogram/ethogram/internal/behavior, desc: families meet only in cli}
            - {pkg: github.com/ethogram/ethogram/internal/notebook, desc: families meet only in cli}
        behavior:
          files: ["**/internal/behavior/**"]
          deny:
            - {pkg: github.com/ethogram/ethogram/internal/story, desc: families meet only in cli}
            - {pkg: github.com/ethogram/ethogram/internal/notebook, desc: families meet only in cli}
        notebook:
          files: ["**/internal/notebook/**"]
          deny:
            - {pkg: github.com/ethogram/ethogram/internal/story, desc: families meet only in cli}
            - {pkg: github.com/ethogram/ethogram/internal/behavior, desc: families meet only in cli}
        below-cli:
          files: ["**/internal/**", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/ethogram/ethogram/internal/cli, desc: only main imports cli}
            - {pkg: github.com/spf13/cobra, desc: commands live in cli}
        machinery:
          files: ["**/internal/{story,behavior,notebook}/**", "!**/internal/*/{server,web}/**", "!$test"]
          deny:
            - {pkg: github.com/ethogram/ethogram/internal/story/server, desc: only cli imports an edge}
            - {pkg: github.com/ethogram/ethogram/internal/story/web, desc: only cli imports an edge}
            - {pkg: github.com/ethogram/ethogram/internal/behavior/server, desc: only cli imports an edge}
            - {pkg: github.com/ethogram/ethogram/internal/behavior/web, desc: only cli imports an edge}
            - {pkg: github.com/ethogram/ethogram/internal/notebook/server, desc: only cli imports an edge}
            - {pkg: github.com/ethogram/ethogram/internal/notebook/web, desc: only cli imports an edge}
        centre:
          files: ["**/internal/{story,behavior,notebook}/*.go", "**/internal/behavior/keyboard/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/ethogram/ethogram/internal/behavior/keyboard]
          deny:
            - {pkg: github.com/ethogram/ethogram/internal/story/, desc: a centre imports none of its machinery}
            - {pkg: github.com/ethogram/ethogram/internal/behavior/, desc: a centre imports none of its machinery}
            - {pkg: github.com/ethogram/ethogram/internal/notebook/, desc: a centre imports none of its machinery}
            - {pkg: os, desc: a centre does no I/O}
            - {pkg: net/http, desc: a centre does no I/O}
            - {pkg: database/sql, desc: a centre does no I/O}
        product:
          files: ["!$test", "!**/internal/testkit/**"]
          deny:
            - {pkg: github.com/ethogram/ethogram/internal/testkit, desc: testkit is for tests}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/ethogram/ethogram]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
