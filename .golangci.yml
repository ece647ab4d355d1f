version: "2"

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - dupl
    - durationcheck
    - errchkjson
    - errname
    - errorlint
    - exhaustive
    - forcetypeassert
    - gocognit
    - gocritic
    - godox
    - gosec
    - intrange
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - predeclared
    - revive
    - rowserrcheck
    - sloglint
    - sqlclosecheck
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  settings:
    errcheck:
      exclude-functions:
        - crypto/rand.Read # documented never to fail
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G115 # narrowed integers are counts and codes that the models have bounded
        - G104 # errcheck reports unchecked errors
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    warn-unused: false
    presets:
      - std-error-handling # nothing can be done about a failed Close, or a failed print to the terminal
    rules:
      # These run programs and read files whose names come from the operator or the test, never from a request.
      - path: ^(stack|bench|tests)/|^app/dev|_test\.go$
        linters: [gosec]
        text: G(204|304|702|703)
      # Tests and benchmarks hold made-up secrets, make filler from cheap random numbers, and call their own servers.
      - path: ^(bench|tests)/|_test\.go$
        linters: [gosec]
        text: G(101|404|704)

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [doorstep]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
