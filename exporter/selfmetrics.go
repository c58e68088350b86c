package exporter

import (
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	stock "github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/version"

	"github.com/epochwatch/epochwatch/internal/metric"
)

// selfDescs describes the metrics of the process that no snapshot holds.
type selfDescs struct{ buildInfo, legacyBuildInfo, reloadOK, reloadTime metric.Desc }

func describeSelf() selfDescs {
	build := []string{"version", "revision", "branch", "goversion"}
	return selfDescs{
		buildInfo: metric.Desc{Name: "epochwatch_build_info", Kind: metric.Gauge, Labels: build, Help: "Always 1."},
		legacyBuildInfo: metric.Desc{
			Name: "kafka_exporter_build_info", Kind: metric.Gauge, Labels: build,
			Help: "The same as epochwatch_build_info, for dashboards that find their targets by this name.",
		},
		reloadOK: metric.Desc{
			Name: "epochwatch_config_last_reload_successful", Kind: metric.Gauge, Help: "1 if the last attempt to load the settings succeeded.",
		},
		reloadTime: metric.Desc{
			Name: "epochwatch_config_last_reload_success_timestamp_seconds", Kind: metric.Gauge, Help: "Unix time at which the settings in force were loaded.",
		},
	}
}

type selfMetrics struct {
	registry             *prometheus.Registry
	reloadOK, reloadTime prometheus.Gauge
}

func newSelfMetrics(d *daemon) *selfMetrics {
	registry := prometheus.NewRegistry()
	gauge := func(desc metric.Desc, labelValues ...string) prometheus.Gauge {
		vec := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: desc.Name, Help: desc.Help}, desc.Labels)
		registry.MustRegister(vec)
		return vec.WithLabelValues(labelValues...)
	}
	descs := describeSelf()
	for _, desc := range []metric.Desc{descs.buildInfo, descs.legacyBuildInfo} {
		gauge(desc, version.Version, version.GetRevision(), version.Branch, runtime.Version()).Set(1)
	}
	registry.MustRegister(stock.NewGoCollector(), stock.NewProcessCollector(stock.ProcessCollectorOpts{}), d.sender, evaluators{d})
	return &selfMetrics{registry: registry, reloadOK: gauge(descs.reloadOK), reloadTime: gauge(descs.reloadTime)}
}

func (m *selfMetrics) noteReload(ok bool) {
	m.reloadOK.Set(metric.Bool(ok))
	if ok {
		m.reloadTime.SetToCurrentTime()
	}
}

// evaluators collects from the rule evaluator of each cluster that is configured now.
type evaluators struct{ daemon *daemon }

func (evaluators) Describe(chan<- *prometheus.Desc) {}

func (e evaluators) Collect(out chan<- prometheus.Metric) {
	for _, c := range *e.daemon.watches.Load() {
		c.evaluator.Collect(out)
	}
}
