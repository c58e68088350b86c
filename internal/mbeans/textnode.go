package mbeans

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// Squashed beginnings of names.
const (
	requestsPrefix = "kafkanetworkrequestmetrics"
	appInfoPrefix  = "kafkaserverapp" // of app-info: jmx_exporter 1.x drops a final _info
	processStart   = "processstarttimeseconds"
)

var errNoNodeSeries = errors.New("the page has no metrics of a Kafka broker or controller: the JVM is starting, " +
	"its rules drop them all, or this is another exporter (on Amazon MSK use port 11001)")

// routineRequests has, for every node, a request that it has served: epochwatch itself sends the first two
// to brokers, and the rest reach controllers.
var routineRequests = []string{"ApiVersions", "Metadata", "BrokerHeartbeat", "Vote", "BeginQuorumEpoch"}

// fetchKinds are names under which Kafka counts a Fetch a second time.
var fetchKinds = []string{"FetchConsumer", "FetchFollower"}

// nodePage builds a Node from Prometheus text.
type nodePage struct {
	nodeReading
	attributes map[string]nodeAttribute // by stem
	prefixes   []string                 // of the families that hold them

	// byVersion holds RequestsPerSec, which stands in where TotalTimeMs is not shown.
	byVersion    map[requestVersion]float64
	fetched      bool // whether any count shows that the node has served a fetch
	processStart float64
	// namesPartitions is true if the page has the partitions' own UnderMinIsr gauges.
	namesPartitions bool

	saw evidence
}

type requestVersion struct{ request, version string }

// evidence is what a page gives away about its node and its exporter.
type evidence struct {
	kafka, broker, controller, zooKeeper bool
	jmxExporter, reporterNames           bool
}

func newNodePage() *nodePage {
	p := &nodePage{attributes: map[string]nodeAttribute{}, prefixes: []string{appInfoPrefix, processStart, handlersPrefix}}
	for _, a := range nodeAttributes {
		p.attributes[attributeStem(a.bean, "", a.attribute)] = a
		p.attributes[attributeStem(a.bean, "total", a.attribute)] = a
		p.prefixes = append(p.prefixes, typePrefix(a.bean))
	}
	return p
}

func (p *nodePage) wants(family string) bool {
	p.saw.family(family)
	if rest, ok := strings.CutPrefix(family, requestsPrefix); ok {
		return stem(rest) == "" || hasAnyPrefix(rest, "errors", "requests", "totaltimems", p99Attribute)
	}
	if rest, ok := strings.CutPrefix(family, partitionPrefix); ok {
		return stem(rest) == "" || stem(rest) == underMinISRName
	}
	return hasAnyPrefix(family, p.prefixes...)
}

func (p *nodePage) add(family string, s sample) {
	if strings.HasPrefix(family, appInfoPrefix) {
		p.addAppInfo(family, s)
		return
	}
	if p.addLoad(family, s) {
		return
	}
	name := sampleStem(family, s)
	if a, ok := p.attributes[name]; ok {
		a.set(&p.nodeReading, s.value)
	} else if meter, ok := strings.CutPrefix(name, requestsPrefix); ok && s.labels["request"] != "" {
		p.addRequestMeter(meter, s)
	} else if name == processStart {
		p.processStart = s.value
	}
}

func (p *nodePage) addAppInfo(family string, s sample) {
	if id, err := strconv.ParseInt(s.labels["id"], 10, 32); err == nil {
		p.ID = opt.Of(int32(id))
	}
	if version := s.labels["version"]; version != "" {
		p.Version = version
	}
	// A rule that puts the time in a label gives the sample the value 1.
	if strings.HasSuffix(family, "starttimems") && s.value > 1 {
		p.setStartTime(s.value)
	}
}

func (p *nodePage) addRequestMeter(meter string, s sample) {
	request := s.labels["request"]
	p.saw.request(request)
	if s.value > 0 && (request == "Fetch" || slices.Contains(fetchKinds, request)) {
		p.fetched = true
	}
	switch meter {
	case "totaltimems":
		if slices.Contains(countedRequests, request) {
			put(&p.Requests, request, s.value)
		}
	case "requests":
		put(&p.byVersion, requestVersion{request, s.labels["version"]}, s.value)
	case "errors":
		name := s.labels["error"]
		if name == "" {
			return
		}
		// NONE is deleted at the end. Until then it shows that the endpoint lets error meters through.
		put(&p.Errors, RequestError{request, name}, s.value)
	}
}

