version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - revive
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        # The result of a write to a terminal, a page or a log changes nothing.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    generated: strict
    rules:
      # A deferred Close releases what was only read. Code that writes checks its own Close.
      - linters: [errcheck]
        source: ^\s*defer .*\.Close\(\)$
      # Tests of error messages misspell on purpose.
      - linters: [misspell]
        path: _test\.go
        source: misspell|typo
    paths:
      - node_modules

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
