package lag

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestAStepGivesBackItsPositions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	offset := func() int64 {
		return []int64{0, -1, math.MaxInt64, random.Int64(), random.Int64N(1000)}[random.IntN(5)]
	}
	for partitions := range 3 * usualPartitions {
		positions := make([]position, partitions)
		for p := range positions {
			positions[p] = position{offset(), offset()}
		}
		taken := newStep(1, positions)
		if got := taken.positions(nil); !slices.Equal(got, positions) || !reflect.DeepEqual(restoreStep(taken.save()), taken) {
			t.Fatalf("got %v and stored %v, want %v", got, taken.save(), positions)
		}
	}
}
