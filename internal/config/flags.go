package config

import (
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	promslogflag "github.com/prometheus/common/promslog/flag"
)

// Flags holds the parsed command line. Its exported fields are what a reload cannot change.
type Flags struct {
	Web     Web
	Storage Storage
	Log     *promslog.Config
	// File is the path of the YAML file, or empty.
	File string
	// CheckOnly asks to load the settings, report, and exit.
	CheckOnly bool

	alertmanagers []string
	// typed holds the values of the cluster and kafka_exporter flags that were given, by flag name.
	typed typedFlags
}

// RegisterFlags adds every shared flag to app. The result is filled in when app parses its arguments.
func RegisterFlags(app *kingpin.Application) *Flags {
	f := &Flags{Log: &promslog.Config{}, typed: typedFlags{}}
	app.Flag("config.file", "YAML file with several clusters, credentials or alert thresholds.").PlaceHolder("FILE").StringVar(&f.File)
	app.Flag("config.check", "Check the flags and the file, then exit.").BoolVar(&f.CheckOnly)
	app.Flag("alertmanager.url", "Alertmanager to send alerts to. Repeatable.").PlaceHolder("URL").StringsVar(&f.alertmanagers)
	for _, s := range settings() {
		if s.flag == "sasl.mechanism" {
			f.typed.register(app, "sasl.enabled", boolean, "Log in to Kafka with SASL.")
		}
		f.typed.register(app, s.flag, s.form, s.help).PlaceHolder(s.example)
	}
	f.registerLegacy(app)
	f.Web.register(app)
	f.Storage.register(app)
	promslogflag.AddFlags(app, f.Log)
	app.Flag(complaintFlag, "").Hidden().SetValue(refusal{})
	return f
}

// ClusterGiven reports whether the operator named a server or a file, rather than leaving the default.
func (f *Flags) ClusterGiven() bool { return f.File != "" || f.typed.has("kafka.server") }

// typedFlags keeps flags as text, so that Load can tell given from default and report all mistakes at once.
type typedFlags map[string][]string

func (t typedFlags) register(app *kingpin.Application, name string, form form, help string) *kingpin.FlagClause {
	flag := app.Flag(name, help)
	flag.SetValue(typedValue{t, name, form})
	return flag
}

func (t typedFlags) has(name string) bool { return len(t[name]) > 0 }
func (t typedFlags) is(name, value string) bool {
	return t.has(name) && strings.EqualFold(t[name][0], value)
}

type typedValue struct {
	all  typedFlags
	name string
	form form
}

func (v typedValue) String() string     { return "" }
func (v typedValue) IsBoolFlag() bool   { return v.form == boolean }
func (v typedValue) IsCumulative() bool { return v.form == list }

// Set takes an empty value as not given, since templates write --flag= for what is unset.
// An empty server is kept, to be refused: falling back to localhost would watch the wrong cluster.
func (v typedValue) Set(text string) error {
	if text != "" || v.name == "kafka.server" {
		v.all[v.name] = append(v.all[v.name], text)
	}
	return nil
}
