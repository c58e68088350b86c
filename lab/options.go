package lab

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Shape is the layout of a cluster. Brokers have ids from 1, separate controllers from 101.
type Shape string

// The shapes that the lab can start.
const (
	Single           Shape = "single"            // one node that is broker and controller
	ThreeBrokers     Shape = "three-brokers"     // one controller and three brokers
	ThreeControllers Shape = "three-controllers" // three controllers and one broker
	ZooKeeper        Shape = "zookeeper"         // ZooKeeper and two brokers, on Kafka 3.9
)

// LogLayout is the format of the nodes' log files.
type LogLayout string

// The layouts: Kafka's stock pattern, and Log4j's JsonTemplateLayout with its default template.
const (
	PlainLog LogLayout = "plain"
	JSONLog  LogLayout = "json"
)

// Options describes a cluster. The zero value is one node of the newest Kafka.
type Options struct {
	Version string
	Shape   Shape
	// Brokers overrides the number of brokers of any shape but Single.
	Brokers int
	// Properties go into every node's server.properties, over the lab's own.
	Properties map[string]string
	// FormatArgs are added to "kafka-storage format", for example --add-scram.
	FormatArgs []string
	LogLayout  LogLayout
	// Configure may change each node before its first start.
	Configure func(*NodeConfig) error
	// Progress, if set, is told about downloads.
	Progress io.Writer
}

// withDefaults fills in what was left out, and rejects what cannot be started.
func (o Options) withDefaults() (Options, error) {
	o.Shape, o.LogLayout = cmp.Or(o.Shape, Single), cmp.Or(o.LogLayout, PlainLog)
	brokers, known := map[Shape]int{Single: 1, ThreeBrokers: 3, ThreeControllers: 1, ZooKeeper: 2}[o.Shape]
	o.Brokers = cmp.Or(o.Brokers, brokers)
	if o.Shape == ZooKeeper {
		o.Version = cmp.Or(o.Version, Kafka39)
	}
	o.Version = cmp.Or(o.Version, Kafka44)
	switch {
	case !known:
		return o, fmt.Errorf("unknown shape %q: want %s, %s, %s or %s", o.Shape, Single, ThreeBrokers, ThreeControllers, ZooKeeper)
	case o.Shape == ZooKeeper && !strings.HasPrefix(o.Version, "3."):
		return o, fmt.Errorf("version %s has no ZooKeeper mode: use %s", o.Version, Kafka39)
	case o.Shape == Single && o.Brokers != 1:
		return o, errors.New("the single shape has one broker: choose another shape")
	case o.Brokers < 1 || o.Brokers >= firstControllerID:
		return o, fmt.Errorf("%d brokers: want 1 to %d", o.Brokers, firstControllerID-1)
	case o.LogLayout != PlainLog && o.LogLayout != JSONLog:
		return o, fmt.Errorf("unknown log layout %q: want %s or %s", o.LogLayout, PlainLog, JSONLog)
	}
	return o, nil
}
