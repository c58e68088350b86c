package sessions

import (
	"fmt"
	"strconv"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/requestlog"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// A capture speaks for an alert if it ended no more than captureLead before the alert began. One for a note counts for noteMemory.
const captureLead, noteMemory = 10 * time.Minute, time.Hour

// capture returns the broker's request log, or that of a broker which could not be told from it. It is nil if there is none since the time.
func (c cache) capture() (log *snapshot.Capture, certain bool) {
	for _, id := range []int32{c.ID, snapshot.None} {
		if log, found := c.e.Captures[id]; found && log.Ended.After(c.capturedAfter) {
			return &log, id == c.ID || c.Demand.Peers == 0
		}
	}
	return nil, false
}

// traced gives the finding the verdict of the request log, if judge finds one there.
func (c cache) traced(f *api.Finding, judge func(*requestlog.Report) (requestlog.Verdict, bool)) bool {
	log, certain := c.capture()
	if log == nil {
		return false
	}
	v, found := judge(log.Report)
	if !found {
		return false
	}
	f.Cause, f.Confidence, f.Verdict, f.Action, f.Culprits = v.Cause, api.High, v.Text, v.Action, v.Culprits
	f.Evidence = append(f.Evidence, fmt.Sprintf("From %s of the request log, which ended %s.", words.Span(log.Span), c.e.Ago(log.Ended)))
	if !certain {
		f.Confidence = api.Medium
		f.Evidence = append(f.Evidence, "That log calls its broker "+c.e.Names(log.Addresses)+", which may be another one.")
	}
	if victims := log.With(requestlog.Victim); len(victims) > 0 {
		f.Evidence = append(f.Evidence, "Refused or evicted, through no fault of their own: "+rule.List(c.e, victims, func(a requestlog.Application) string { return a.Culprit().Name() })+".")
	}
	return true
}

// tracedCrowding tells a leak from a small cache.
func (c cache) tracedCrowding(f *api.Finding) bool {
	if c.traced(f, (*requestlog.Report).Leak) {
		f.Avoid, f.Confirm = "Do not raise "+slotsSetting+" or restart the broker: a leak fills any cache.", cacheEases
		return true
	}
	// Sessions that were abandoned just before the capture also leave readers waiting.
	tooSmall := func(r *requestlog.Report) (requestlog.Verdict, bool) {
		v := r.Crowding()
		return v, v.Cause == api.CacheTooSmall && float64(r.Demand.Sessions()) > clearFit*c.slots()
	}
	if c.traced(f, tooSmall) {
		f.Avoid, f.Confirm = keepConsumers, cacheEases
		return true
	}
	return false
}

// askForCapture makes the request log the next step. then is what follows if it names nobody.
func (c cache) askForCapture(f *api.Finding, then string) {
	f.Action = "Before any restart, capture a minute of this broker's request log and give it to epochwatch trace, which names the client. " + then
	f.Evidence = append(f.Evidence, requestlog.CaptureCost+" If --broker.log follows that file, this finding names the client too.")
	f.Changes = requestlog.Capture(strconv.Itoa(int(c.ID)), c.e.Tool)
	if log, _ := c.capture(); log != nil {
		f.Evidence = append(f.Evidence, "The last capture, "+c.e.Ago(log.Ended)+", does not explain it. "+log.Verdict().Text)
	}
}
