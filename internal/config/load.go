package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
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
	var top *yaml.Node
	if f.File != "" {
		text, err := readText(f.File)
		if err != nil {
			return Config{}, fmt.Errorf("--config.file: %w", err)
		}
		if top, err = parseYAML(f.File, text); err != nil {
			return Config{}, err
		}
		// An editor or a failed template can leave the file empty. That must not turn into watching localhost.
		if top == nil && !f.typed.has("kafka.server") {
			return Config{}, fmt.Errorf("%s is empty: list clusters in it, or give --kafka.server", f.File)
		}
	}
	return f.build(place{report: r}, top)
}

// build makes the settings from the flags and the file's top node, which may be nil.
func (f *Flags) build(root place, top *yaml.Node) (Config, error) {
	cfg := Config{Alerting: DefaultAlerting()}
	f.refuseLegacy(root)
	if !root.skipFiles {
		f.checkWeb(root)
	}

	d := newDecoder(filepath.Dir(f.File))
	for _, e := range d.sections(root, top) {
		switch at := root.key(e.key.Value); e.key.Value {
		case "clusters":
			d.record(at, e.key)
			cfg.Clusters = f.fileClusters(d, at, unalias(e.value))
		case "alerting":
			d.record(at, e.key)
			d.decode(at, e.value, reflect.ValueOf(&cfg.Alerting).Elem(), "")
		default:
			d.unknownSection(root, e.key)
		}
	}
	if !root.key("clusters").given() {
		cfg.Clusters = []Cluster{f.flagCluster(root.key(flagsRoot))}
	}
	f.finishAlerting(root.key("alerting"), &cfg.Alerting)
	if err := root.err(); err != nil {
		return Config{}, err
	}
	// Constant labels tell clusters apart, so alerts must keep them.
	for i, c := range cfg.Clusters {
		cfg.Clusters[i].Teams = cfg.Alerting.Teams
		cfg.Alerting.KeepLabels = slices.AppendSeq(cfg.Alerting.KeepLabels, maps.Keys(c.Labels))
	}
	slices.Sort(cfg.Alerting.KeepLabels)
	cfg.Alerting.KeepLabels = slices.Compact(cfg.Alerting.KeepLabels)
	return cfg, nil
}

func (d *decoder) sections(root place, top *yaml.Node) []entry {
	if top == nil {
		return nil
	}
	if top.Kind != yaml.MappingNode {
		root.failf(`%s:%d: expected "clusters:" or "alerting:" at the top of the file`, root.file, top.Line)
		return nil
	}
	return d.entries(root, top, 0)
}

func (d *decoder) unknownSection(root place, key *yaml.Node) {
	if _, ok := d.fields(reflect.ValueOf(&Cluster{}).Elem())[key.Value]; ok {
		d.record(root.key(key.Value), key)
		root.key(key.Value).failf(`this key belongs to a cluster: put it in an item under "clusters:"`)
		return
	}
	d.unknownKey(root, key, []string{"alerting", "clusters"})
}

// applyFlags stores the given flags in c.
func (f *Flags) applyFlags(at place, c *Cluster, use func(setting) bool) {
	for _, s := range settings() {
		if _, off := f.switchedOff(s); f.typed.has(s.flag) && !off && use(s) {
			d := newDecoder("")
			d.flag = s.flag
			d.decode(at, s.node(f.typed[s.flag]), reflect.ValueOf(c).Elem(), "")
		}
	}
}

// flagCluster returns the cluster that the command line and its environment variables describe.
func (f *Flags) flagCluster(at place) Cluster {
	c := DefaultCluster()
	f.applyFlags(at, &c, func(setting) bool { return true })
	// A mistake in a whole section belongs to no one flag of it.
	for _, section := range []string{"tls", "sasl", "sasl.oauth", "sasl.kerberos", "metrics_auth", "metrics_auth.tls"} {
		delete(at.origins, at.key(section).path)
	}
	fromEnv := func(secret *Secret, name string) {
		if secret.IsZero() && os.Getenv(name) != "" {
			*secret = SecretEnv(name)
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

func (f *Flags) fileClusters(d *decoder, at place, list *yaml.Node) []Cluster {
	for _, s := range append(settings(), setting{flag: "sasl.enabled", key: "sasl"}) {
		turnedOff := s.form == boolean && f.typed.is(s.flag, "false")
		if f.typed.has(s.flag) && !s.shared() && !turnedOff {
			place{report: at.report}.failf("--%s cannot be combined with the clusters in %s: set %s on the cluster there", s.flag, f.File, s.key)
		}
	}
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		at.failf(`expected a list, each item starting like "- name: prod"`)
		return nil
	}
	clusters := make([]Cluster, len(list.Content))
	for i, item := range list.Content {
		at, c := at.index(i), &clusters[i]
		*c = DefaultCluster()
		c.Servers = nil
		f.applyFlags(at, c, setting.shared)
		d.record(at, item)
		d.decode(at, item, reflect.ValueOf(c).Elem(), "")
		if unalias(item).Kind == yaml.SequenceNode || unalias(item).ShortTag() == "!!str" {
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
