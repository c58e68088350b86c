package epochs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const keepOldLeader = "Do not start the former leader before you have copied its log directory: it holds the lost records, and drops them when it rejoins."

// explainTruncation gives each cut a finding, as each needs a reset of its own.
func explainTruncation(e *rule.Evidence, fault rule.Fault) (findings []api.Finding) {
	if fault.Suspected() {
		f := api.Finding{
			Summary: "The controller elected an out-of-sync replica as leader",
			Cause:   api.UncleanElection, Confidence: api.Medium,
			Verdict: "Records may be lost. No watched partition was seen to shrink, but what was written since the last poll cannot be checked.",
			Action:  "Find the partitions in the controller's log (search for UNCLEAN), and check their newest records against the source.",
			Avoid:   keepOldLeader, Confirm: "kafka_unclean_elections_total stays flat.",
		}
		if election := rule.Last(e.All(snapshot.UncleanElection)); election != nil {
			f.Evidence = []string{words.Sentence(election.Evidence)}
		}
		return rule.One(f)
	}
	t := e.Topic(fault.Label(rule.Topic))
	if t == nil {
		return nil
	}
	for _, cut := range slices.SortedStableFunc(slices.Values(t.Cuts), func(a, b snapshot.Cut) int { return cmp.Compare(b.Lost, a.Lost) }) {
		findings = append(findings, truncation(e, t, cut))
	}
	return findings
}

func truncation(e *rule.Evidence, t *snapshot.Topic, cut snapshot.Cut) api.Finding {
	f := api.Finding{
		Summary: fmt.Sprintf("Partition %s-%d lost at least %s", t.Name, cut.Partition, words.Count(cut.Lost, "offset")),
		Cause:   api.LogTruncated, Confidence: api.High,
		Verdict: "The log was cut below what consumers could already read, as after an unclean election. New records reuse those offsets. " +
			"Offsets lost are not a count of acknowledged messages.",
		Evidence: []string{fmt.Sprintf("Offsets %d to %d are gone.", cut.At, cut.At+cut.Lost-1)},
		Action:   "Replay the lost records from their source. No group was seen to have read them.",
		Command:  e.Tool("kafka-topics.sh", "--describe", "--topic", t.Name),
		Avoid:    keepOldLeader,
		Confirm:  "No commit lies beyond the end of the log. The daemon keeps this finding for an hour.",
	}
	if cut.Epoch != snapshot.None {
		f.Evidence[0] += fmt.Sprintf(" The last good leader epoch, %d, now ends at offset %d.", cut.Epoch, cut.At)
	}
	if t.ID == (snapshot.TopicID{}) || e.FromStart(cut.Time) {
		f.Confidence = api.Medium
		f.Evidence = append(f.Evidence, "The cut itself was not witnessed under one topic id: a re-created topic with old commits can look the same.")
	}
	if len(cut.Readers) == 0 {
		return f
	}
	for _, reader := range cut.Readers {
		f.Affected.Groups = append(f.Affected.Groups, reader.Group)
	}
	f.Evidence = append(f.Evidence, "Had read past the cut: "+words.List(cut.Readers, func(r snapshot.Reader) string {
		return fmt.Sprintf("%s (commit %d)", words.Name(r.Group), r.Commit)
	})+".")
	f.Action = fmt.Sprintf("Stop each of these groups and move it back to offset %d, or it skips the records that reuse those offsets. "+
		"The command only previews that; --execute in place of --dry-run applies it.", cut.At)
	e.PreviewReset(&f, cut.Readers[0].Group, fmt.Sprintf("%s:%d", t.Name, cut.Partition), "--to-offset", strconv.FormatInt(cut.At, 10))
	return f
}
