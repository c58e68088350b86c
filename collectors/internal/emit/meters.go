package emit

import (
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Meters lists error meters that are exported from 0. Kafka creates a meter only at its first error,
// and a series that starts above 0 hides that first burst from rate().
type Meters []mbeans.RequestError

// On lists each error on each request.
func On(requests []string, errors ...string) Meters {
	var m Meters
	for _, request := range requests {
		for _, name := range errors {
			m = append(m, mbeans.RequestError{Request: request, Error: name})
		}
	}
	return m
}

// RequestCount is how many requests of a kind a node with MBeans has served.
func RequestCount(b *snapshot.Broker, request string) opt.Value[float64] {
	count, known := b.MBeans.Requests[request]
	return opt.Value[float64]{V: count, Known: known}
}

// Emit emits the meters that each node has, by broker, request and error.
func (m Meters) Emit() Func {
	return EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
		if b.MBeans == nil {
			return
		}
		for _, meter := range m {
			if count, seen := b.MBeans.Errors[meter]; seen || b.MBeans.AllErrors && b.Requests[meter.Request] {
				e.Add(count, id, meter.Request, meter.Error)
			}
		}
	})
}

// Forget takes the meters out of a node's reading, for a collector that is switched off.
func (m Meters) Forget(b *snapshot.Broker) {
	for _, meter := range m {
		delete(b.MBeans.Errors, meter)
		delete(b.Requests, meter.Request)
	}
}
