// Package controller finds the active controller and its epoch, in KRaft and in ZooKeeper mode.
package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/collectors/internal/topology"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// tracker follows the controller from poll to poll.
type tracker struct {
	zooKeeperServers []string
	zooKeeper        *zooKeeper // nil without --zookeeper.server
	// informant is the broker that last reached the quorum.
	informant int32
	quorum    poll.Offer
	id, epoch opt.Value[int32]
	changes   int64
	missing   bool
}

// Subject returns a collector that has seen nothing yet.
func Subject() poll.Subject {
	t, unclean := &tracker{informant: snapshot.None}, &uncleanElections{}
	return poll.Subject{
		Metrics: metrics(), Ask: t.ask, Compare: unclean.compare, Close: t.close,
		Save: func(s *saved.Cluster) {
			s.Latest.Controller = saved.Controller{
				ID: t.id, Epoch: t.epoch, Changes: t.changes, Missing: t.missing,
				Unclean: unclean.total, UncleanByNode: unclean.last, Sorter: unclean.Sorter,
			}
		},
		Restore: func(s *saved.Cluster, _ time.Time) {
			c := s.Latest.Controller
			t.id, t.epoch, t.changes, t.missing, unclean.total, unclean.last = c.ID, c.Epoch, c.Changes, c.Missing, c.Unclean, c.UncleanByNode
			unclean.Sorter = c.Sorter
		},
		Check: func(cfg config.Cluster) error {
			_, err := newZooKeeper(cfg.ZooKeeper)
			return err
		},
	}
}

func (t *tracker) close() {
	if t.zooKeeper != nil {
		t.zooKeeper.close()
	}
	t.zooKeeper = nil
}

func (t *tracker) ask(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
	// The servers are used only if the cluster turns out to be in that mode.
	if servers := round.Config.ZooKeeper; !slices.Equal(servers, t.zooKeeperServers) {
		t.close()
		if t.zooKeeperServers = servers; len(servers) > 0 {
			t.zooKeeper, _ = newZooKeeper(servers) // Check has passed
		}
	}
	if !round.Config.Collectors[config.Controller] {
		return
	}
	var named []int32
	for i := range c.Brokers {
		if id, known := c.Brokers[i].ControllerID.Get(); known {
			named = append(named, id)
		}
	}
	round.Run(string(config.Controller), func(report poll.Report) { c.Controller = t.read(ctx, report, named) })
}

// read returns the controller's state. named holds the controller that each broker names in ZooKeeper mode.
func (t *tracker) read(ctx context.Context, report poll.Report, named []int32) snapshot.Controller {
	if len(report.Brokers) == 0 {
		report.Miss("the controller", "no broker answers")
		return snapshot.Controller{}
	}
	var c snapshot.Controller
	mode := topology.ModeOf(report.Brokers[0].Versions)
	switch mode {
	case snapshot.KRaft:
		c = t.readQuorum(ctx, report)
	case snapshot.ZooKeeper:
		c = t.readZooKeeperMode(ctx, report, named)
	default:
		report.Decline("the controller", errors.New("the brokers do not offer DescribeQuorum, as is usual on a managed service"), "")
	}
	c.Mode = mode
	t.follow(report.Round, &c)
	return c
}

func (t *tracker) follow(round *poll.Round, c *snapshot.Controller) {
	elected, known := c.Elected.Get()
	if !known {
		return
	}
	switch {
	case elected:
		t.missing = false
		t.noteChange(round, c)
	case !t.missing:
		t.missing = true
		round.Event(snapshot.Event{Kind: snapshot.ControllerLost, Evidence: "No reachable broker finds a controller."})
	}
	c.Changes = opt.Of(t.changes)
}

func (t *tracker) noteChange(round *poll.Round, c *snapshot.Controller) {
	evidence := ""
	if t.epoch.Known && c.Epoch.Known {
		if c.Epoch.V > t.epoch.V {
			evidence = fmt.Sprintf("The controller epoch rose from %d to %d; node %d is the controller.", t.epoch.V, c.Epoch.V, c.ID.V)
		}
	} else if t.id.Known && c.ID != t.id {
		evidence = fmt.Sprintf("The controller moved from node %d to node %d.", t.id.V, c.ID.V)
	}
	t.id, t.epoch = c.ID, c.Epoch
	if evidence != "" {
		t.changes++
		event := snapshot.Event{Kind: snapshot.ControllerChange, Broker: snapshot.None, Evidence: evidence}
		if c.ID.Known {
			event.Broker = c.ID.V
		}
		round.Event(event)
	}
}
