package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Load combines the flags with the file as it is now, and checks every secret and certificate that they name.
// The error has a line for each mistake.
//
// Without clusters in the file, the flags describe the one cluster. With them, flags that tune a poll
// are defaults for each, and flags that say where and how to connect are refused.
func (f *Flags) Load() (Config, error) { return f.load(newReport(f.File)) }

// LoadAlerting is Load for a command that connects to nothing, so secrets and certificates need not exist.
func (f *Flags) LoadAlerting() (Alerting, error) {
	r := newReport(f.File)
	r.skipFiles = true
	cfg, err := f.load(r)
	return cfg.Alerting, err
}

func (f *Flags) load(r *report) (Config, error) {
	if f.File == "" {
		return f.build(place{report: r}, "")
	}
	text, err := readText(f.File, maxConfigBytes)
	if err != nil {
		return Config{}, fmt.Errorf("--config.file: %w", err)
	}
	return f.build(place{report: r}, text)
}

// sections holds the two parts of the file, each to be decoded over its defaults.
type sections struct{ Clusters, Alerting yaml.Node }

// readSections reports the file's mistakes. It fails for one that leaves nothing to check.
func (f *Flags) readSections(root place, text string) (file sections, err error) {
	top, err := parseYAML(root.file, text)
	switch {
	case err != nil:
		return file, err
	// An editor or a failed template can leave the file empty. That must not turn into watching localhost.
	case top == nil && f.File != "" && !f.typed.has("kafka.server"):
		return file, fmt.Errorf("%s is empty: list clusters in it, or give --kafka.server", f.File)
	case top == nil:
		return file, nil
	case top.Kind != yaml.MappingNode:
		return file, fmt.Errorf(`%s:%d: expected "clusters:" or "alerting:" at the top of the file`, root.file, top.Line)
	}
	if err := root.indexLines(top); err != nil {
		return file, err
	}
	root.checkStrictly(text)
	decode(top, &file)
	return file, nil
}

// build makes the settings from the flags and the file's text, which may be empty.
func (f *Flags) build(root place, text string) (Config, error) {
	file, err := f.readSections(root, text)
	if err != nil {
		return Config{}, err
	}
	if !root.skipFiles {
		f.checkWeb(root)
	}
	cfg := Config{Alerting: DefaultAlerting()}
	decode(&file.Alerting, &cfg.Alerting)
	f.folder().alerting(&cfg.Alerting)
	if clusters := root.key("clusters"); clusters.given() {
		cfg.Clusters = f.fileClusters(clusters, unalias(&file.Clusters))
	} else {
		cfg.Clusters = []Cluster{f.flagCluster(root.key(flagsRoot))}
	}
	f.finishAlerting(root.key("alerting"), &cfg.Alerting)
	if err := root.err(); err != nil {
		return Config{}, err
	}
	// Constant labels tell clusters apart, so alerts must keep them.
	for i, c := range cfg.Clusters {
		cfg.Clusters[i].Teams, cfg.Clusters[i].ZooKeeperOffsets = cfg.Alerting.Teams, f.typed.is(zooKeeperOffsetsFlag, "true")
		cfg.Alerting.KeepLabels = slices.AppendSeq(cfg.Alerting.KeepLabels, maps.Keys(c.Labels))
	}
	slices.Sort(cfg.Alerting.KeepLabels)
	cfg.Alerting.KeepLabels = slices.Compact(cfg.Alerting.KeepLabels)
	return cfg, nil
}

func (f *Flags) folder() folder { return folder(filepath.Dir(f.File)) }

// applyFlags stores the given flags in c. They are decoded as the file is, so both accept the same values.
func (f *Flags) applyFlags(at place, c *Cluster, all []setting) {
	for _, s := range all {
		if _, off := f.switchedOff(s); !f.typed.has(s.flag) || off {
			continue
		}
		setting := at.key(s.key)
		if !setting.given() {
			at.origins[setting.path] = origin{flag: s.flag}
		}
		if mistakes, found := errors.AsType[*yaml.TypeError](s.node(f.typed[s.flag]).Decode(c)); found {
			for _, complaint := range mistakes.Errors {
				setting.failAt(origin{flag: s.flag}, errors.New(refused.ReplaceAllString(complaint, "$3")))
			}
		}
	}
}

