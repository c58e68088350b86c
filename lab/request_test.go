package lab

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestFaultsRefuseAStrangerOnTheNodesPort(t *testing.T) {
	stranger, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID("somebody-else"))
	check(t, err)
	defer stranger.Close()
	stranger.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		t.Error("the stranger was sent a fetch")
		return nil, nil, false
	})
	client, err := kgo.NewClient(clientOptions(stranger.ListenAddrs())...)
	check(t, err)
	defer client.Close()

	n := &Node{cluster: &Cluster{ID: "ours"}, run: &nodeRun{Process: &Process{}, client: client}}
	wantError(t, n.SessionNotFound(t.Context(), 1), "does not belong to the lab's cluster")
}
