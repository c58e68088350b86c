package config

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
)

// complaintFlag carries a complaint from NormalizeArgs to the parser, whose own would name neither the flag nor the fix.
const complaintFlag = "complaint"

func complain(text string) string { return "--" + complaintFlag + "=" + text }

type refusal struct{}

func (refusal) String() string        { return "" }
func (refusal) IsCumulative() bool    { return true }
func (refusal) Set(text string) error { return errors.New(text) }

// NormalizeArgs rewrites --x=true, --x=false and "--x false" as the --x and --no-x that kingpin knows.
// It also has a mistyped flag refused with a suggestion. Call it once every flag and command is registered.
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
		case isFlag && !known && !isBool[strings.TrimPrefix(name, "no-")]:
			out = append(out, complain(unknownFlag(name, isBool)))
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
		return complain("--" + name + ": " + err.Error())
	case on:
		return "--" + name
	}
	return "--no-" + name
}

func unknownFlag(name string, known map[string]bool) string {
	name, _, _ = strings.Cut(name, " ") // quoted together with its value, which may be a secret
	bare, negated := strings.CutPrefix(name, "no-")
	switch best := closest(bare, slices.Collect(maps.Keys(known))); {
	case best == "" || best == complaintFlag:
		return "unknown flag --" + name
	case best == name:
		return "--" + name + " and its value are one argument: join them with ="
	case negated && known[best]:
		return "unknown flag --" + name + ": did you mean --no-" + best + "?"
	default:
		return "unknown flag --" + name + ": did you mean --" + best + "?"
	}
}
