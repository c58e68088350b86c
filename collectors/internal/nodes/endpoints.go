// Package nodes reads the MBeans of the brokers' and consumers' JVMs.
package nodes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Endpoints keeps a session to each node's metrics endpoint.
type Endpoints struct {
	options  mbeans.Options
	template string
	byNode   map[int32]string
	open     map[int32]*endpoint
}

type endpoint struct {
	url    string
	source mbeans.Source
}

// NewEndpoints checks the configured addresses without dialling them.
func NewEndpoints(configured []config.MetricsEndpoint, options mbeans.Options) (*Endpoints, error) {
	e := &Endpoints{options: options, byNode: map[int32]string{}, open: map[int32]*endpoint{}}
	for _, c := range configured {
		if _, err := mbeans.Open(fill(c.URL, "broker.example", 0), options); err != nil {
			return nil, fmt.Errorf("--broker.metrics: %w", err)
		}
		if c.Node == nil {
			e.template = c.URL
		} else {
			e.byNode[*c.Node] = c.URL
		}
	}
	return e, nil
}

func fill(template, host string, id int32) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return strings.NewReplacer("{host}", host, "{id}", strconv.Itoa(int(id))).Replace(template)
}

// Configured reports whether any endpoint was given.
func (e *Endpoints) Configured() bool { return e.template != "" || len(e.byNode) > 0 }

// Close ends every session, which frees its thread in the JVM.
func (e *Endpoints) Close() {
	poll.Each(slices.Collect(maps.Values(e.open)), func(_ int, open *endpoint) { _ = open.source.Close() })
}

// WithControllers adds the nodes that are known only from an ID=URL.
func (e *Endpoints) WithControllers(brokers []snapshot.Broker) []snapshot.Broker {
	for id := range e.byNode {
		at, found := slices.BinarySearchFunc(brokers, id, func(b snapshot.Broker, id int32) int { return int(b.ID) - int(id) })
		if !found {
			brokers = slices.Insert(brokers, at, snapshot.Broker{ID: id, ControllerOnly: true})
		}
	}
	return brokers
}

// Read sets MetricsUp and MBeans on each node that has an endpoint.
func (e *Endpoints) Read(ctx context.Context, report poll.Report, nodes []snapshot.Broker, versions map[int32]kafka.Versions) {
	ctx, cancel := poll.Share(ctx, 0.9)
	defer cancel()
	urls := make([]string, len(nodes))
	users := map[string]int{}
	for i := range nodes {
		urls[i] = e.urlOf(&nodes[i])
		users[urls[i]]++
	}
	open := e.keepOnly(report, nodes, urls)
	poll.Each(open, func(i int, open *endpoint) {
		if open == nil {
			return
		}
		node := &nodes[i]
		reading, err := open.source.ReadNode(ctx)
		if err == nil {
			err = checkOwner(node.ID, &reading, users[open.url] > 1)
		}
		node.MetricsUp = opt.Of(err == nil)
		if err != nil {
			gap := snapshot.Gap{What: subject(node.ID), Why: fmt.Sprintf("%s: %v", redact(open.url), err)}
			if node.Listed || node.Up || node.ControllerOnly {
				report.FailWith(slog.LevelWarn, gap)
			} else {
				report.Omit(gap) // it may have been retired
			}
			return
		}
		node.MBeans, reading.ReadAt = &reading, report.Now()
		for _, hidden := range reading.Hidden {
			if hidden.Load && !report.Config.Collectors[config.Load] || lacks(versions[node.ID], hidden) {
				continue
			}
			report.Omit(snapshot.Gap{What: fmt.Sprintf("%s on node %d", hidden.What, node.ID), Why: redact(open.url) + " filters it out", Fix: hidden.Fix})
		}
	})
}

// lacks reports whether a broker's release or mode has no such MBeans, so that no filter is to blame.
func lacks(versions kafka.Versions, set mbeans.Hidden) bool {
	return versions != nil && (!versions.Has(kmsg.Metadata, set.Since) || set.Raft && versions.Has(kmsg.UpdateMetadata, 0))
}

func subject(id int32) string { return fmt.Sprintf("MBeans of node %d", id) }

func (e *Endpoints) urlOf(node *snapshot.Broker) string {
	url, given := e.byNode[node.ID]
	if !given {
		url = e.template
	}
	host, _, err := net.SplitHostPort(node.Address)
	if err != nil {
		host = "{host}"
	}
	return fill(url, host, node.ID)
}

// keepOnly returns each node's endpoint, or nil, and closes those of nodes that have moved or gone.
func (e *Endpoints) keepOnly(report poll.Report, nodes []snapshot.Broker, urls []string) []*endpoint {
	former := e.open
	e.open = make(map[int32]*endpoint, len(nodes))
	open := make([]*endpoint, len(nodes))
	for i, url := range urls {
		id := nodes[i].ID
		switch kept := former[id]; {
		case nodes[i].Address == "" && !nodes[i].ControllerOnly:
			report.Skip(snapshot.Gap{What: subject(id), Why: "it was gone before its address could be learnt"})
			continue
		case url == "":
			gap := snapshot.Gap{What: subject(id), Why: "no endpoint is given for it", Fix: fmt.Sprintf("add --broker.metrics=%d=jmx://HOST:9999", id)}
			report.Note(slog.LevelInfo, gap)
			report.Skip(gap)
			continue
		case kept != nil && kept.url == url:
			open[i] = kept
			delete(former, id)
		default:
			source, err := mbeans.Open(url, e.options)
			if err != nil {
				nodes[i].MetricsUp = opt.Of(false)
				report.Fail(subject(id), err)
				continue
			}
			open[i] = &endpoint{url, source}
		}
		e.open[id] = open[i]
	}
	for _, unused := range former {
		go func() { _ = unused.source.Close() }()
	}
	return open
}

// checkOwner keeps one node's counters from being reported as another's.
func checkOwner(id int32, reading *mbeans.Node, shared bool) error {
	const fix = "use {host} or {id} in --broker.metrics, or give each node its own ID=URL"
	switch owner, known := reading.ID.Get(); {
	case known && owner != id:
		return fmt.Errorf("the endpoint belongs to node %d: %s", owner, fix)
	case !known && shared:
		return errors.New("several nodes share this endpoint: " + fix)
	}
	return nil
}

// redact hides the query of an HTTP address, which may hold a token. A JMX address's holds only our own options.
func redact(url string) string {
	if strings.HasPrefix(url, "jmx") {
		return url
	}
	return config.Redact(url)
}
