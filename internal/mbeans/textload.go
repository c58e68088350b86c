package mbeans

import (
	"bytes"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// Squashed parts of names.
const (
	topicsPrefix    = "kafkaserverbrokertopicmetrics"
	handlersPrefix  = "kafkaserverkafkarequesthandlerpool"
	partitionPrefix = "kafkaclusterpartition"
	underMinISRName = "underminisr"
	p99Attribute    = "99thpercentile"
)

// passesOver spares us the families that have a sample for each topic or partition, but for the few that matter.
func (p *nodePage) passesOver(family string, rest []byte) bool {
	if strings.HasPrefix(family, topicsPrefix) {
		return bytes.Contains(rest, []byte(`topic="`)) && !bytes.Contains(rest, []byte(`topic=""`))
	}
	if !strings.HasPrefix(family, partitionPrefix) {
		return false
	}
	if !strings.Contains(family, underMinISRName) && !bytes.Contains(rest, []byte(`name="UnderMinIsr"`)) {
		return true
	}
	p.namesPartitions = true
	return bytes.HasSuffix(rest, []byte(" 0")) || bytes.HasSuffix(rest, []byte(" 0.0"))
}

// addLoad takes the samples that are neither a count nor a node's single value, and reports whether it did.
func (p *nodePage) addLoad(family string, s sample) bool {
	// Schemes put an MBean's name and its attribute in either order, or in labels.
	spelled := family + squash(s.labels["name"]+s.labels["attribute"]+s.labels["aggregate"])
	switch {
	case strings.HasPrefix(family, partitionPrefix):
		p.nameUnderMinISR(TopicPartition{s.labels["topic"], s.labels["partition"]}, s.value)
	case strings.HasPrefix(family, handlersPrefix):
		p.addIdle(strings.TrimPrefix(spelled, handlersPrefix), s.value)
	case strings.HasPrefix(family, requestsPrefix) && strings.Contains(spelled, "totaltimems") &&
		(s.labels["quantile"] == "0.99" || strings.Contains(spelled, p99Attribute) && !strings.Contains(spelled, "9"+p99Attribute)):
		if request := s.labels["request"]; slices.Contains(TimedRequests(), request) {
			put(&p.Load.P99, request, s.value)
		}
	default:
		return false
	}
	return true
}

func (p *nodePage) addIdle(name string, value float64) {
	meter := &p.Load.Handlers
	if strings.Contains(name, "brokerrequesthandler") {
		meter = &p.Load.BrokerHandlers
	}
	const twoPools = 2.5
	switch {
	case !strings.Contains(name, "requesthandleravgidle") || strings.Contains(name, "controllerrequesthandler"):
	case strings.Contains(name, "oneminuterate"):
		meter.LastMinute = opt.Of(value)
	case strings.Contains(name, "rate"): // over a longer time
	case value > twoPools: // rule files give the same name to a rate and to the count
		meter.Nanoseconds = opt.Of(value)
	default:
		meter.Rate = opt.Of(value)
	}
}
