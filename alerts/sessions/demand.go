package sessions

import (
	"fmt"
	"math"

	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const (
	slotsSetting = "max.incremental.fetch.session.cache.slots"
	// cacheShards is the number of equal parts into which Kafka 3.8 and later split the slots.
	cacheShards = 8
	// headroom allows for deploys, during which old and new consumers both hold a slot.
	headroom = 1.5
)

// demand words how many sessions a broker is asked to hold.
type demand struct{ snapshot.Demand }

func (d demand) slotsNeeded() int {
	return int(math.Ceil(float64(d.ConsumersAfterLoss+d.Followers)*headroom/cacheShards)) * cacheShards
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
		d.slotsNeeded(), consumers, words.Count(d.Followers, "follower"), headroom, cacheShards)
}
