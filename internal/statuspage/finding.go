package statuspage

import (
	"net/url"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// chipsShown is how many names of one kind a finding shows before the rest, which can be opened.
const findingsPerPage, chipsShown = 10, 8

type findingView struct {
	api.Finding
	linker
}

func viewFinding(c *snapshot.Cluster, f api.Finding, title string) findingView {
	for _, rest := range f.More {
		if strings.Contains(f.Summary, rest.After) { // which is itself what opens the finding
			f.Evidence = append(slices.Clip(f.Evidence), "The list above goes on: "+rest.After+".")
		}
	}
	return findingView{f, linker{cluster: c, named: f.Affected, rests: f.More, key: key(f.ID, f.Name, title)}}
}

func pageFindings(c *snapshot.Cluster, all api.List[api.Finding], query url.Values) paged[findingView] {
	return paginate(api.Map(all, func(f api.Finding) findingView { return viewFinding(c, f, "") }), findingsPerPage, query, "findings")
}

// Key is the id of its element.
func (f findingView) Key() string { return f.key }

// Heading is its summary.
func (f findingView) Heading() []span { return f.links(f.Summary) }

// Badge gives its severity.
func (f findingView) Badge() badge {
	if f.State == api.Pending {
		return badge{api.ToneOf(f.Severity, f.State), string(f.Severity) + ", pending"}
	}
	return badge{api.ToneOf(f.Severity, f.State), string(f.Severity)}
}

// Alike leads to each finding of its name.
func (f findingView) Alike() string { return address("./finding", f.Cluster, "alert", f.Name) }

// chips is the names of one kind.
type chips struct {
	Key, Label  string
	Shown, Rest []link
}

// Affects lists whom it names. A rest that is too long to send with every refresh ends in a link.
func (f findingView) Affects() (kinds []chips) {
	for i, all := range linksOf(f.Cluster, f.Affected) {
		noun := [...]string{"broker", "group", "topic"}[i]
		kind := chips{key(f.key, noun), plural(all.Len-chipsShown, "more "+noun), all.Cut(0, chipsShown).All(), all.Cut(chipsShown, words.MostOpened).All()}
		if all.Len > chipsShown+words.MostOpened {
			kind.Rest = append(kind.Rest, link{"All " + plural(all.Len, noun), address("./finding", f.Cluster, "id", f.ID) + "#names"})
		}
		if all.Len > 0 {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

type findingPage struct {
	frame
	IncidentsLink, Blind string
	Findings             paged[findingView]
	// Names is empty unless one finding is asked for by its id.
	Names paged[link]
}

// serveFinding is where an alert's finding_url leads.
func (s *site) serveFinding(q *request) {
	q.fromAlert()
	c, filter := q.cluster(), q.filter()
	page, findings := findingPage{frame: s.clusterFrame(q, "Findings", c), IncidentsLink: "./incidents", Blind: c.Blind()}, c.Findings(filter)
	if id, given := q.text("id").Get(); !given {
		page.IncidentsLink += "?" + q.query.Encode()
	} else if findings = c.Finding(id); findings.Len > 0 {
		one := findings.At(0)
		filter.Alert, page.Names = one.Name, paginate(allLinksOf(one.Cluster, one.Affected), words.MostOpened, q.query, "names")
	}
	if filter.Alert != "" {
		page.Title = formatID(filter.Alert)
	}
	page.Findings = pageFindings(c.Snapshot, findings, q.query)
	s.answer(q, page.frame, "finding.html", page)
}
