package mbeans

import (
	"errors"
	"strings"
)

var errNoConsumerSeries = errors.New("the page has no heartbeat or poll metrics of a Kafka consumer: none is open, " +
	"or the endpoint drops kafka.consumer:type=consumer-coordinator-metrics,* and kafka.consumer:type=consumer-metrics,*")

// consumerPage builds Consumers from Prometheus text.
type consumerPage struct {
	reading    consumerReading
	attributes map[string]consumerAttribute // by stem
}

func newConsumerPage() *consumerPage {
	p := &consumerPage{reading: consumerReading{}, attributes: map[string]consumerAttribute{}}
	for _, a := range consumerAttributes {
		p.attributes[attributeStem("kafka.consumer:type="+a.beanType, "", a.attribute)] = a
		// Micrometer, which Spring Boot uses, has neither the domain's second word nor the type's last.
		p.attributes[attributeStem("kafka:type="+strings.TrimSuffix(a.beanType, "-metrics"), "", a.attribute)] = a
	}
	return p
}

func (p *consumerPage) wants(family string) bool {
	_, ok := p.attributes[stem(family)]
	return ok
}

func (p *consumerPage) add(family string, s sample) {
	a, ok := p.attributes[stem(family)]
	clientID := s.labels["clientid"]
	if !ok || clientID == "" {
		return
	}
	// Rules pass on the quotes that Kafka puts around an id with unusual characters.
	if unquoted, rest, ok := cutQuoted(clientID); ok && rest == "" {
		clientID = unquoted
	}
	p.reading.set(clientID, a, s.value)
}

func (p *consumerPage) consumers() ([]Consumer, error) {
	if len(p.reading) == 0 {
		return nil, errNoConsumerSeries
	}
	return p.reading.sorted(), nil
}

func (*consumerPage) passesOver(string, []byte) bool { return false }
