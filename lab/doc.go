// Package lab runs real Apache Kafka, Prometheus and Alertmanager on loopback
// ports, without Docker, and causes the faults that epochwatch must detect.
//
// Faults are methods of a [Cluster] or a [Node], and only [Start] makes those,
// so they cannot be aimed at anybody else's cluster. The package serves tests
// and the demo, and is never linked into epochwatch.
package lab
