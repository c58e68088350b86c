package jmx

import "strings"

// Name is an ObjectName, or a pattern for them, such as "kafka.server:type=app-info,*".
type Name string

// Key returns the unquoted value of a key property, or "" if the name has none such.
func (n Name) Key(key string) string {
	_, rest, _ := strings.Cut(string(n), ":")
	for rest != "" {
		k, tail, _ := strings.Cut(rest, "=")
		var v string
		if strings.HasPrefix(tail, `"`) {
			v, tail = cutQuoted(tail[1:])
			rest = strings.TrimPrefix(tail, ",")
		} else {
			v, rest, _ = strings.Cut(tail, ",")
		}
		if k == key {
			return v
		}
	}
	return ""
}

// cutQuoted unescapes s up to its closing quote, and returns what follows that.
func cutQuoted(s string) (unquoted, rest string) {
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '"' {
			return b.String(), s[i+1:]
		}
		if c == '\\' && i+1 < len(s) {
			i++
			if c = s[i]; c == 'n' {
				c = '\n'
			}
		}
		b.WriteByte(c)
	}
	return b.String(), ""
}