func (p *nodePage) node() (Node, error) {
	if !p.saw.kafka {
		return Node{}, errNoNodeSeries
	}
	p.finishRequests()
	p.finishErrors()
	if p.namesPartitions && !p.UnderMinISR.Known {
		p.UnderMinISR = opt.Of(float64(len(p.UnderMinISRNames)))
	}
	if !p.StartTime.Known {
		p.setStartTime(p.processStart * 1000)
	}
	// MBeans come and go while a broker starts and stops, and no filter is to blame.
	if state, known := p.brokerState.Get(); !known || state == brokerRunning {
		shown := p.Node
		if !p.hasRequest("Fetch") || p.saw.role().broker && !p.hasRequest("Heartbeat") {
			shown.Requests = nil // some counts call for the same lines as none
		}
		p.Hidden = hiddenFrom(shown, p.saw.role(), p.saw.filter())
	}
	return p.Node, nil
}

func (p *nodePage) hasRequest(request string) bool {
	_, has := p.Requests[request]
	return has
}

// showsEveryRequest judges a family of meters by its sums for each request. Kafka creates meters on first use,
// so a missing one is 0, unless the endpoint's filter picks by request.
func (p *nodePage) showsEveryRequest(sums map[string]float64) bool {
	shown := func(request string) bool {
		_, ok := sums[request]
		return ok
	}
	return slices.ContainsFunc(routineRequests, shown) && (shown("Fetch") || !p.fetched)
}

// finishRequests falls back on RequestsPerSec.
func (p *nodePage) finishRequests() {
	sums := map[string]float64{}
	for key, count := range p.byVersion {
		sums[key.request] += count
	}
	missingIsZero := p.showsEveryRequest(sums)
	// TotalTimeMs of Heartbeat suggests that all of these histograms are shown, and so which requests the node has.
	complete := p.hasRequest("Heartbeat")
	for _, request := range countedRequests {
		expected := request == "Fetch" || !complete && p.saw.role().broker
		if !p.hasRequest(request) && (sums[request] > 0 || missingIsZero && expected) {
			put(&p.Requests, request, sums[request])
		}
	}
}

func (p *nodePage) finishErrors() {
	successes := map[string]float64{}
	for key, count := range p.Errors {
		if key.Error == noError {
			successes[key.Request] = count
			delete(p.Errors, key)
		}
	}
	// A broker that has only ever refused fetches has no NONE for them.
	for key := range p.Errors {
		if key.Request == "Fetch" {
			successes[key.Request] = 0
		}
	}
	p.AllErrors = p.showsEveryRequest(successes)
}

func (e *evidence) family(name string) {
	mark := func(seen *bool, prefixes ...string) { *seen = *seen || hasAnyPrefix(name, prefixes...) }
	mark(&e.broker, "kafkaserverreplicamanager", "kafkaserverfetchsessioncache", "kafkaservergroupcoordinator",
		"kafkacoordinator", "kafkaclusterpartition")
	mark(&e.controller, "kafkacontrollerkafkacontroller", "kafkacontrollercontrollerstats")
	mark(&e.zooKeeper, "kafkaserversessionexpirelistener", "kafkaserverzookeeperclientmetrics",
		"kafkacontrollerkafkacontrollercontrollerstate", "kafkacontrollercontrollerchannelmanager")
	mark(&e.kafka, "kafkaserver", "kafkanetwork", "kafkalog")
	e.kafka = e.kafka || e.broker || e.controller || e.zooKeeper
	mark(&e.jmxExporter, "jmxscrape", "jmxexporter", "jmxconfig")
	e.reporterNames = e.reporterNames || strings.HasSuffix(name, "persectotal")
}

func (e *evidence) request(name string) {
	switch name {
	case "Produce", "Heartbeat", "ListOffsets", "ListGroups":
		e.broker = true
	case "BrokerHeartbeat":
		e.controller = true
	case "UpdateMetadata", "LeaderAndIsr":
		e.zooKeeper = true
	}
}

// role takes a node for a KRaft broker unless the page shows otherwise.
func (e *evidence) role() role {
	return role{broker: e.broker || e.zooKeeper || !e.controller, raft: !e.zooKeeper, zooKeeper: e.zooKeeper}
}

func (e *evidence) filter() filter {
	if e.reporterNames && !e.jmxExporter {
		return reporterFilter
	}
	return exporterFilter
}
