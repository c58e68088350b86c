package diagnose

import (
	"fmt"
	"strconv"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func (e *exam) truncations() {
	r := e.rules[logTruncated]
	found := false
	for i := range e.c.Topics {
		t := &e.c.Topics[i]
		var lost int64
		for _, cut := range t.Cuts {
			lost += cut.Lost
		}
		found = found || lost > 0
		if float64(lost) <= r.Threshold || !r.coversTopic(t.Name) {
			continue
		}
		for _, cut := range t.Cuts {
			e.alert(r, cut.Time, float64(cut.Lost), e.truncation(t, cut))
		}
	}
	if elections := e.recent(e.events.all(snapshot.UncleanElection), r.Window); len(elections) > 0 && !found && r.enabled {
		e.alert(r, elections[0].Time, 0, api.Finding{
			Summary: "The controller elected an out-of-sync replica as leader",
			Cause:   api.UncleanElection, Confidence: api.Medium,
			Verdict:  "Records may be lost. No watched partition was seen to shrink, but what was written since the last poll cannot be checked.",
			Evidence: []string{words.Sentence(last(elections).Evidence)},
			Action:   "Find the partitions in the controller's log (search for UNCLEAN), and check their newest records against the source.",
			Avoid:    keepOldLeader, Confirm: "kafka_unclean_elections_total stays flat.",
		})
	}
}

const keepOldLeader = "Do not start the former leader before you have copied its log directory: it holds the lost records, and drops them when it rejoins."

func (e *exam) truncation(t *snapshot.Topic, cut snapshot.Cut) api.Finding {
	f := api.Finding{
		Summary:  fmt.Sprintf("Partition %s-%d lost at least %s", t.Name, cut.Partition, words.Count(cut.Lost, "offset")),
		Affected: api.Affected{Topics: []string{t.Name}}, Cause: api.LogTruncated, Confidence: api.High,
		Verdict: "The log was cut below what consumers could already read, as after an unclean election. New records reuse those offsets. " +
			"Offsets lost are not a count of acknowledged messages.",
		Evidence: []string{fmt.Sprintf("Offsets %d to %d are gone.", cut.At, cut.At+cut.Lost-1)},
		Action:   "Replay the lost records from their source. No group was seen to have read them.",
		Command:  e.tool("kafka-topics.sh", "--describe", "--topic", t.Name),
		Avoid:    keepOldLeader,
		Confirm:  "No commit lies beyond the end of the log. The daemon keeps this finding for an hour.",
	}
	if cut.Epoch != snapshot.None {
		f.Evidence[0] += fmt.Sprintf(" The last good leader epoch, %d, now ends at offset %d.", cut.Epoch, cut.At)
	}
	if t.ID == (snapshot.TopicID{}) || e.fromStart(cut.Time) {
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
	e.previewReset(&f, cut.Readers[0].Group, fmt.Sprintf("%s:%d", t.Name, cut.Partition), "--to-offset", strconv.FormatInt(cut.At, 10))
	return f
}

func (e *exam) recreatedTopics() {
	r := e.rules[topicRecreated]
	recreations := e.recent(e.events.all(snapshot.TopicRecreated), r.Window)
	if len(recreations) == 0 {
		return
	}
	pastEnd := groupsPastEnd(e.c)
	for _, event := range recreations {
		ofTopic := e.recent(e.events.of(snapshot.TopicRecreated, event.Topic), r.Window)
		if event != last(ofTopic) || float64(len(ofTopic)) <= r.Threshold || !r.coversTopic(event.Topic) {
			continue
		}
		f := api.Finding{
			Summary:  "Topic " + event.Topic + " was deleted and created again",
			Affected: api.Affected{Topics: []string{event.Topic}, Groups: pastEnd[event.Topic]}, Cause: api.TopicRecreated, Confidence: api.High,
			Verdict:  `Its old records are gone and its epochs start again. Java clients log "Resetting the last seen epoch" and adjust by themselves.`,
			Evidence: []string{fmt.Sprintf("Its id changed from %s to %s.", event.OldTopicID, event.NewTopicID)},
			Action:   "Check that this was intended, and restart any client of the topic that has stopped making progress.",
			Avoid:    neverEditEpochs, Confirm: "The topic's groups advance, with no commit beyond the end of the log.",
		}
		if groups := f.Affected.Groups; len(groups) > 0 {
			f.Evidence = append(f.Evidence, "These groups hold old offsets, beyond its end: "+words.Names(groups)+".")
			f.Action = "Stop each of these groups and reset it to the start of the new topic. The command only previews that."
			e.previewReset(&f, groups[0], event.Topic, "--to-earliest")
		}
		e.alert(r, event.Time, float64(len(f.Affected.Groups)), f)
	}
}

// GroupsPastEnd returns the groups with a commit beyond the end of one of the topic's partitions.
func GroupsPastEnd(c *snapshot.Cluster, topic string) []string { return groupsPastEnd(c)[topic] }

func groupsPastEnd(c *snapshot.Cluster) map[string][]string {
	byTopic := map[string][]string{}
	for i := range c.Groups {
		g := &c.Groups[i]
		for j := range g.Topics {
			t := &g.Topics[j]
			for n := range min(len(t.Commits), len(t.Topic.Partitions)) {
				if end := t.Topic.Partitions[n].End; end != snapshot.None && t.Commits[n].Offset > end {
					byTopic[t.Topic.Name] = append(byTopic[t.Topic.Name], g.ID)
					break
				}
			}
		}
	}
	return byTopic
}
