package api

// Tone is how urgent something is, and so its colour. A higher one is more urgent.
type Tone int

// The tones.
const (
	ToneGood Tone = iota
	ToneInfo
	ToneUnknown
	ToneWarning
	ToneCritical
)

// String is also the CSS class.
func (t Tone) String() string {
	return [...]string{"good", "info", "unknown", "warning", "critical"}[t]
}

// MarshalText gives the name.
func (t Tone) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// ToneOf keeps red for what pages now: a pending fault may pass, like those of a rolling restart.
func ToneOf(severity Severity, state State) Tone {
	switch {
	case state == Resolved, severity == Info:
		return ToneInfo
	case severity == Critical && state != Pending:
		return ToneCritical
	case severity == Critical, severity == Warning:
		return ToneWarning
	}
	return ToneUnknown
}
