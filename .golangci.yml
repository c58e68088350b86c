version: "2"
run:
  build-tags: [full]
  timeout: 15m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        product:
          files: ["!$test", "!**/internal/lab/**", "!**/cmd/lab/**", "!**/internal/bench/**", "!**/cmd/bench/**", "!**/internal/kafkatest/**"]
          deny:
            - {pkg: github.com/twmb/franz-go/pkg/kgo, desc: the product speaks Kafka through internal/kafka}
            - {pkg: github.com/twmb/franz-go/pkg/kadm, desc: the product speaks Kafka through internal/kafka}
            - {pkg: github.com/twmb/franz-go/pkg/kfake, desc: fakes are for tests}
            - {pkg: github.com/epochwatch/epochwatch/lab, desc: the lab is never linked into epochwatch}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/epochwatch/epochwatch]
