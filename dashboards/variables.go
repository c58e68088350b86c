package dashboards

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/epochwatch/epochwatch/internal/metric"
)

// Labels that more than one dashboard names.
const (
	broker = "broker"
	group  = "consumergroup"
	topic  = "topic"
)

// clusterMatchers is in every selector.
const clusterMatchers = `job=~"$job", ` + metric.ClusterLabel + `=~"$cluster"`

// filter is a variable that narrows every metric that has its label.
type filter struct {
	name, title, label string
	// source is a metric that has every value of the label.
	source string
}

func (f filter) matcher() string { return fmt.Sprintf(`%s=~"$%s"`, f.label, f.name) }

func brokerFilter() filter { return filter{"broker", "Broker", broker, "kafka_broker_up"} }
func groupFilter() filter  { return filter{"group", "Group", group, "kafka_consumergroup_members"} }
func topicFilter() filter  { return filter{"topic", "Topic", topic, "kafka_topic_partitions"} }

func datasource() common.DataSourceRef {
	return common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
}

func variables(filters []filter) []cog.Builder[dashboard.VariableModel] {
	variables := []cog.Builder[dashboard.VariableModel]{
		dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus"),
		labelVariable("job", "Job", "epochwatch_last_poll_timestamp_seconds", "job").AllValue(".+"),
		// ".*" also matches a cluster that has no name, and so no label.
		labelVariable("cluster", "Cluster", `kafka_up{job=~"$job"}`, metric.ClusterLabel).AllValue(".*"),
	}
	for _, f := range filters {
		variables = append(variables, labelVariable(f.name, f.title, f.source+"{"+clusterMatchers+"}", f.label).AllValue(".*"))
	}
	return append(variables, topVariable("10", "25", "50", "100"))
}

func labelVariable(name, title, selector, label string) *dashboard.QueryVariableBuilder {
	query := fmt.Sprintf("label_values(%s, %s)", selector, label)
	return dashboard.NewQueryVariableBuilder(name).Label(title).Datasource(datasource()).
		Query(dashboard.StringOrMap{String: &query}).Definition(query).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).Current(option("All", "$__all"))
}

func topVariable(sizes ...string) *dashboard.CustomVariableBuilder {
	var options []dashboard.VariableOption
	for _, size := range sizes {
		options = append(options, option(size, size))
	}
	return dashboard.NewCustomVariableBuilder("top").Label("Top").
		Description("Panels of groups, topics and clients show this many for each cluster, the worst of the time range.").
		Values(dashboard.StringOrMap{String: new(strings.Join(sizes, ","))}).Options(options).Current(options[0])
}

func option(text, value string) dashboard.VariableOption {
	return dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{String: &text},
		Value: dashboard.StringOrArrayOfString{String: &value},
	}
}
