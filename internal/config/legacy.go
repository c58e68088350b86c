package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/alecthomas/kingpin/v2"
)

// An idleFlag is a flag of kafka_exporter that is accepted and changes nothing.
type idleFlag struct {
	name string
	form form
	why  string
}

func idleFlags() []idleFlag {
	const batched = "requests are batched per broker"
	return []idleFlag{
		{"kafka.version", single, "the protocol version is agreed with each broker"},
		{"kafka.allow-auto-topic-creation", boolean, "epochwatch never creates a topic"},
		{"refresh.metadata", single, "metadata is read at every poll; see --poll.interval"},
		{"topic.workers", single, batched},
		{"group.workers", single, batched},
		{"group.metrics.timeout", single, "see --poll.timeout"},
		{"concurrent.enable", boolean, "scrapes are served from the last poll and never wait for Kafka"},
		{"sasl.handshake", boolean, "every login begins with Kafka's handshake, which brokers accept since 1.0"},
		{"verbosity", single, "see --log.level"},
		{"log.enable-sarama", boolean, "epochwatch does not use sarama; see --log.level"},
	}
}

// registerLegacy adds the flags of kafka_exporter that stand for no key of a cluster.
// Those that a new user has no use for stay out of --help.
func (f *Flags) registerLegacy(app *kingpin.Application) {
	for _, idle := range idleFlags() {
		f.typed.register(app, idle.name, idle.form, "No effect: "+idle.why+".").Hidden()
	}
	f.typed.register(app, "sasl.kerberos-auth-type", single, "keytabAuth or userAuth. Default: the keytab, if one is given.").Hidden()
	f.typed.register(app, zooKeeperOffsetsFlag, boolean, "Offsets in ZooKeeper are not read.").Hidden()
}

const zooKeeperOffsetsFlag = "use.consumelag.zookeeper"

// clientPairAbsent reports whether the flags name a client certificate and key of which neither exists.
// kafka_exporter goes on without them, and its Helm chart relies on that for a secret that holds only a CA.
func (f *Flags) clientPairAbsent() bool {
	absent := func(flag string) bool {
		if !f.typed.has(flag) || strings.Contains(f.typed[flag][0], pemMarker) {
			return false
		}
		_, err := os.Stat(f.typed[flag][0])
		return errors.Is(err, fs.ErrNotExist)
	}
	return f.typed.is("tls.enabled", "true") && absent("tls.cert-file") && absent("tls.key-file")
}

// Warnings returns a line for each flag that asks for something which is not done, to be logged once.
func (f *Flags) Warnings() (warnings []string) {
	if f.clientPairAbsent() {
		warnings = append(warnings, fmt.Sprintf("--tls.cert-file and --tls.key-file: neither %s nor %s exists, so no client certificate is sent",
			f.typed["tls.cert-file"][0], f.typed["tls.key-file"][0]))
	}
	if f.typed.is(zooKeeperOffsetsFlag, "true") {
		warnings = append(warnings, "--"+zooKeeperOffsetsFlag+": offsets stored in ZooKeeper are not read; groups that commit to Kafka are")
	}
	return warnings
}

// switchedOff returns the flag that must be on for s to count, if it is not.
// As in kafka_exporter, TLS and SASL flags do nothing without their switch.
func (f *Flags) switchedOff(s setting) (toggle string, off bool) {
	toggle = s.section() + ".enabled"
	return toggle, (s.section() == "tls" || s.section() == "sasl") && s.flag != toggle && !f.typed.is(toggle, "true")
}

// Notices returns a line for each flag that was given and has no effect, to be logged once.
func (f *Flags) Notices() []string {
	var notices []string
	for _, idle := range idleFlags() {
		if f.typed.has(idle.name) {
			notices = append(notices, fmt.Sprintf("--%s has no effect: %s", idle.name, idle.why))
		}
	}
	for _, s := range settings() {
		if !f.typed.has(s.flag) {
			continue
		}
		if toggle, off := f.switchedOff(s); off {
			notices = append(notices, fmt.Sprintf("--%s has no effect without --%s", s.flag, toggle))
		} else if s.form == pairs {
			if _, skipped := parsePairs(f.typed[s.flag][0]); len(skipped) > 0 {
				notices = append(notices, fmt.Sprintf("--%s: skipped %q: write NAME=VALUE", s.flag, strings.Join(skipped, ",")))
			}
		}
	}
	if t := f.Web.serverTLS; !t.enabled && t != (serverTLS{}) {
		notices = append(notices, "the --server.tls flags have no effect without --server.tls.enabled")
	}
	return notices
}
