package lab

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// controllerRoute sends requests to the broker that takes admin requests: any in KRaft mode,
// and the controller in ZooKeeper mode.
type controllerRoute struct{ c *Cluster }

func (r controllerRoute) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if r.c.options.Shape != ZooKeeper {
		return r.c.Request(ctx, request)
	}
	controller, err := r.c.ActiveController(ctx)
	if err != nil {
		return nil, err
	}
	return controller.Request(ctx, request)
}

// ActiveController waits until there is a running controller, and returns it.
func (c *Cluster) ActiveController(ctx context.Context) (active *Node, err error) {
	err = waitFor(ctx, "an active controller", func(ctx context.Context) error {
		id, err := c.controllerID(ctx)
		if active = c.Node(id); err == nil && (active == nil || active.State() != Running) {
			return fmt.Errorf("node %d is named, but does not run", id)
		}
		return err
	})
	return active, err
}

func (c *Cluster) controllerID(ctx context.Context) (int32, error) {
	if c.options.Shape == ZooKeeper {
		view, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c)
		if err != nil {
			return unknownNode, err
		}
		return view.ControllerID, nil
	}
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)}}
	response, err := request.RequestWith(ctx, c)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return unknownNode, err
	}
	quorum := response.Topics[0].Partitions[0]
	return quorum.LeaderID, kerr.ErrorForCode(quorum.ErrorCode)
}
