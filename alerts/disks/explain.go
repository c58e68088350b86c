package disks

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// dirOf returns nil for a directory that the poll did not read.
func dirOf(e *rule.Evidence, fault rule.Fault) (*snapshot.Broker, *snapshot.LogDir) {
	b := e.BrokerOf(fault)
	for i := 0; b != nil && i < len(b.LogDirs); i++ {
		if metric.LabelValue(b.LogDirs[i].Path) == fault.Label(dir) {
			return b, &b.LogDirs[i]
		}
	}
	return nil, nil
}

func describeCommand(e *rule.Evidence, b *snapshot.Broker) string {
	return e.Tool("kafka-log-dirs.sh", "--describe", "--broker-list", strconv.Itoa(int(b.ID)))
}

func explainOffline(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b, d := dirOf(e, fault)
	if d == nil {
		return nil
	}
	return rule.One(api.Finding{
		Summary: fmt.Sprintf("Log directory %s of broker %d is offline", words.Name(d.Path), b.ID),
		Cause:   api.LogDirOffline, Confidence: api.High,
		Verdict:  "The broker met an I/O error there, as on a failed or full disk. Its replicas in that directory stay out of service until it restarts.",
		Evidence: []string{"The broker answers KAFKA_STORAGE_ERROR for the directory."},
		Action:   fmt.Sprintf("Search broker %d's log for \"Stopping serving\" to find the error. Free or replace the disk, and then restart the broker.", b.ID),
		Command:  describeCommand(e, b),
		Avoid:    "Do not wipe the directory while a partition is offline: it may hold the only full copy.",
		Confirm:  "kafka_broker_log_dir_online returns to 1, and no partition is under-replicated.",
	})
}

func explainFilling(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b, d := dirOf(e, fault)
	if d == nil || !d.Total.Known {
		return nil
	}
	f := api.Finding{
		Summary: fmt.Sprintf("Log directory %s of broker %d is %s full", words.Name(d.Path), b.ID, words.Percent(d.Used())),
		Cause:   api.DiskFilling, Confidence: api.High,
		Verdict:  "How fast it fills is not known yet.",
		Evidence: []string{fmt.Sprintf("%s of %s are free.", words.Bytes(d.Free.V), words.Bytes(d.Total.V))},
		Action:   "Enlarge the volume, move replicas away, or lower the retention of a large topic.",
		Command:  describeCommand(e, b),
		Avoid:    "Do not delete segment files by hand, or restart the broker: it may not start on a full disk.",
		Confirm:  "kafka_broker_log_dir_free_bytes rises.",
	}
	var pace float64
	if left, known := d.SecondsUntilFull.Get(); known && !math.IsInf(left, 1) {
		pace = float64(d.Free.V) / max(left, 1)
		f.Summary += ", and will be full in about " + words.Estimate(left)
		f.Verdict = fmt.Sprintf("At %s a second it will be full in about %s.", words.Bytes(pace), words.Estimate(left))
	} else if known {
		f.Verdict = "It is not growing past its peak of the last day, but has little room."
	}
	f.Verdict += " On a full disk the broker takes the directory offline, or stops."
	nameTopics(&f, d, pace)
	return rule.One(f)
}

// nameTopics blames a topic only if the topics account for a good part of the volume's pace.
func nameTopics(f *api.Finding, d *snapshot.LogDir, pace float64) {
	growing := slices.DeleteFunc(slices.Clone(d.Topics), func(t snapshot.TopicUse) bool { return t.BytesPerSecond == 0 })
	var theirs float64
	for _, t := range growing {
		theirs += t.BytesPerSecond
	}
	if len(growing) > 0 {
		f.Evidence = append(f.Evidence, "Growing fastest there, over "+words.Span(d.Measured)+": "+words.List(growing, func(t snapshot.TopicUse) string {
			return fmt.Sprintf("%s (%s a second, now %s)", t.Topic, words.Bytes(t.BytesPerSecond), words.Bytes(t.Bytes))
		})+".")
	} else if len(d.Topics) > 0 {
		f.Evidence = append(f.Evidence, "Largest there: "+words.List(d.Topics, func(t snapshot.TopicUse) string { return t.Topic + " (" + words.Bytes(t.Bytes) + ")" })+".")
	}
	switch {
	case pace == 0 || d.Measured == 0:
	case theirs < pace/4:
		f.Evidence = append(f.Evidence, "No few topics account for the growth. It may be spread over many, or come from a topic that is not watched, or from other files on the volume.")
	default:
		f.Affected.Topics = []string{growing[0].Topic}
		f.Verdict += " Topic " + growing[0].Topic + " grows fastest."
		f.Action = "Throttle the producers of " + growing[0].Topic + " or lower its retention, enlarge the volume, or move replicas away."
	}
}
