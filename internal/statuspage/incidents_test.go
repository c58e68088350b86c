package statuspage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"golang.org/x/net/html"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func pastStall(n int, group string) *incident.Incident {
	id, start := fmt.Sprint("stall-", n), noon().Add(time.Duration(n-200)*time.Hour)
	finding := &api.Finding{Summary: group, Verdict: group, Evidence: []string{group}, Action: group}
	return &incident.Incident{
		ID: id, Wave: id, Start: start, Fired: start.Add(time.Minute), End: start.Add(4 * time.Minute), Worst: 3, AtWorst: finding, AtEnd: finding,
		Subject: incident.Subject{Name: "KafkaConsumerGroupStalled", Severity: api.Critical, Description: group, Unit: "partitions", Affected: api.Affected{Groups: []string{group}, Topics: []string{"orders"}}},
		Events:  []snapshot.Event{{Time: start, Kind: snapshot.Join, Group: group, Evidence: group}},
		Curve:   incident.Curve{Start: start, Step: time.Minute, Values: []float64{1, 3, 2}},
	}
}

func withIncidents(name string, book ...*incident.Incident) cluster {
	c := watched(healthy("shop"))
	c.Name, c.Incidents = name, book
	return c
}

func TestFromAGroupToItsPostMortem(t *testing.T) {
	site := serve(withIncidents("", pastStall(1, "shop"), pastStall(2, "deleted")))
	page := open(t, site, "/group?id=shop").click("#incidents", "KafkaConsumerGroupStalled")
	page.expect("#ended", "2025-12-24 05:04:00 UTC, after 4m")
	if line := attribute(page.all("#value .line")[0], "d"); line != "M0 18.3H29L30 1.0H60L61 9.7H90" {
		t.Errorf("the chart is %s", line)
	}
	if export := page.click("#links", "Markdown for a post-mortem").Body.String(); !strings.Contains(export, "- **Worst value:** 3 (partitions)") {
		t.Errorf("the export is:\n%s", export)
	}
	open(t, site, "/group?id=deleted").expect("#incidents .text", "deleted")
	open(t, site, "/").click("header", "Incidents").expect(".incident .text", "deleted", "shop")
}

func TestTheListIsFilteredAndPaged(t *testing.T) {
	var many incident.Book
	for n := range 120 {
		many = append(many, pastStall(n, fmt.Sprint("group-", n%60)))
	}
	many[7].End, many[9].Affected.Brokers = time.Time{}, []int32{0}
	site := serve(withIncidents("a", many...), withIncidents("b", pastStall(150, "group-1")))
	list := func(query string) (ids []string) {
		for query != "" {
			var page api.Incidents
			if err := json.Unmarshal(open(t, site, "/api/v1/incidents"+query).Body.Bytes(), &page); err != nil || page.Incidents == nil {
				t.Fatalf("%s: %v", query, err)
			}
			for _, row := range page.Incidents {
				ids = append(ids, strings.TrimPrefix(row.ID, "stall-"))
			}
			query = page.Next
		}
		return ids
	}
	if all := words.Distinct(list("?topic=orders")); len(all) != 121 || fmt.Sprint(list("?limit=7")[:3]) != "[7 150 119]" {
		t.Errorf("got %d, beginning with %v", len(all), list("?limit=7")[:3])
	}
	for query, want := range map[string]string{"?group=group-1&limit=2": "[150 61 1]", "?group=group-1&cluster=b&topic=&broker=": "[150]", "?broker=0": "[9]", "?topic=other": "[]", "?page=4": "[]"} {
		if got := fmt.Sprint(list(query)); got != want {
			t.Errorf("%s gives %s, want %s", query, got, want)
		}
	}
	for query, want := range map[string]int{"broker=x": 400, "limit=0": 400, "limit=501": 400, "page=-1": 400, "cluster=c": 404, "id=gone": 404} {
		if reply := open(t, site, "/api/v1/incidents?"+query); reply.Code != want || !strings.HasPrefix(reply.Body.String(), `{"error":`) {
			t.Errorf("%s gives %d: %s", query, reply.Code, reply.Body)
		}
	}
	if open(t, site, "/incidents?id=stall-1&format=pdf").Code != http.StatusBadRequest {
		t.Error("an unknown format passes")
	}
}

func TestAnIDStaysTextInAnIncident(t *testing.T) {
	for _, id := range []string{"<script>alert(1)</script>", "a|b\n# c", "[x](http://a.example) ![y](z) www.a.example me@a.example", "`a` **b** __c__ _d_ ~~e~~ &amp; \\* f_g", "\xff\x1b[31m"} {
		site := serve(withIncidents("", pastStall(1, id)))
		page := open(t, site, "/incidents?id=stall-1")
		page.expect(".lead", words.Inert(id))
		var rendered bytes.Buffer
		if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert(page.follow("?id=stall-1&format=markdown").Body.Bytes(), &rendered); err != nil {
			t.Fatal(err)
		}
		page.root, _ = html.Parse(&rendered)
		page.expect("td", "2025-12-24 05:00:00 UTC", "join", words.Inert(id))
		for _, element := range []string{"a", "img", "code", "em", "del", "td strong"} {
			page.expect(element)
		}
	}
}
