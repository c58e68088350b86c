package status

import (
	"slices"
	"sync"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
)

// Incidents lists those of some clusters that a filter picks: what still fires, and then the newest.
func Incidents(clusters []Cluster, f incident.Filter) api.List[api.Incident] {
	var rows []*incident.Row
	for _, c := range clusters {
		rows = append(rows, c.incidents.rows(c, f)...)
	}
	slices.SortStableFunc(rows, incident.Compare)
	return api.ListOf(rows, (*incident.Row).Public)
}

// listsKept bounds the filters whose rows are kept, as each visitor may bring another.
const listsKept = 16

// incidentLists keeps the rows of a book, by filter. The book changes once more within a poll, when that is on disk.
type incidentLists struct {
	mu       sync.Mutex
	book     incident.Book
	byFilter map[incident.Filter][]*incident.Row
}

func (l *incidentLists) rows(c Cluster, f incident.Filter) []*incident.Row {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byFilter == nil || len(l.byFilter) > listsKept || !slices.Equal(l.book, c.Book) {
		l.book, l.byFilter = c.Book, map[incident.Filter][]*incident.Row{}
	}
	rows, kept := l.byFilter[f]
	if !kept {
		rows = c.Book.Rows(c.Config.Name, f)
		l.byFilter[f] = rows
	}
	return rows
}
