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

const (
	keepOldLeader = "Do not start the former leader before you have copied its log directory: it holds the lost records, and drops them when it rejoins."
	checkFirst    = "Search the brokers' logs for Truncating and this partition. Only if that shows a cut: "
)

// explainCuts covers the cuts that were measured, or else those that are suspected.
func explainCuts(suspected bool) func(*rule.Evidence, rule.Fault) []api.Finding {
	return func(e *rule.Evidence, fault rule.Fault) (findings []api.Finding) {
		if fault.Suspected() {
			return rule.One(uncleanElection(e, fault.Label(reason)))
		}
		t := e.Topic(fault.Label(rule.Topic))
		if t == nil {
			return nil
		}
		var settled []api.Finding
		for _, cut := range slices.SortedStableFunc(slices.Values(t.Cuts), func(a, b snapshot.Cut) int { return cmp.Compare(b.Lost, a.Lost) }) {
			if cut.Suspected != suspected {
				continue
			}
			f := truncation(e, t, cut)
			past := slices.DeleteFunc(slices.Clone(cut.Readers), func(r snapshot.Reader) bool { return r.Settled })
			if len(past) == 0 {
				settled = append(settled, f)
				continue
			}
			f.Evidence = append(f.Evidence, fmt.Sprintf("Groups that had read past offset %d: ", cut.At)+rule.List(e, past, func(r snapshot.Reader) string {
				return fmt.Sprintf("%s (commit %d)", words.Name(r.Group), r.Commit)
			})+".")
			for _, reader := range past {
				findings = append(findings, forReader(e, f, cut, reader, len(past)))
			}
		}
		return append(findings, settled...)
	}
}

func uncleanElection(e *rule.Evidence, reason string) api.Finding {
	const unchecked = " No watched partition was seen to shrink, but what was written since the last poll cannot be checked."
	f := api.Finding{
		Summary: "The controller elected an out-of-sync replica as leader",
		Cause:   api.UncleanElection, Confidence: api.Medium,
		Verdict: "Records may be lost." + unchecked,
		Action:  "Find the partitions in the controller's log (search for UNCLEAN), and check their newest records against the source.",
		Avoid:   keepOldLeader, Confirm: "kafka_unclean_elections_total stays flat.",
	}
	switch reason {
	case "only_replica":
		f.Summary, f.Confidence = "A loss is suspected: the only replica of a partition crashed and came back", api.Low
		f.Verdict = "Kafka counts that as an unclean election, because what the broker had not flushed is lost if its machine went down too." + unchecked
		f.Action = "If only the process died, nothing is lost. Otherwise check the newest records of topics with one replica against the source. Give those topics three."
		f.Avoid = "Do not reset any group for this: no offset was seen to be used twice."
	case "doubtful":
		f.Summary, f.Confidence = "A loss is suspected: the controller counted an unclean election", api.Low
		f.Verdict = "Before Kafka 4.1, KRaft also counts a reassignment that moves a leader. None was seen." + unchecked
	}
	if election := rule.Last(e.All(snapshot.UncleanElection)); election != nil {
		f.Evidence = []string{words.Sentence(election.Evidence)}
	}
	return f
}

// truncation is the finding of a cut that no group stands past.
func truncation(e *rule.Evidence, t *snapshot.Topic, cut snapshot.Cut) api.Finding {
	f := api.Finding{
		ID:      fmt.Sprint(cut.Partition, cut.At),
		Summary: fmt.Sprintf("Partition %s-%d lost at least %s", t.Name, cut.Partition, words.Count(cut.Lost, "offset")),
		Cause:   api.LogTruncated, Confidence: api.High,
		Verdict:  "The log was cut below what consumers could already read, as after an unclean election.",
		Evidence: []string{fmt.Sprintf("Offsets %d to %d are gone.", cut.At, cut.At+cut.Lost-1)},
		Action:   "Replay the lost records from their source. No group was seen to have read them.",
		Command:  e.Tool("kafka-topics.sh", "--describe", "--topic", t.Name),
		Avoid:    keepOldLeader,
		Confirm:  "The producers have sent the lost records again. Kafka cannot show that, so the finding stays for an hour.",
	}
	if int(cut.Partition) < len(t.Partitions) && t.Partitions[cut.Partition].Replicas == 1 {
		f.Verdict = "The partition has one replica, which came back without records that consumers could already read, as after a crash of its machine."
		f.Avoid = "Do not leave the topic with one replica: no other copy of the records exists."
	}
	f.Verdict += " New records reuse those offsets. Offsets lost are not a count of acknowledged messages."
	if cut.Epoch != snapshot.None {
		f.Evidence[0] += fmt.Sprintf(" The last good leader epoch, %d, now ends at offset %d.", cut.Epoch, cut.At)
	}
	if t.ID == (snapshot.TopicID{}) || e.FromStart(cut.Time) {
		f.Confidence = api.Medium
		f.Evidence = append(f.Evidence, "The cut itself was not witnessed under one topic id: a re-created topic with old commits can look the same.")
	}
	if settled := slices.DeleteFunc(slices.Clone(cut.Readers), func(r snapshot.Reader) bool { return !r.Settled }); len(settled) > 0 {
		f.Action = "Replay the lost records from their source. No group needs to be moved back any more."
		f.Evidence = append(f.Evidence, "Moved back or deleted since: "+words.Count(len(settled), "group")+".")
	}
	if cut.Suspected {
		f.Summary = fmt.Sprintf("It is suspected that %s-%d lost %s", t.Name, cut.Partition, words.Count(cut.Lost, "offset"))
		f.Verdict = "A commit lies beyond the end of the leader epoch that it names. Either the log was cut, or the client commits a constant epoch and stopped just after an election. " +
			"The log was not seen to shrink."
		f.Confidence, f.Evidence[0] = api.Low, fmt.Sprintf("Leader epoch %d ends at offset %d.", cut.Epoch, cut.At)
		f.Action = checkFirst + f.Action
	}
	return f
}

// forReader gives one group a finding of its own, so that no page shows it another group's reset.
func forReader(e *rule.Evidence, f api.Finding, cut snapshot.Cut, reader snapshot.Reader, readers int) api.Finding {
	name := words.Name(reader.Group)
	f.Summary += "; it concerns group " + name
	f.ID, f.Affected.Groups = f.ID+" group "+reader.Group, []string{reader.Group}
	f.Action = fmt.Sprintf("Stop group %s and move it back to offset %d, or it skips the records that reuse those offsets. "+
		"The command only previews that; --execute in place of --dry-run applies it.%s", name, cut.At, othersToo(readers))
	if cut.Suspected {
		f.Action = checkFirst + f.Action
	}
	f.Confirm = fmt.Sprintf("The commit of group %s on %s-%d is back at offset %d. The first poll that sees it there drops the group from this finding.", name, cut.Topic, cut.Partition, cut.At)
	e.PreviewReset(&f, reader.Group, fmt.Sprintf("%s:%d", cut.Topic, cut.Partition), "--to-offset", strconv.FormatInt(cut.At, 10))
	return f
}
