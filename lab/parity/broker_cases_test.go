package parity

import (
	"math"
	"time"
)

func brokerScenarios() []scenario {
	const (
		underMin, tooFew     = "KafkaUnderMinISR", "KafkaTooFewReplicas"
		filling, full        = "KafkaDiskFilling", "KafkaDiskNearlyFull"
		offline              = "KafkaLogDirOffline"
		overloaded, canaries = "KafkaBrokerOverloaded", "KafkaCanaryFailing"

		refusing = `kafka_topic_under_min_isr_partitions{topic="t"}`
		misfits  = `kafka_topic_too_few_replicas_partitions{topic="t"}`
		online   = `kafka_broker_log_dir_online{broker="1", dir="/data"}`
		idle     = `kafka_broker_request_handler_idle_ratio{broker="1"}`
		p99      = `kafka_broker_request_p99_seconds{broker="1", request="Produce"}`
		requests = `kafka_broker_requests_total{broker="1", request="Produce"}`
		metered  = `kafka_broker_metrics_up{broker="1"}`
		canary   = `kafka_canary_up{broker="1"}`
	)
	never := math.Inf(1)
	disk := func(free, secondsLeft float64) series {
		return series{
			`kafka_broker_log_dir_free_bytes{broker="1", dir="/data"}`: gauge(60, free), `kafka_broker_log_dir_total_bytes{broker="1", dir="/data"}`: always(100),
			`kafka_broker_log_dir_until_full_seconds{broker="1", dir="/data"}`: gauge(never, secondsLeft), online: always(1),
		}
	}
	return []scenario{
		{rule: underMin, name: "refused", series: series{refusing: gauge(0, 2), `kafka_topic_partitions{topic="t"}`: always(3)}, says: "2 partition(s) of t are under min.insync.replicas, so acks=all writes fail."},
		{rule: underMin, name: "only counted", series: series{"kafka_unplaced_under_min_isr_partitions": gauge(0, 2)}, says: "2 partition(s) are under min.insync.replicas, so acks=all writes fail."},
		{rule: underMin, name: "a quick restart", series: series{refusing: gauge(0, 2)}, lasts: 90 * time.Second},

		{rule: tooFew, name: "one replica", series: series{misfits: gauge(absent(), 3), refusing: always(0)}, says: "The replication factor of 3 partition(s) of t is below min.insync.replicas."},
		{rule: tooFew, name: "mended at once", series: series{misfits: gauge(absent(), 3), refusing: always(0)}, lasts: 3 * time.Minute},

		{rule: filling, name: "85%", series: disk(14, never), says: "The volume of /data on broker 1 is 86% full."},
		{rule: filling, name: "in five hours", series: disk(50, 5*3600), says: "The volume of /data on broker 1 is 50% full, and will be full within 6h."},
		{rule: filling, name: "84%, and in seven hours", series: disk(16, 7*3600)},
		{rule: full, name: "95%", series: disk(4, never), says: "The volume of /data on broker 1 is 96% full."},
		{rule: full, name: "in 50 minutes", series: disk(50, 3000), says: "The volume of /data on broker 1 is 50% full, and will be full within 1h."},
		{rule: full, name: "94%, and in 70 minutes", series: disk(6, 4200)},

		{rule: offline, name: "offline", series: series{online: gauge(1, 0)}, says: "Log directory /data of broker 1 is offline, with every replica on it."},
		{rule: offline, name: "may not ask", series: series{online: gauge(1, absent())}},

		{rule: overloaded, name: "busy", series: series{idle: gauge(0.9, 0.1), metered: always(1)}, says: "The request handlers of broker 1 are busy for 90% of the time."},
		{
			rule: overloaded, name: "slow", series: series{p99: gauge(0.01, 2), requests: counter(50, 50), metered: always(1)},
			says: "The slowest 1% of Produce requests take 2.0 s on broker 1.",
		},
		{rule: overloaded, name: "one slow request on a quiet broker", series: series{p99: gauge(0.01, 2), requests: counter(0.1, 0.1), metered: always(1)}},
		{rule: overloaded, name: "a burst", series: series{idle: gauge(0.9, 0.1), metered: always(1)}, lasts: 8 * time.Minute},

		{rule: canaries, name: "fails", series: series{canary: gauge(1, 0)}, says: "The canary fails on broker 1, so clients of its partitions probably fail too."},
		{rule: canaries, name: "an election", series: series{canary: gauge(1, 0)}, lasts: time.Minute},
	}
}
