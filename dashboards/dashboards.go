// Package dashboards builds epochwatch's Grafana dashboards.
//
// Each one is ordered as a responder asks: is anything wrong, where, since when, and why.
package dashboards

import (
	"fmt"

	"github.com/epochwatch/epochwatch/internal/config"
)

// The uids are in links and bookmarks, and name the files.
const (
	overviewUID = "epochwatch-overview"
	sessionsUID = "epochwatch-fetch-sessions"
	groupsUID   = "epochwatch-consumer-groups"
	epochsUID   = "epochwatch-epochs"
	brokersUID  = "epochwatch-brokers"
)

// subjects is in the order in which panels share a row.
func subjects() []func(scope, boards) {
	return []func(scope, boards){health, controller, replicas, disks, load, canary, sessions, lag, transactions, groups, epochs}
}

// The rows that every dashboard begins with.
const (
	wrong = "Is anything wrong?"
	where = "Where?"
	since = "Since when?"
	why   = "Why?"
)

type boards struct{ overview, sessions, groups, epochs, brokers *board }

func newBoards() boards {
	all := []filter{brokerFilter(), groupFilter(), topicFilter()}
	return boards{
		overview: &board{
			uid: overviewUID, title: "Overview", filters: all,
			help: "Start here: is anything wrong with Kafka, and which dashboard explains it. Grey means unknown, never healthy.",
		},
		sessions: &board{
			uid: sessionsUID, title: "Fetch sessions", filters: []filter{brokerFilter()},
			help: "FETCH_SESSION_ID_NOT_FOUND and INVALID_FETCH_SESSION_EPOCH: on which broker, since when, and whether the session cache is the cause.",
		},
		groups: &board{
			uid: groupsUID, title: "Consumer groups", filters: all,
			help: "Stalls, lag, rebalances and session timeouts: which group, since when, and what its coordinator saw.",
		},
		epochs: &board{
			uid: epochsUID, title: "Epochs", filters: all,
			help: "Leader and controller epochs: stale brokers, fenced requests, truncated logs, recreated topics and elections.",
		},
		brokers: &board{
			uid: brokersUID, title: "Brokers", filters: []filter{brokerFilter(), topicFilter()},
			help: "Refused writes, replicas, disks, load and the canary: which broker, since when, and which topic fills it.",
		},
	}
}

// Files returns the JSON of every dashboard by file name, ready to import into Grafana. Tiles follow the rules that the settings give.
func Files(cfg config.Alerting) (map[string][]byte, error) {
	b := newBoards()
	s, err := newScope(cfg, b.overview.filters)
	if err != nil {
		return nil, err
	}
	for _, addPanels := range subjects() {
		addPanels(s, b)
	}
	files := map[string][]byte{}
	for _, b := range []*board{b.overview, b.sessions, b.groups, b.epochs, b.brokers} {
		if files[b.uid+".json"], err = b.render(); err != nil {
			return nil, fmt.Errorf("building dashboard %s: %w", b.uid, err)
		}
	}
	return files, nil
}
