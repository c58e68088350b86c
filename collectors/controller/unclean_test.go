package controller

import (
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func TestUncleanElectionsCountOnceAcrossControllersAndRestarts(t *testing.T) {
	node := func(started int64, count float64) *mbeans.Node {
		return &mbeans.Node{StartTime: opt.Of(time.Unix(started, 0)), UncleanElections: opt.Of(count)}
	}
	var past uncleanElections
	for i, step := range []struct {
		a, b *mbeans.Node
		want float64
	}{
		{node(1, 2), node(1, 2), 2},
		{node(1, 3), node(1, 3), 3},
		{nil, node(1, 4), 4},
		{node(1, 4), node(1, 4), 4},
		{nil, node(2, 1), 4},
		{nil, node(2, 2), 5},
	} {
		c := &snapshot.Cluster{Brokers: []snapshot.Broker{{ID: 1, MBeans: step.a}, {ID: 2, MBeans: step.b}}}
		if past.compare(&poll.Round{Config: config.DefaultCluster()}, c); c.Controller.UncleanElections != opt.Of(step.want) {
			t.Errorf("poll %d: got %+v, want %v", i, c.Controller.UncleanElections, step.want)
		}
	}
}
