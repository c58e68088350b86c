package dashboards

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// plainLink stands in for the SDK's builder, which always tucks a link away in the controls menu.
type plainLink dashboard.DashboardLink

func (l plainLink) Build() (dashboard.DashboardLink, error) { return dashboard.DashboardLink(l), nil }

type links = []cog.Builder[dashboard.DashboardLink]

func link(title, uid, parameters string) links {
	url := "/d/" + uid + "?${__url_time_range}&${datasource:queryparam}&${job:queryparam}&" + parameters
	return links{plainLink{Title: title, Type: dashboard.DashboardLinkTypeLink, Url: &url, Tags: []string{}}}
}

// focus links a series to a dashboard that is narrowed to it.
func focus(uid string, f filter) links {
	return link("Show this "+f.name, uid, fmt.Sprintf("${cluster:queryparam}&var-%s=${__field.labels.%s:percentencode}", f.name, f.label))
}
