package rule

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// blindFor is how long an alert outlives its source: ten minutes, and a poll and a scrape on either side.
const blindFor = 11 * time.Minute

// A fault flaps once it has shown for more than half of flapWindows times its `for`, measured in flapSteps steps for each `for`.
const flapWindows, flapSteps = 5, 24

// Witness is PromQL with a result wherever a rule could have seen its fault. $held stands for the recent faults that have the first label of On.
type Witness struct {
	// On lists the labels that match a result to an alert, besides the cluster's.
	On   []string
	Expr string
}

// Read is the witness that a selector has a series for the alert's labels.
func Read(selector string, on ...string) Witness { return Witness{on, selector} }

// WindowRead is the witness that a counter was read at both ends of the window. Otherwise its rate is too low.
func WindowRead(selector string, on ...string) Witness {
	return Witness{on, selector + ` and ` + selector + ` offset $window`}
}

// TopicsRead is the witness that the cluster's metadata was read, so that a topic without series has been deleted.
func TopicsRead() Witness { return Read(`kafka_brokers`) }

// TopicDeleted is the witness that the alert's topic is gone.
func TopicDeleted() Witness {
	return Read(`$held and on ($cluster) kafka_brokers unless on ($cluster, topic) kafka_topic_partitions`, Topic)
}

// Reachable is the witness that some broker answered.
func Reachable() Witness { return Read(`kafka_up == 1`) }

// BrokerRemoved is the witness that the alert's node is no longer part of the cluster.
func BrokerRemoved() Witness {
	return Witness{[]string{Broker}, `$held and on ($cluster) kafka_brokers unless on ($cluster, broker) (kafka_broker_up or kafka_broker_metrics_up)`}
}

// Deleted is the witness that all groups were read, and that a selector has no series for the alert's labels.
func Deleted(selector string, on ...string) Witness {
	return Witness{on, `$held and on ($cluster) epochwatch_groups_complete == 1 unless ` + matching(on) + selector}
}

func matching(labels []string) string {
	return `on (` + strings.Join(append([]string{"$cluster"}, labels...), ", ") + `) `
}

func promDuration(d time.Duration) string { return model.Duration(d).String() }

// lastSeen is the value that each fault last had, if it showed within the span.
func (d Definition) lastSeen(span time.Duration) string {
	return `max by (` + strings.Join(append([]string{"$cluster"}, d.By...), ", ") + `) (last_over_time($seen[` + promDuration(span) + `]))`
}

// unread repeats the alerts of the last evaluation whose fault no witness could have seen since.
func (d Definition) unread() string {
	if len(d.Witnesses) == 0 {
		return ""
	}
	if d.Ahead {
		d.Window = 0
	}
	span := blindFor + d.Warmup
	if d.For > 0 {
		span += d.Window // to fill again
	}
	alert := `{alertname="` + d.Name + `"`
	// The rule's own labels may have replaced some of the cluster's on its alerts.
	sameAlert := strings.Replace(matching(d.By), "$cluster", "$kept", 1)
	expr := d.lastSeen(span) + ` and ` + sameAlert + `ALERTS` + alert + `}`
	for _, w := range d.Witnesses {
		if len(w.On) > 0 {
			w.Expr = strings.ReplaceAll(w.Expr, "$held", `last_over_time($seen{`+w.On[0]+`!=""}[`+promDuration(span)+`])`)
		}
		expr += ` unless ` + matching(w.On) + `(` + w.Expr + `)`
	}
	// Prometheus cannot pause a `for`. So where a moment of the fault is normal, and no more than a moment was seen,
	// the alert is dropped just as it would fire.
	if d.For > 0 && (d.Flaps || d.Window > 0) {
		fresh := d.For / 2
		if d.Window > 0 && d.Window < d.For {
			fresh = d.For - d.Window // one burst keeps a rate up for a window
		}
		expr += fmt.Sprintf(` unless %[1]s(ALERTS%[2]s, alertstate="pending"} and %[1]stime() - ALERTS_FOR_STATE%[2]s} >= %[3]g unless %[1]slast_over_time($seen[%[4]s]))`,
			sameAlert, alert, d.For.Seconds(), promDuration(max(fresh, time.Millisecond)))
	}
	return expr
}

// flapping bridges the gaps, of up to one `for`, in a fault that shows for most of the time.
// It looks one `for` back at that share, so that an alert which was over it once has time to fire.
func (d Definition) flapping() string {
	if !d.Flaps || d.For < time.Second {
		return ""
	}
	step := promDuration(d.For / flapSteps)
	return fmt.Sprintf(`%s and %smax_over_time(count_over_time($seen[%s:%s])[%s:%s]) > %d`,
		d.lastSeen(d.For), matching(d.By), promDuration(flapWindows*d.For), step, promDuration(d.For), step, flapWindows*flapSteps/2)
}
