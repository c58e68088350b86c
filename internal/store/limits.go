package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/saved"
)

// The records may fill a quarter of the cap: bbolt writes a new copy before it frees the old, and grows by doubling.
const capToContent = 4

// pageSize is the least room that a record takes.
const pageSize = 4096

// fit adds to a change the deletions that keep the file within its retention and its cap.
func (d *folder) fit(current index, change records) records {
	maps.DeleteFunc(d.heads, func(_ string, head saved.Head) bool {
		return time.Since(head.Time) > max(d.Retention, saved.ResumeWithin)
	})
	next := current.with(change)
	over, incidentRoom := -d.MaxSize/capToContent, int64(0)
	for name, e := range next {
		prefix, part := split(name)
		if _, kept := d.heads[prefix]; !kept {
			change[name] = nil
			delete(next, name)
		} else if over += e.room(); strings.HasPrefix(part, pagePart) {
			incidentRoom += e.room()
		}
	}
	if over <= 0 {
		return change
	}
	d.shed = true
	for _, name := range slices.SortedFunc(maps.Keys(next), d.sooner) {
		_, part := split(name)
		isPage := strings.HasPrefix(part, pagePart)
		// Incidents keep half of the room, however large the cluster's other parts are.
		if over <= 0 || part == headPart || isPage && incidentRoom <= d.MaxSize/capToContent/2 {
			continue
		}
		if change[name], over = nil, over-next[name].room(); isPage {
			incidentRoom -= next[name].room()
		}
	}
	return change
}

func (e entry) room() int64 { return int64(e.size/pageSize+1) * pageSize }

// sooner orders records as they are given up: by part, the oldest incidents first, and the clusters that were watched longest ago.
func (d *folder) sooner(a, b string) int {
	rank := func(part string) int {
		order := []string{seriesPart, growthPart, pagePart, eventsPart, newEventsPart, settingsPart, progressPart, standingPart, latestPart, alertsPart}
		return slices.IndexFunc(order, func(start string) bool { return strings.HasPrefix(part, start) })
	}
	prefixA, partA := split(a)
	prefixB, partB := split(b)
	return cmp.Or(rank(partA)-rank(partB), strings.Compare(partA, partB), d.heads[prefixA].Time.Compare(d.heads[prefixB].Time))
}
