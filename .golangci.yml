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
      # The rows of docs/architecture.md. Go itself refuses cycles, and the lab is not a dependency of the product's module.
      rules:
        clients:
          files: ["!$test", "!${config-path}/lab/**"]
          deny:
            - {pkg: github.com/twmb/franz-go/pkg/kgo, desc: the product speaks Kafka through internal/kafka}
            - {pkg: github.com/twmb/franz-go/pkg/kadm, desc: the product speaks Kafka through internal/kafka}
            - {pkg: github.com/twmb/franz-go/pkg/kfake, desc: fakes are for tests}
        heavy:
          files: ["!${config-path}/lab/**"]
          deny:
            - {pkg: github.com/prometheus/prometheus/rules, desc: a test that needs it belongs in lab/}
            - {pkg: github.com/prometheus/prometheus/tsdb$, desc: a test that needs it belongs in lab/}
            - {pkg: github.com/prometheus/prometheus/promql/promqltest, desc: a test that needs it belongs in lab/}
            - {pkg: github.com/prometheus/prometheus/model/rulefmt, desc: a test that needs it belongs in lab/}
            - {pkg: github.com/prometheus/prometheus/util/teststorage, desc: a test that needs it belongs in lab/}
        below-the-daemon:
          files: ["!$test", "!${config-path}/lab/**", "!${config-path}/cmd/**", "!${config-path}/exporter/**"]
          deny:
            - {pkg: github.com/epochwatch/epochwatch/exporter, desc: only cmd and exporter wire things up}
            - {pkg: github.com/epochwatch/epochwatch/dashboards, desc: only cmd and exporter wire things up}
            - {pkg: github.com/epochwatch/epochwatch/internal/statuspage, desc: only cmd and exporter wire things up}
            - {pkg: github.com/epochwatch/epochwatch/internal/explain, desc: only cmd and exporter wire things up}
            - {pkg: github.com/epochwatch/epochwatch/internal/exposition, desc: only cmd and exporter wire things up}
        judges-and-readers:
          files: ["!$test", "${config-path}/alerts/**", "${config-path}/dashboards/**", "${config-path}/internal/{status,statuspage,diagnose,explain}/**"]
          deny:
            - {pkg: github.com/epochwatch/epochwatch/internal/kafka, desc: only collectors ask Kafka}
            - {pkg: github.com/epochwatch/epochwatch/internal/jmx, desc: only collectors ask Kafka}
            - {pkg: github.com/epochwatch/epochwatch/internal/offsetstopic, desc: only collectors ask Kafka}
            - {pkg: github.com/epochwatch/epochwatch/collectors/, desc: only collectors ask Kafka}
        collectors:
          files: ["!$test", "${config-path}/collectors/**"]
          deny:
            - {pkg: github.com/epochwatch/epochwatch/alerts, desc: a collector reads and does not judge}
            - {pkg: github.com/epochwatch/epochwatch/internal/api, desc: a collector reads and does not judge}
            - {pkg: github.com/epochwatch/epochwatch/internal/series, desc: a collector reads and does not judge}
            - {pkg: github.com/epochwatch/epochwatch/internal/diagnose, desc: a collector reads and does not judge}
        foundations:
          files: ["!$test", "${config-path}/internal/**", "!${config-path}/internal/{status,statuspage,diagnose,explain,series/seriestest}/**"]
          deny:
            - {pkg: github.com/epochwatch/epochwatch/alerts, desc: it stands above this package}
            - {pkg: github.com/epochwatch/epochwatch/collectors, desc: it stands above this package}
            - {pkg: github.com/epochwatch/epochwatch/internal/diagnose, desc: it stands above this package}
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
