package mbeans

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/epochwatch/epochwatch/internal/jmx"
	"github.com/epochwatch/epochwatch/internal/opt"
)

const requestMetrics = "kafka.network:type=RequestMetrics"

var (
	errNoNodeBeans = errors.New("the JVM has no MBeans of a Kafka broker or controller: " +
		"it is starting or stopping, or this is the JMX port of another program")
	errNoConsumerBeans = errors.New("the JVM has no MBeans of a Kafka consumer: " +
		"none is open, its JMX reporter is off, or this is the JMX port of another program")
)

// jmxSource reads in two round trips: one for the names that vary, one for the values.
// It leaves alone the per-topic and per-partition MBeans, which are what makes a full scrape dear, unless writes are being refused.
type jmxSource struct{ client jmxClient }

type jmxClient interface {
	Query(ctx context.Context, patterns ...jmx.Name) ([][]jmx.Name, error)
	Read(ctx context.Context, attributes ...jmx.Attribute) ([]jmx.Value, error)
	Close() error
}

func (s *jmxSource) Close() error { return s.client.Close() }

func (s *jmxSource) ReadNode(ctx context.Context) (Node, error) {
	names, err := s.client.Query(ctx, "kafka.server:type=app-info,id=*", requestMetrics+",name=ErrorsPerSec,*")
	if err != nil {
		return Node{}, err
	}
	appInfos, errorMeters := names[0], names[1]

	var r nodeReading
	var p plan
	for _, a := range nodeAttributes {
		p.number(jmx.Name(a.bean), a.attribute, func(v float64) { a.set(&r, v) })
	}
	for _, request := range countedRequests {
		// This histogram exists from start-up, whereas RequestsPerSec appears version by version.
		bean := jmx.Name(requestMetrics + ",name=TotalTimeMs,request=" + request)
		p.number(bean, "Count", func(v float64) { put(&r.Requests, request, v) })
		if slices.Contains(TimedRequests(), request) {
			p.number(bean, "99thPercentile", func(v float64) { put(&r.Load.P99, request, v) })
		}
	}
	for name, meter := range map[string]*IdleMeter{"RequestHandlerAvgIdlePercent": &r.Load.Handlers, "BrokerRequestHandlerAvgIdlePercent": &r.Load.BrokerHandlers} {
		bean := jmx.Name(handlerPool + ",name=" + name)
		p.number(bean, "OneMinuteRate", func(v float64) { meter.LastMinute = opt.Of(v) })
		p.number(bean, "Count", func(v float64) { meter.Nanoseconds = opt.Of(v) })
	}
	for _, bean := range errorMeters {
		if key := (RequestError{bean.Key("request"), bean.Key("error")}); key.Error != noError {
			p.number(bean, "Count", func(v float64) { put(&r.Errors, key, v) })
		}
	}
	for _, bean := range appInfos {
		if id, err := strconv.ParseInt(bean.Key("id"), 10, 32); err == nil {
			r.ID = opt.Of(int32(id))
			p.number(bean, "StartTimeMs", r.setStartTime)
			p.add(bean, "Version", func(v jmx.Value) { r.Version = v.Text })
		}
	}
	found, err := p.run(ctx, s.client)
	if err != nil {
		return Node{}, err
	}
	if !found {
		return Node{}, errNoNodeBeans
	}

	// Every answer marks an error meter, if only NONE. Requests without that meter mean that some meters are filtered out.
	idle := r.Requests != nil && slices.Max(slices.Collect(maps.Values(r.Requests))) == 0
	r.AllErrors = idle || slices.ContainsFunc(errorMeters, func(bean jmx.Name) bool { return bean.Key("error") == noError })
	if r.brokerState == opt.Of[float64](brokerRunning) {
		r.Hidden = hiddenFrom(r.Node, role{broker: true}, jmxFilter)
	}
	if r.UnderMinISR.V > 0 {
		s.nameUnderMinISR(ctx, &r)
	}
	return r.Node, nil
}

// nameUnderMinISR may fail without harm: the count alone still pages.
func (s *jmxSource) nameUnderMinISR(ctx context.Context, r *nodeReading) {
	names, err := s.client.Query(ctx, underMinISR+",*")
	if err != nil {
		return
	}
	var p plan
	for _, bean := range names[0] {
		p.number(bean, "Value", func(v float64) { r.nameUnderMinISR(TopicPartition{bean.Key("topic"), bean.Key("partition")}, v) })
	}
	_, _ = p.run(ctx, s.client)
}

func (s *jmxSource) ReadConsumers(ctx context.Context) ([]Consumer, error) {
	patterns := make([]jmx.Name, len(consumerAttributes))
	for i, a := range consumerAttributes {
		patterns[i] = jmx.Name("kafka.consumer:type=" + a.beanType + ",client-id=*")
	}
	names, err := s.client.Query(ctx, patterns...)
	if err != nil {
		return nil, err
	}
	r := consumerReading{}
	var p plan
	for i, a := range consumerAttributes {
		for _, bean := range names[i] {
			p.number(bean, a.attribute, func(v float64) { r.set(bean.Key("client-id"), a, v) })
		}
	}
	found, err := p.run(ctx, s.client)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, errNoConsumerBeans
	}
	return r.sorted(), nil
}

// plan lists attributes to read together, each with what to do if it exists.
type plan struct {
	attributes []jmx.Attribute
	uses       []func(jmx.Value)
}

func (p *plan) add(bean jmx.Name, attribute string, use func(jmx.Value)) {
	p.attributes = append(p.attributes, jmx.Attribute{Bean: bean, Name: attribute})
	p.uses = append(p.uses, use)
}

func (p *plan) number(bean jmx.Name, attribute string, use func(float64)) {
	p.add(bean, attribute, func(v jmx.Value) {
		if v.IsNumber && isFinite(v.Number) {
			use(v.Number)
		}
	})
}

// run reports whether any of the attributes exists.
func (p *plan) run(ctx context.Context, client jmxClient) (found bool, err error) {
	values, err := client.Read(ctx, p.attributes...)
	for i, v := range values {
		if v != (jmx.Value{}) {
			found = true
			p.uses[i](v)
		}
	}
	return found, err
}
