package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/saved"
)

// A record's name is its cluster's prefix, a slash and one of these. That of a page of incidents goes on with the page's.
const (
	headPart      = "head"
	latestPart    = "latest"
	alertsPart    = "alerts"
	progressPart  = "progress"
	standingPart  = "standing"
	settingsPart  = "settings"
	growthPart    = "growth"
	seriesPart    = "series"
	eventsPart    = "events"
	newEventsPart = "new-events"
	pagePart      = "incidents/"
)

func prefixOf(cluster saved.Identity) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(cluster.Name), cluster.Name, cluster.ID)))
}

func split(name string) (prefix, part string) {
	prefix, part, _ = strings.Cut(name, "/")
	return prefix, part
}

func isHead(name string) bool { return strings.HasSuffix(name, "/"+headPart) }

// parts returns the parts that a cluster has, without its incidents, as gob takes them.
func parts(c *saved.Cluster) map[string]any {
	all := map[string]any{}
	addPart(all, headPart, c.Head)
	addPart(all, latestPart, c.Latest)
	addPart(all, alertsPart, c.Alerts)
	addPart(all, progressPart, c.Progress)
	addPart(all, standingPart, c.Standing)
	addPart(all, settingsPart, c.Settings)
	addPart(all, growthPart, c.Growth)
	addPart(all, seriesPart, c.Series)
	addPart(all, eventsPart, c.Events)
	addPart(all, newEventsPart, c.NewEvents)
	return all
}

func addPart[T any](all map[string]any, name string, part *T) {
	if part != nil {
		all[name] = part
	}
}

func encodeParts(c *saved.Cluster, into records) (err error) {
	prefix := prefixOf(c.Head.Identity) + "/"
	for name, part := range parts(c) {
		if into[prefix+name], err = encodeRecord(prefix+name, part); err != nil {
			return err
		}
	}
	return nil
}

// encodePage adds one page of incidents, or deletes it if it is empty.
func encodePage(c *saved.Cluster, page string, into records) (size int, err error) {
	name := prefixOf(c.Head.Identity) + "/" + pagePart + page
	if into[name] = nil; len(c.Incidents[page]) > 0 {
		into[name], err = encodeRecord(name, c.Incidents[page])
	}
	return len(into[name]), err
}

func encodeRecord(name string, part any) (sealed []byte, err error) {
	var content bytes.Buffer
	err = gob.NewEncoder(&content).Encode(part)
	return seal(name, content.Bytes()), err
}

func decodeRecord(sealed []byte, into any) error {
	return gob.NewDecoder(bytes.NewReader(contentOf(sealed))).Decode(into)
}

// decode fills in the parts that c has from one cluster's records.
func decode(found records, c *saved.Cluster) (err error) {
	wanted := parts(c)
	for name, sealed := range found {
		_, part := split(name)
		if page, isPage := strings.CutPrefix(part, pagePart); isPage && c.Incidents != nil {
			var incidents []*incident.Incident
			err = errors.Join(err, decodeRecord(sealed, &incidents))
			c.Incidents[page] = incidents
		} else if into := wanted[part]; into != nil {
			err = errors.Join(err, decodeRecord(sealed, into))
		}
	}
	return err
}

func decodeHeads(found records) (map[string]saved.Head, error) {
	heads := map[string]saved.Head{}
	for name, sealed := range found {
		var head saved.Head
		if err := decodeRecord(sealed, &head); err != nil {
			return nil, err
		}
		prefix, _ := split(name)
		heads[prefix] = head
	}
	return heads, nil
}

// absorb gives a write whatever an earlier one of its cluster has, and it lacks.
func (w *Write) absorb(earlier *Write) {
	keep(&w.Replaces, earlier.Replaces)
	keep(&w.Latest, earlier.Latest)
	keep(&w.Alerts, earlier.Alerts)
	keep(&w.Progress, earlier.Progress)
	keep(&w.Standing, earlier.Standing)
	keep(&w.Settings, earlier.Settings)
	keep(&w.Growth, earlier.Growth)
	keep(&w.Series, earlier.Series)
	keep(&w.Events, earlier.Events)
	keep(&w.NewEvents, earlier.NewEvents)
	pages := incident.Pages{}
	maps.Copy(pages, earlier.Incidents)
	maps.Copy(pages, w.Incidents)
	w.Incidents = pages
}

func keep[T any](part **T, earlier *T) {
	if *part == nil {
		*part = earlier
	}
}
