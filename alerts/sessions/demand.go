package sessions

import (
	"fmt"

	"github.com/epochwatch/epochwatch/internal/requestlog"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const slotsSetting, cacheShards = requestlog.SlotsSetting, requestlog.Shards

// demand words how many sessions a broker is asked to hold.
type demand struct{ snapshot.Demand }

func (d demand) slotsNeeded() int {
	return requestlog.SlotsFor(d.ConsumersAfterLoss + d.Followers)
}

func (d demand) String() string {
	text := fmt.Sprintf("Known demand is %s: %s reading this broker", words.Count(d.Sessions(), "session"), words.Count(d.Consumers, "group member"))
	if d.Followers > 0 {
		text += fmt.Sprintf(" + %s x %d num.replica.fetchers", words.Count(d.Peers, "other broker"), d.Fetchers)
	}
	if !d.Complete {
		return text + ". Some groups are filtered or unreadable, so it is a lower bound."
	}
	return text + ". Readers outside groups are not counted."
}

// sum shows how slotsNeeded came about.
func (d demand) sum() string {
	consumers := words.Count(d.ConsumersAfterLoss, "consumer")
	if d.ConsumersAfterLoss > d.Consumers {
		consumers += " with one broker down"
	}
	return fmt.Sprintf("%d slots = (%s + %s) x %v, rounded up to a multiple of %d.",
		d.slotsNeeded(), consumers, words.Count(d.Followers, "follower"), requestlog.Headroom, cacheShards)
}
