package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	promslogflag "github.com/prometheus/common/promslog/flag"
)

// Flags holds the parsed command line. Its exported fields are what a reload cannot change.
type Flags struct {
	Web Web
	Log *promslog.Config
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
	promslogflag.AddFlags(app, f.Log)
	app.Flag(badBooleanFlag, "").Hidden().SetValue(refusal{})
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

// badBooleanFlag carries a complaint from NormalizeArgs to the parser, whose own would not name the flag.
const badBooleanFlag = "bad-boolean"

type refusal struct{}

func (refusal) String() string        { return "" }
func (refusal) IsCumulative() bool    { return true }
func (refusal) Set(text string) error { return errors.New(text) }

// NormalizeArgs rewrites --x=true, --x=false and "--x false" as the --x and --no-x that kingpin knows.
// Call it once every flag and command is registered.
func NormalizeArgs(app *kingpin.Application, args []string) []string {
	isBool := map[string]bool{}
	model := app.Model()
	flags := slices.Clone(model.Flags)
	for _, command := range model.FlattenedCommands() {
		flags = append(flags, command.Flags...)
	}
	for _, flag := range flags {
		isBool[flag.Name] = flag.IsBoolFlag()
	}

	out := make([]string, 0, len(args))
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return append(out, args[i:]...)
		}
		spelled, isFlag := strings.CutPrefix(args[i], "--")
		name, value, hasValue := strings.Cut(spelled, "=")
		boolean, known := isBool[name]
		if isFlag && known && !hasValue && i+1 < len(args) {
			// Joined to its flag, a password that starts with - or @ is not parsed, or printed in an error.
			if next := args[i+1]; next == "true" || next == "false" || !boolean && !strings.HasPrefix(next, "--") {
				value, hasValue = next, true
				i++
			}
		}
		switch {
		case !isFlag || !known || !hasValue:
			out = append(out, args[i])
		case boolean:
			out = append(out, spellBoolean(name, value))
		default:
			out = append(out, "--"+name+"="+value)
		}
	}
	return out
}

func spellBoolean(name, value string) string {
	switch on, err := parseBool(value); {
	case err != nil:
		return "--" + badBooleanFlag + "=--" + name + ": " + err.Error()
	case on:
		return "--" + name
	}
	return "--no-" + name
}
