//go:build full

package e2e

import (
	"context"
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/lab"
)

func rareDepartures() departurePlays {
	static := map[string]string{"group.instance.id": "pod-0"}
	return departurePlays{
		"static classic stops": func(s *departureScene) {
			must(s.t, s.startJava(lab.Classic, static).Close(s.t.Context()))
			s.departs("session_timeout") // It sends no leave.
		},
		"static classic is replaced": func(s *departureScene) {
			s.startJava(lab.Classic, map[string]string{"group.instance.id": "pod-0", "session.timeout.ms": "300000"}).Kill()
			s.startJava(lab.Classic, static)
			s.tally["unknown"]++
			s.logged.waitDepartures(s.group, s.tally)
		},
		"never syncs":   (*departureScene).neverSync,
		"never revokes": (*departureScene).neverRevoke,
	}
}

// neverSync has a classic member join, but never ask for its assignment.
func (s *departureScene) neverSync() {
	coordinator := try(s.c.Coordinator(s.t.Context(), s.group))(s.t)
	joinClassicGroup(s.t, coordinator, &kmsg.JoinGroupRequest{
		Group: s.group, ProtocolType: "consumer", SessionTimeoutMillis: 60_000, RebalanceTimeoutMillis: 15_000,
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: new(kmsg.ConsumerMemberMetadata).AppendTo(nil)}},
	})
	s.waitMembers(1)
	s.departs("rebalance_timeout")
}

// neverRevoke has a KIP-848 member go on heartbeating, but keep a partition that it was told to give up.
func (s *departureScene) neverRevoke() {
	const rebalanceTimeout = 3 * time.Second
	coordinator := try(s.c.Coordinator(s.t.Context(), s.group))(s.t)
	hoarder := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	hoarder.Group, hoarder.MemberID, hoarder.SubscribedTopicNames = s.group, "hoarder", []string{s.topic}
	hoarder.RebalanceTimeoutMillis, hoarder.Topics = int32(rebalanceTimeout.Milliseconds()), []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	heartbeat := func(ctx context.Context) error {
		reply, err := hoarder.RequestWith(ctx, coordinator)
		if err == nil {
			err = kerr.ErrorForCode(reply.ErrorCode)
		}
		if err != nil {
			return err
		}
		hoarder.MemberEpoch = reply.MemberEpoch
		if reply.Assignment != nil && len(hoarder.Topics) == 0 {
			for _, given := range reply.Assignment.Topics {
				hoarder.Topics = append(hoarder.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: given.TopicID, Partitions: given.Partitions})
			}
		}
		return nil
	}
	eventually(s.t, "an assignment, seen by both exporters", func() error {
		labels := []string{"consumergroup", s.group}
		err := errors.Join(heartbeat(s.t.Context()),
			s.logged.scrape().is(1, "kafka_consumergroup_members", labels...), s.blind.scrape().is(1, "kafka_consumergroup_members", labels...))
		if len(hoarder.Topics) == 0 {
			return errors.Join(err, errors.New("it has none"))
		}
		return err
	})
	hoarder.SubscribedTopicNames = []string{}
	lab.Repeat(s.t.Context(), 4, heartbeat)
	s.departs("rebalance_timeout")
}

func TestRareDepartureReasons(t *testing.T) { rareDepartures().run(t, singleNode(t)) }

// Kafka 3.9 has the old coordinator, which words every line differently.
func TestDepartureReasonsOnOlderKafka(t *testing.T) {
	for version, names := range map[string][]string{
		lab.Kafka39: {"classic", "rebalance timeout", "static classic stops", "static classic is replaced", "never syncs"},
		lab.Kafka40: {"classic", "rebalance timeout", "consumer", "static consumer", "never syncs", "never revokes"},
	} {
		t.Run(version, func(t *testing.T) {
			plays, all := departurePlays{}, everyDeparture()
			maps.Copy(all, rareDepartures())
			for _, name := range names {
				plays[name] = all[name]
			}
			plays.run(t, ownCluster(t, lab.Options{Version: version}))
		})
	}
}
