package brokerlog

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"
)

// messageStart finds the first words of a coordinator's message, whatever prefix the layout gives it. It also knows
// messages that we ignore, so that an id quoted in one of them is not taken for a message.
var messageStart = regexp.MustCompile(
	`\[Group(?:Id)? |\b(?:Member|Group|Pending|Preparing|Static|Dynamic|Stabilized|Assignment|Received)[ \[]`)

// unwrap strips the layout from a line. The message keeps whatever follows it in a plain layout.
func unwrap(line string) (message string, s stamps) {
	const maxLayers = 3 // a shipper's JSON around Docker's around the broker's
	for range maxLayers {
		brace := strings.IndexByte(line, '{')
		var record jsonRecord
		if brace < 0 || messageStart.MatchString(line[:brace]) || json.Unmarshal([]byte(line[brace:]), &record) != nil {
			break
		}
		s.scan(line[:brace])
		record.readStamps(&s)
		line = string(cmp.Or(record.Message, record.Msg, record.ShortMessage, record.Log))
	}
	start := messageStart.FindStringIndex(line)
	if start == nil {
		return "", s
	}
	s.scan(line[:start[0]])
	return line[start[0]:], s
}

// jsonRecord has the fields of log4j2's JSON layouts, ECS, Logstash, GELF, Docker, Fluent Bit and journald.
type jsonRecord struct {
	Message      jsonText `json:"message"`
	Msg          jsonText `json:"msg"`
	ShortMessage jsonText `json:"short_message"`
	Log          jsonText `json:"log"`

	Time        jsonText `json:"time"`
	Timestamp   jsonText `json:"timestamp"`
	AtTimestamp jsonText `json:"@timestamp"`
	TimeMillis  int64    `json:"timeMillis"`
	Instant     struct {
		EpochSecond  int64 `json:"epochSecond"`
		NanoOfSecond int64 `json:"nanoOfSecond"`
	} `json:"instant"`
}

func (r *jsonRecord) readStamps(s *stamps) {
	switch {
	case r.Instant.EpochSecond > 0:
		s.setExact(time.Unix(r.Instant.EpochSecond, r.Instant.NanoOfSecond))
	case r.TimeMillis > 0:
		s.setExact(time.UnixMilli(r.TimeMillis))
	default:
		s.scan(string(cmp.Or(r.AtTimestamp, r.Timestamp, r.Time)))
	}
}

// jsonText is a string, or empty where a layout gives the name to something else, as ECS does with "log".
type jsonText string

func (t *jsonText) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}
