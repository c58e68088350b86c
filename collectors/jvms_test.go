package collectors

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func TestErrorCountersStandAtZeroOnlyWhereTheyCanCount(t *testing.T) {
	const notFound = "kafka_fetch_session_errors_total{1,FETCH_SESSION_ID_NOT_FOUND}"
	const unknown = "kafka_broker_group_errors_total{1,Heartbeat,UNKNOWN_MEMBER_ID}"
	for name, test := range map[string]struct {
		metadataVersion int16
		node            *mbeans.Node
		off             config.Collector
		want            series
		absent          []string
	}{
		"2.8":               {11, &mbeans.Node{AllErrors: true}, "", series{notFound: 0, unknown: 0}, []string{"ConsumerGroupHeartbeat", "LeaderAndIsr"}},
		"2.7":               {9, &mbeans.Node{AllErrors: true}, "", series{unknown: 0}, []string{notFound}},
		"meters are hidden": {11, &mbeans.Node{}, "", nil, []string{"errors_total"}},
		"MBeans are unread": {11, nil, "", nil, []string{"errors_total"}},
		"switched off":      {11, &mbeans.Node{AllErrors: true}, config.Heartbeats, series{notFound: 0}, []string{"kafka_broker_group_"}},
	} {
		t.Run(name, func(t *testing.T) {
			round := &poll.Round{Config: config.DefaultCluster()}
			round.Config.Collectors[test.off] = false
			c := &snapshot.Cluster{Brokers: []snapshot.Broker{{ID: 1, MBeans: test.node}}}
			noteMeters(c, map[int32]kafka.Versions{1: {kmsg.Metadata: test.metadataVersion, kmsg.Fetch: 12, kmsg.Heartbeat: 4}})
			compare(subjects(), round, c)
			scrape(t, c).expect(t, test.want, test.absent...)
		})
	}
}
