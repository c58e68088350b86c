package lab

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Member is the only member of a classic group, driven request by request. It sends no
// heartbeat by itself, so it expires when left alone. It is not safe for concurrent use.
type Member struct {
	ID         string
	Generation int32

	cluster        *Cluster
	group, topic   string
	sessionTimeout time.Duration
}

// JoinGroup joins an empty classic group and takes all partitions of the topic.
func (c *Cluster) JoinGroup(ctx context.Context, group, topic string, sessionTimeout time.Duration) (*Member, error) {
	m := &Member{cluster: c, group: group, topic: topic, sessionTimeout: sessionTimeout}
	// The first try only learns a member id, and the coordinator may still be loading.
	if err := waitFor(ctx, "a place in group "+group, m.Rebalance); err != nil {
		return nil, err
	}
	return m, nil
}

// Rebalance rejoins, which for a group's leader completes exactly one more generation.
func (m *Member) Rebalance(ctx context.Context) error {
	coordinator, err := m.cluster.Coordinator(ctx, m.group)
	if err != nil {
		return err
	}
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{m.topic}}
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.MemberID, join.ProtocolType = m.group, m.ID, "consumer"
	join.SessionTimeoutMillis = int32(m.sessionTimeout.Milliseconds())
	join.RebalanceTimeoutMillis = join.SessionTimeoutMillis
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}}
	joined, err := join.RequestWith(ctx, coordinator)
	if err != nil {
		return err
	}
	switch joined.ErrorCode {
	case 0:
		m.Generation = joined.Generation
		return m.sync(ctx, coordinator, joined)
	case kerr.MemberIDRequired.Code:
		m.ID = joined.MemberID
	case kerr.UnknownMemberID.Code:
		m.ID = ""
	}
	return kerr.ErrorForCode(joined.ErrorCode)
}

func (m *Member) sync(ctx context.Context, coordinator *Node, joined *kmsg.JoinGroupResponse) error {
	partitions, err := coordinator.Partitions(ctx, m.topic)
	if err != nil {
		return err
	}
	owned := kmsg.ConsumerMemberAssignmentTopic{Topic: m.topic}
	for _, p := range partitions {
		owned.Partitions = append(owned.Partitions, p.Index)
	}
	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{owned}}
	request := kmsg.NewPtrSyncGroupRequest()
	request.Group, request.MemberID, request.Generation = m.group, m.ID, m.Generation
	request.ProtocolType, request.Protocol = joined.ProtocolType, joined.Protocol
	request.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: m.ID, MemberAssignment: assignment.AppendTo(nil)}}
	response, err := request.RequestWith(ctx, coordinator)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// Heartbeat sends one heartbeat. The broker's refusal comes back as a *kerr.Error.
func (m *Member) Heartbeat(ctx context.Context) error {
	coordinator, err := m.cluster.Coordinator(ctx, m.group)
	if err != nil {
		return err
	}
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.MemberID, request.Generation = m.group, m.ID, m.Generation
	response, err := request.RequestWith(ctx, coordinator)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// Leave leaves the group cleanly.
func (m *Member) Leave(ctx context.Context) error {
	coordinator, err := m.cluster.Coordinator(ctx, m.group)
	if err != nil {
		return err
	}
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group, request.Members = m.group, []kmsg.LeaveGroupRequestMember{{MemberID: m.ID}}
	response, err := request.RequestWith(ctx, coordinator)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// UnknownMemberHeartbeats makes a group's coordinator answer a heartbeat with UNKNOWN_MEMBER_ID
// exactly count times, as it does when expelled members come back.
func (c *Cluster) UnknownMemberHeartbeats(ctx context.Context, group string, count int) error {
	ghost := Member{ID: "expelled", Generation: 1, cluster: c, group: group}
	for range count {
		err := waitFor(ctx, "UNKNOWN_MEMBER_ID from the coordinator of "+group, func(ctx context.Context) error {
			if err := ghost.Heartbeat(ctx); !errors.Is(err, kerr.UnknownMemberID) {
				return errors.Join(errors.New("it answered otherwise"), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Coordinator returns the broker that coordinates a group. The first call creates the offsets topic.
func (c *Cluster) Coordinator(ctx context.Context, group string) (coordinator *Node, err error) {
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorKeys = []string{group}
	err = waitFor(ctx, fmt.Sprintf("the coordinator of group %q", group), func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, c)
		if err != nil {
			return err
		}
		coordinator = c.Node(response.Coordinators[0].NodeID)
		return kerr.ErrorForCode(response.Coordinators[0].ErrorCode)
	})
	return coordinator, err
}
