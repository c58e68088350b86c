package poll

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
)

// Settings holds the numeric settings of one broker or group.
type Settings map[string]opt.Value[int64]

// DescribeConfigs returns settings by resource name. With an error it still returns those that were read.
func (b *Broker) DescribeConfigs(ctx context.Context, resources []kmsg.DescribeConfigsRequestResource) (map[string]Settings, error) {
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = resources
	reply, err := kafka.Do[*kmsg.DescribeConfigsResponse](ctx, b.Conn, req)
	if err != nil {
		return nil, err
	}
	byResource := make(map[string]Settings, len(reply.Resources))
	for _, resource := range reply.Resources {
		if resource.ErrorCode != 0 {
			err = kafka.Error(resource.ErrorCode)
			continue
		}
		settings := Settings{}
		for _, setting := range resource.Configs {
			if setting.Value != nil {
				n, parseErr := strconv.ParseInt(*setting.Value, 10, 64)
				settings[setting.Name] = opt.Value[int64]{V: n, Known: parseErr == nil}
			}
		}
		byResource[resource.ResourceName] = settings
	}
	return byResource, err
}
