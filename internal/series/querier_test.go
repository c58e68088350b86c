package series_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/internal/series/seriestest"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func randomExpression(r *rand.Rand, depth int) string {
	if depth == 0 {
		selector := []string{"kafka_topic_partitions", "kafka_topic_offline_partitions"}[r.IntN(2)] + []string{"{}", `{topic="a"}`, `{topic!="a"}`}[r.IntN(3)]
		return fmt.Sprintf([]string{"%s", "%s", "increase(%s[3s])", "last_over_time(%s[2s])"}[r.IntN(4)], selector)
	}
	inner := "(" + randomExpression(r, depth-1) + ")"
	if r.IntN(2) == 0 {
		return fmt.Sprintf([]string{"%s > 1", "round%s > 0", "%s > bool 1", "max by (topic) %s", "absent(abs%s)", "1 + %s"}[r.IntN(6)], inner)
	}
	return inner + []string{" and ", " or ", " unless ", " + on (topic) ", " unless on () "}[r.IntN(5)] + "(" + randomExpression(r, r.IntN(depth)) + ")"
}

// A call around each selector changes no value here, and leaves nothing that the querier could prove.
func TestLeavingSeriesOutChangesNoResult(t *testing.T) {
	var samples []seriestest.Sample
	history, selector := seriestest.History(&samples), regexp.MustCompile(`\w+\(kafka_\w+\{[^}]*\}\[.s\]\)|kafka_\w+\{[^}]*\}`)
	tracked := []string{"kafka_topic_partitions[3s]", "kafka_topic_offline_partitions[3s]"}
	results := func(expression string) (lines []string) {
		vector, err := history.Query(t.Context(), expression)
		if err != nil {
			t.Fatalf("%s: %v", expression, err)
		}
		for _, s := range vector {
			lines = append(lines, fmt.Sprint(s.Metric, s.F))
		}
		slices.Sort(lines)
		return lines
	}
	history.Track(labels.EmptyLabels(), tracked)
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		samples = nil
		for _, name := range []string{"kafka_topic_partitions", "kafka_topic_offline_partitions"} {
			for _, topic := range []string{"a", "b"}[:r.IntN(3)] {
				samples = append(samples, seriestest.Given(fmt.Sprintf("%s{topic=%q}", name, topic), float64(r.IntN(3))))
			}
		}
		history.Append(&snapshot.Cluster{Time: time.Unix(int64(seed), 0)})
		expression := "sum by (topic) (" + randomExpression(r, 3) + ")"
		history.Track(labels.EmptyLabels(), append(tracked, expression))
		if got, want := results(expression), results(selector.ReplaceAllString(expression, "abs($0)")); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %s is %v, want %v", seed, expression, got, want)
		}
	}
}
