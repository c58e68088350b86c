package incident

import (
	"context"
	"log/slog"

	"github.com/epochwatch/epochwatch/internal/words"
)

// logAll gives each incident a line, or each rule one where it has many.
func logAll(log *slog.Logger, level slog.Level, one, many string, incidents []*Incident) {
	for _, alike := range groupBy(incidents, func(i *Incident) string { return i.Name }) {
		if len(alike) > mostApart {
			log.Log(context.Background(), level, many, "alert", alike[0].Name, "severity", alike[0].Severity, "count", len(alike), "affected", affectedBy(alike).String(), "wave", alike[0].Wave)
			continue
		}
		for _, i := range alike {
			attrs := []any{"alert", i.Name, "severity", i.Severity, "incident", i.ID, "description", words.Inert(i.Description)}
			if !i.Open() {
				attrs = append(attrs, "lasted", words.Span(i.End.Sub(i.Start)))
			}
			log.Log(context.Background(), level, one, attrs...)
		}
	}
}
