package lab

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Tool runs one of Kafka's command-line tools against the cluster and returns what it printed.
// The name is the script's, without "kafka-" and ".sh". --bootstrap-server is added unless given.
func (c *Cluster) Tool(ctx context.Context, name string, args ...string) (string, error) {
	class, err := c.kafka.toolClass(name)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--bootstrap-") }) {
		n, err := c.healthyBroker()
		if err != nil {
			return "", err
		}
		args = append([]string{"--bootstrap-server", n.Addr}, args...)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	output, err := runToEnd(ctx, c.kafka.java(nil, nil, class, args...))
	if err != nil {
		return output, fmt.Errorf("kafka-%s %s: %w", name, strings.Join(args, " "), err)
	}
	return output, nil
}

func (d distribution) toolClass(name string) (string, error) {
	const tools = "org.apache.kafka.tools."
	classes := map[string]string{
		"acls":                tools + "AclCommand",
		"broker-api-versions": tools + "BrokerApiVersionsCommand",
		"configs":             tools + "ConfigCommand",
		"consumer-groups":     tools + "consumer.group.ConsumerGroupCommand",
		"delete-records":      tools + "DeleteRecordsCommand",
		"features":            tools + "FeatureCommand",
		"get-offsets":         tools + "GetOffsetShell",
		"groups":              tools + "GroupsCommand",
		"leader-election":     tools + "LeaderElectionCommand",
		"log-dirs":            tools + "LogDirsCommand",
		"metadata-quorum":     tools + "MetadataQuorumCommand",
		"reassign-partitions": tools + "reassign.ReassignPartitionsCommand",
		"share-groups":        tools + "consumer.group.ShareGroupCommand",
		"streams-groups":      tools + "streams.StreamsGroupCommand",
		"topics":              tools + "TopicCommand",
		"transactions":        tools + "TransactionsCommand",
	}
	class, known := classes[name]
	if !known {
		return "", fmt.Errorf("unknown Kafka tool %q: want one of %s", name, strings.Join(slices.Sorted(maps.Keys(classes)), ", "))
	}
	// Releases move tools from Scala to Java one by one, so the jars decide.
	if scala := "kafka.admin." + strings.TrimPrefix(class, tools); d.brokerJarHas(scala) {
		return scala, nil
	}
	return class, nil
}

func (d distribution) brokerJarHas(class string) bool {
	at := slices.IndexFunc(d.jars, func(jar string) bool { return strings.HasPrefix(filepath.Base(jar), "kafka_") })
	jar, err := zip.OpenReader(d.jars[at])
	if err != nil {
		return false
	}
	defer func() { _ = jar.Close() }()
	_, err = fs.Stat(jar, strings.ReplaceAll(class, ".", "/")+".class")
	return err == nil
}
