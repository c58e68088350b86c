package statuspage

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func TestGroupPage(t *testing.T) {
	snap := healthy("billing")
	g := snap.Group("billing")
	g.Topics[0].Commits[1] = snapshot.Commit{
		Offset: 1000, Lag: opt.Of[int64](4000), Epoch: snapshot.None, Progress: snapshot.Frozen, StuckSince: noon().Add(-5 * time.Minute).UnixMilli(),
	}
	g.Members[0].Assigned = append(g.Members[0].Assigned, snapshot.Assignment{Topic: "hidden", Partitions: []int32{3}})
	page := open(t, serve(watched(snap)), "/group?id=billing")
	page.expect("#members td", "billing-client", "/10.0.0.7", "orders 0-1hidden 3", "–", "billing-member")
	page.expect("#partitions tbody tr",
		"orders-1 stalled 5 min 4,000 1,000 5,000 – 4 1 billing-client",
		"hidden-3 no commit seen – – – – – – billing-client",
		"orders-0 moving 600 4,400 5,000 4 4 1 billing-client")
}

func TestHostileIDsStayTextAndStayReachable(t *testing.T) {
	for id, shown := range map[string]string{
		`<script>alert(1)</script>`: `<script>alert(1)</script>`,
		`" onmouseover='x' <img>`:   `" onmouseover='x' <img>`,
		"a/b/../c?d=1&id=e#f%2F+;":  "a/b/../c?d=1&id=e#f%2F+;",
		"..":                        "..",
		"line\r\nbreak":             `line\r\nbreak`,
		"\x1b[31mred\u202e":         `\x1b[31mred\u202e`,
		"bad\xff\x00":               `bad\xff\x00`,
		"":                          `""`,
		strings.Repeat("x", 32767):  strings.Repeat("x", 300) + "…",
	} {
		snap := healthy(id)
		snap.Events = []snapshot.Event{{Kind: snapshot.Departure, Group: id, Evidence: id}}
		home := open(t, serve(watched(snap, stall(id))), "/")
		for _, page := range []visit{home.click("#groups", shown), home.click("#events", shown), home.click("#findings", "group "+shown)} {
			page.expect("#group-id", shown)
		}
		for _, page := range []visit{home, home.click("#groups", shown), home.follow(groupLink("", id+"-gone").Href)} {
			body := page.Body.String()
			if !utf8.ValidString(body) || strings.ContainsFunc(body, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
				t.Errorf("%.20q: %.40s holds unprintable characters", id, page.address)
			}
			if len(page.all("main script"))+len(page.all("main img")) > 0 {
				t.Errorf("%.20q became markup", id)
			}
		}
	}
}

func TestFormatRuns(t *testing.T) {
	if got, want := formatRuns([]int32{0, 1, 2, 7, 9, 10}), "0-2, 7, 9-10"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
