package statuspage

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

type groupPage struct {
	frame
	Snapshot   *snapshot.Cluster
	Group      groupRow
	Findings   paged[api.Finding]
	Incidents  paged[api.Incident]
	Members    paged[memberRow]
	Partitions paged[partitionRow]
	Events     paged[eventRow]
}

type memberRow struct{ *snapshot.Member }

type partitionRow struct {
	Topic     string
	Number    int32
	Partition snapshot.Partition
	Commit    snapshot.Commit
	State     badge
	StuckFor  time.Duration
	Owner     *snapshot.Member
}

func (s *site) serveGroup(w http.ResponseWriter, r *http.Request) {
	clusters, query := s.clusters(), r.URL.Query()
	c, err := pick(clusters, query.Get("cluster"))
	if err != nil {
		s.notFound(w, s.frame(r, ""), err.Error())
		return
	}
	id, snap := query.Get("id"), c.Snapshot
	f := s.clusterFrame(r, formatID(id), clusters, c)
	if snap == nil {
		s.notFound(w, f, "The first poll has not finished, so no group is known yet.")
		return
	}
	g := snap.Group(id)
	incidents := paginate(incidentRows([]Cluster{c}, incident.Filter{Group: opt.Of(id)}), 5, query, "incidents")
	if g == nil {
		f.Title = "Not found"
		s.render(w, http.StatusNotFound, "missing.html", missingPage{f, fmt.Sprintf("The last poll did not see the group %s. It may have been deleted, "+
			"a filter or an ACL may hide it, or its coordinator did not answer.", words.Name(id)), incidents})
		return
	}
	var findings []api.Finding
	for _, finding := range c.Report.Findings {
		if slices.Contains(finding.Affected.Groups, id) {
			findings = append(findings, finding)
		}
	}
	members := make([]memberRow, len(g.Members))
	for i := range g.Members {
		members[i] = memberRow{&g.Members[i]}
	}
	s.render(w, http.StatusOK, "group.html", groupPage{
		frame:      f,
		Snapshot:   snap,
		Group:      newGroupRow(g),
		Findings:   paginate(findings, 10, query, "findings"),
		Incidents:  incidents,
		Members:    paginate(members, 50, query, "members"),
		Partitions: paginate(rankPartitions(snap, g), 50, query, "partitions"),
		Events:     paginate(timeline(snap, concerns(g)), 25, query, "events"),
	})
}

// Assignments spells the member's partitions, a topic to a line.
func (m memberRow) Assignments() []string {
	lines := make([]string, len(m.Assigned))
	for i, a := range m.Assigned {
		lines[i] = formatID(a.Topic) + " " + formatRuns(a.Partitions)
	}
	return lines
}

// formatRuns folds partition numbers into runs: 0-3, 7.
func formatRuns(partitions []int32) string {
	sorted := slices.Sorted(slices.Values(partitions))
	var runs []string
	for i := 0; i < len(sorted); i++ {
		run, first := strconv.Itoa(int(sorted[i])), i
		for i+1 < len(sorted) && sorted[i+1] == sorted[i]+1 {
			i++
		}
		if i > first {
			run += "-" + strconv.Itoa(int(sorted[i]))
		}
		runs = append(runs, run)
	}
	return strings.Join(runs, ", ")
}

type topicPartition struct {
	topic  string
	number int32
}

// rankPartitions lists every partition that the group has committed or been assigned, worst first.
func rankPartitions(snap *snapshot.Cluster, g *snapshot.Group) []partitionRow {
	owners := map[topicPartition]*snapshot.Member{}
	commits := map[topicPartition]snapshot.Commit{}
	for i := range g.Members {
		for _, a := range g.Members[i].Assigned {
			for _, number := range a.Partitions {
				owners[topicPartition{a.Topic, number}] = &g.Members[i]
				commits[topicPartition{a.Topic, number}] = snapshot.Commit{Offset: snapshot.None, Epoch: snapshot.None}
			}
		}
	}
	for _, t := range g.Topics {
		for number, commit := range t.Commits {
			if commit.Offset != snapshot.None || commit.StuckSince != 0 {
				commits[topicPartition{t.Topic.Name, int32(number)}] = commit
			}
		}
	}
	rows := make([]partitionRow, 0, len(commits))
	for key, commit := range commits {
		row := partitionRow{Topic: key.topic, Number: key.number, Commit: commit, Owner: owners[key], State: commitState(commit)}
		row.Partition = snapshot.Partition{Leader: snapshot.None, Epoch: snapshot.None, End: snapshot.None}
		if t := snap.Topic(key.topic); t != nil && key.number >= 0 && int(key.number) < len(t.Partitions) {
			if row.Partition = t.Partitions[key.number]; row.Partition.Leader == snapshot.None {
				row.State = badge{critical, "no leader"}
			}
		}
		if commit.StuckSince != 0 {
			row.StuckFor = snap.Time.Sub(time.UnixMilli(commit.StuckSince)).Round(time.Second)
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b partitionRow) int {
		return cmp.Or(cmp.Compare(b.State.Tone, a.State.Tone), cmp.Compare(b.Commit.Lag.V, a.Commit.Lag.V),
			strings.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
	})
	return rows
}

func commitState(c snapshot.Commit) badge {
	switch {
	case c.Offset == snapshot.None && c.Progress == snapshot.Frozen:
		return badge{critical, "stalled, no commit"}
	case c.Offset == snapshot.None:
		return badge{unknown, "no commit seen"}
	case !c.Lag.Known:
		return badge{unknown, "unknown"}
	case c.Lag.V < 0:
		return badge{warning, "past the end"}
	case c.Standstill == snapshot.Unproven:
		return badge{unknown, "not yet seen moving"}
	case c.Progress == snapshot.Frozen:
		return badge{critical, "stalled"}
	case c.Progress == snapshot.HeldByTransaction:
		return badge{warning, "open transaction"}
	case c.Progress == snapshot.Abandoned:
		return badge{info, "abandoned"}
	case c.Progress == snapshot.Waiting:
		return badge{info, "waiting"}
	case c.Lag.V == 0:
		return badge{good, "caught up"}
	}
	return badge{good, "moving"}
}
