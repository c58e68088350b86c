package lab

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// SetTopicSetting changes one setting of a topic. Brokers apply it a moment later.
func (c *Cluster) SetTopicSetting(ctx context.Context, topic, name, value string) error {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Value: &value}},
	}}
	response, err := request.RequestWith(ctx, controllerRoute{c})
	if err == nil {
		err = kerr.ErrorForCode(response.Resources[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("set %s on %s: %w", name, topic, err)
	}
	return nil
}