// flagCluster returns the cluster that the command line and its environment variables describe.
func (f *Flags) flagCluster(at place) Cluster {
	c := DefaultCluster()
	f.applyFlags(at, &c, settings())
	if f.clientPairAbsent() {
		c.TLS.CertFile, c.TLS.KeyFile = "", ""
	}
	fromEnv := func(secret *Secret, name string) {
		if secret.IsZero() && os.Getenv(name) != "" {
			secret.Env = name
		}
	}
	if c.MetricsAuth.Username != "" {
		fromEnv(&c.MetricsAuth.Password, "BROKER_METRICS_PASSWORD")
	}
	if f.typed.is("sasl.enabled", "true") {
		at.origins[at.key("sasl").path] = origin{flag: "sasl.enabled"}
		fromEnv(&c.SASL.Password, "SASL_USER_PASSWORD")
		if c.SASL.OAuth.TokenURL == "" {
			c.SASL.OAuth.TokenURL = os.Getenv("SASL_OAUTHBEARER_TOKEN_URL")
		}
		switch keytab := &c.SASL.Kerberos.KeytabFile; {
		case !f.typed.has("sasl.kerberos-auth-type"):
		case !f.typed.is("sasl.kerberos-auth-type", "keytabAuth"):
			*keytab = ""
		case *keytab == "" && strings.EqualFold(c.SASL.Mechanism, GSSAPI):
			at.key("sasl.kerberos.keytab_file").missing("keytabAuth needs a keytab")
		}
	}
	c.finish(at)
	return c
}

func (f *Flags) fileClusters(at place, list *yaml.Node) []Cluster {
	for _, s := range append(settings(), setting{flag: "sasl.enabled", key: "sasl"}) {
		turnedOff := s.form == boolean && f.typed.is(s.flag, "false")
		if f.typed.has(s.flag) && !s.shared() && !turnedOff {
			place{report: at.report}.failf("--%s cannot be combined with the clusters in %s: set %s on the cluster there", s.flag, f.File, s.key)
		}
	}
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		at.failf(expectedClusters)
		return nil
	}
	shared := slices.DeleteFunc(settings(), func(s setting) bool { return !s.shared() || !f.typed.has(s.flag) })
	clusters := make([]Cluster, len(list.Content))
	for i, item := range list.Content {
		at, c := at.index(i), &clusters[i]
		*c = DefaultCluster()
		c.Servers = nil
		f.applyFlags(at, c, shared)
		decode(item, c)
		f.folder().cluster(c)
		if unalias(item).Kind != yaml.MappingNode {
			continue // already reported, and everything would be missing
		}
		if tls := at.key("tls"); tls.given() && !tls.key("enabled").given() {
			c.TLS.Enabled = true
		}
		c.finish(at)
	}
	checkTogether(at, clusters)
	return clusters
}

// checkTogether reports what is wrong only in the company of other clusters.
func checkTogether(at place, clusters []Cluster) {
	names, stdinTaken := map[string]int{}, false
	for i, c := range clusters {
		name := at.index(i).key("name")
		if first, repeated := names[c.Name]; repeated && c.Name != "" {
			name.failf("%q is also the name of the cluster on line %d: give each its own", c.Name, first)
		} else if c.Name == "" && len(clusters) > 1 {
			name.missing("several clusters are told apart by name")
		}
		names[c.Name] = name.origin().line
		if slices.Contains(c.BrokerLogs, "-") {
			if stdinTaken {
				at.index(i).key("broker_logs").failf("only one cluster can read standard input: give this one files")
			}
			stdinTaken = true
		}
	}
}
