package lab

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// shareFromStart makes a share group begin at the oldest record, which is a setting of the group, not of its clients.
func (c *Cluster) shareFromStart(ctx context.Context, group string) error {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig,
		ResourceName: group,
		Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}},
	}}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Resources[0].ErrorCode)
}

// hasShareMember checks that a client is in a share group and has partitions.
func (c *Cluster) hasShareMember(ctx context.Context, group, clientID string) error {
	coordinator, err := c.Coordinator(ctx, group)
	if err != nil {
		return err
	}
	request := kmsg.NewPtrShareGroupDescribeRequest()
	request.GroupIDs = []string{group}
	response, err := request.RequestWith(ctx, coordinator)
	if err != nil {
		return err
	}
	for _, member := range response.Groups[0].Members {
		if member.ClientID == clientID && len(member.Assignment.TopicPartitions) > 0 {
			return nil
		}
	}
	return errors.Join(errors.New("it has no assignment yet"), kerr.ErrorForCode(response.Groups[0].ErrorCode))
}
