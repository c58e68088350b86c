package poll

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
)

// Settings holds the settings of one broker, topic or group.
type Settings map[string]string

// Number is unknown for a setting that is missing, or is no whole number.
func (s Settings) Number(name string) opt.Value[int64] {
	n, err := strconv.ParseInt(s[name], 10, 64)
	return opt.Value[int64]{V: n, Known: err == nil}
}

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
				settings[setting.Name] = *setting.Value
			}
		}
		byResource[resource.ResourceName] = settings
	}
	return byResource, err
}
