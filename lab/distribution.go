package lab

import (
	"context"
	"embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The Kafka releases that the lab is tested with.
const (
	Kafka44 = "4.4.0"
	Kafka40 = "4.0.2"
	Kafka39 = "3.9.2"

	log4jVersion = "2.25.5"
	oldestJava   = 17
)

//go:embed java/*.java
var javaSources embed.FS

// distribution is one Kafka release, ready to run.
type distribution struct {
	jars []string
	// classArchive holds the broker's classes already parsed and verified, which shortens every JVM's start.
	classArchive string
	progress     io.Writer
}

// Install downloads a Kafka release ahead of its first use. progress may be nil.
func Install(ctx context.Context, progress io.Writer, version string) error {
	_, err := install(ctx, progress, version)
	return err
}

func install(ctx context.Context, progress io.Writer, version string) (distribution, error) {
	javaVersion, err := checkJava(ctx)
	if err != nil {
		return distribution{}, err
	}
	jars, err := Resolve(ctx, progress,
		"org.apache.kafka:kafka_2.13:"+version,
		"org.apache.kafka:kafka-tools:"+version,
		"org.apache.kafka:kafka-streams:"+version,
		"org.apache.logging.log4j:log4j-core:"+log4jVersion,
		"org.apache.logging.log4j:log4j-api:"+log4jVersion,
		"org.apache.logging.log4j:log4j-1.2-api:"+log4jVersion, // Kafka 3 changes its log levels through this
		"org.apache.logging.log4j:log4j-slf4j-impl:"+log4jVersion,
		"org.apache.logging.log4j:log4j-layout-template-json:"+log4jVersion,
	)
	if err != nil {
		return distribution{}, err
	}
	d := distribution{jars: jars, progress: progress}
	const archive = "broker.jsa"
	name := "classes-" + version + "-" + digest(javaVersion+strings.Join(jars, ""))
	dir, err := cached(progress, name, "preparing Kafka "+version+" for quick starts", func(dir string) error {
		return d.recordClasses(ctx, version, filepath.Join(dir, archive))
	})
	d.classArchive = filepath.Join(dir, archive)
	return d, err
}

// recordClasses runs a broker once, so that the JVM archives the classes that it loaded.
func (d distribution) recordClasses(ctx context.Context, version, archive string) error {
	c, err := start(ctx, d, Options{Version: version, Configure: func(n *NodeConfig) error {
		n.JVMArgs = append(n.JVMArgs, "-XX:ArchiveClassesAtExit="+archive)
		return nil
	}})
	if err != nil {
		return err
	}
	defer c.Close()
	const name = "warm-up"
	if err := c.CreateTopic(ctx, name, 1, 1); err != nil {
		return err
	}
	if err := c.Produce(ctx, name, 0, 1); err != nil {
		return err
	}
	if err := c.Commit(ctx, name, name, 0, 1, 0); err != nil {
		return err
	}
	return c.Node(1).Stop(ctx)
}

// checkJava returns the JVM's description of itself, if it is new enough.
func checkJava(ctx context.Context) (string, error) {
	for _, program := range []string{"java", "javac"} {
		if err := require(program, installJDK); err != nil {
			return "", err
		}
	}
	output, err := exec.CommandContext(ctx, "java", "-version").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("java -version: %w: %s\ninstall %s", err, output, installJDK)
	}
	if match := regexp.MustCompile(`version "(\d+)`).FindSubmatch(output); match != nil {
		if major, _ := strconv.Atoi(string(match[1])); major < oldestJava {
			return "", fmt.Errorf("the java on the PATH is too old for Kafka:\n%sinstall %s", output, installJDK)
		}
	}
	return string(output), nil
}

// java builds a command for a JVM tuned to start quickly in little memory. Later JVM arguments override earlier ones.
func (d distribution) java(jvmArgs, classpath []string, mainClass string, args ...string) *exec.Cmd {
	tuning := []string{
		"-Xms64m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Xlog:disable", "-Djava.awt.headless=true", "-Djava.net.preferIPv4Stack=true",
	}
	if d.classArchive != "" {
		tuning = append(tuning, "-XX:SharedArchiveFile="+d.classArchive)
	}
	path := strings.Join(slices.Concat(d.jars, classpath), string(os.PathListSeparator))
	cmd := exec.Command("java", slices.Concat(tuning, jvmArgs, []string{mainClass}, args)...)
	cmd.Env = append(os.Environ(), "CLASSPATH="+path) // Keeps ps readable.
	return cmd
}

// compile builds one of the lab's Java programs against this release, once, and returns its class folder.
func (d distribution) compile(ctx context.Context, class string) (string, error) {
	source, err := javaSources.ReadFile("java/" + class + ".java")
	if err != nil {
		return "", err
	}
	path := strings.Join(d.jars, string(os.PathListSeparator))
	return cached(d.progress, class+"-"+digest(string(source)+path), "compiling "+class, func(dir string) error {
		file := filepath.Join(dir, class+".java")
		if err := os.WriteFile(file, source, 0o600); err != nil {
			return err
		}
		_, err := runToEnd(ctx, exec.Command("javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC",
			"--release", strconv.Itoa(oldestJava), "-proc:none", "-cp", path, "-d", dir, file))
		return err
	})
}

// jmxArgs turns on the JDK's stock agent, as Kafka's JMX_PORT does, but on loopback only.
func jmxArgs(addr string) []string {
	const agent = "-Dcom.sun.management.jmxremote"
	return []string{
		agent + ".port=" + portOf(addr), agent + ".rmi.port=" + portOf(addr), agent + ".host=" + loopback,
		agent + ".authenticate=false", agent + ".ssl=false",
		// The agent's local-attach port cannot be bound to loopback; this makes it refuse other hosts.
		agent + ".local.only=true",
		"-Djava.rmi.server.hostname=" + loopback,
	}
}
