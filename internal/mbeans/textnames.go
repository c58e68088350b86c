package mbeans

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/internal/jmx"
)

// Every naming scheme spells out an MBean's domain, type, and name or attribute, in that order. They differ in:
//
//	case and separators            kafka_server_raftmetrics_current_epoch
//	suffixes                       …_errors_total, …_errorspersec, …_errorspersec_total
//	a word after the type          kafka_server_fetchsessioncache_total_numincrementalfetchsessions_value
//	the name key as a label        kafka_network_RequestMetrics_Count{name="ErrorsPerSec"}
//	the request key in the name    …_errorspersec_request_fetch{error="NONE"}
//	two keys in one label          …_errors_total{request="Fetch, error=NONE"}
//
// A stem is what remains without these differences, so no scheme has to be detected or configured.

// stem strips from a squashed name the suffixes that exporters add to, or leave on, a count or a value.
func stem(name string) string {
	for before := ""; name != before; { // the Value of an MBean whose own name ends in Count has two
		before = name
		for _, suffix := range []string{"total", "count", "value", "persec"} {
			name = strings.TrimSuffix(name, suffix)
		}
	}
	return name
}

// typePrefix is how the squashed names of all MBeans of this one's domain and type begin.
func typePrefix(bean string) string {
	domain, _, _ := strings.Cut(bean, ":")
	return squash(domain + jmx.Name(bean).Key("type"))
}

func attributeStem(bean, afterType, attribute string) string {
	return stem(typePrefix(bean) + afterType + squash(jmx.Name(bean).Key("name")+attribute))
}

// sampleStem also brings the sample's request and error labels to their usual form.
// It returns "" for a rate or a percentile that goes under the name of the count.
func sampleStem(family string, s sample) string {
	if _, isPercentile := s.labels["quantile"]; isPercentile {
		return ""
	}
	for _, label := range []string{"attribute", "aggregate"} {
		if attribute, ok := s.labels[label]; ok && stem(squash(attribute)) != "" {
			return ""
		}
	}
	if request, packed, ok := strings.Cut(s.labels["request"], ","); ok {
		key, value, _ := strings.Cut(packed, "=")
		s.labels[squash(key)] = value
		s.labels["request"] = request
	}
	if meter, request, ok := strings.Cut(family, "persecrequest"); ok && s.labels != nil {
		s.labels["request"] = requestSpelling(strings.TrimSuffix(request, "total"))
		return meter
	}
	if name, ok := s.labels["name"]; ok {
		return stem(stem(family) + squash(name))
	}
	return stem(family)
}

// requestSpelling restores Kafka's spelling of a request's squashed name. It returns "" for anything else.
func requestSpelling(squashed string) string {
	for _, name := range fetchKinds {
		if strings.EqualFold(name, squashed) {
			return name
		}
	}
	for key := range int16(kmsg.MaxKey + 1) {
		if name := kmsg.NameForKey(key); strings.EqualFold(name, squashed) {
			return strings.NewReplacer("SASL", "Sasl", "SCRAM", "Scram", "ACL", "Acl", "ID", "Id").Replace(name)
		}
	}
	return ""
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
