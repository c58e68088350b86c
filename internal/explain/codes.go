package explain

import (
	"bytes"
	"strconv"
)

// codeReader reads an error that a line gives only by its number.
type codeReader struct{ python, field patterns }

func newCodeReader() codeReader {
	const number = `\\?["']? ?[:=] ?(-?\d+)\b`
	return codeReader{
		// A description after the code, which no phrase has matched, is another program's.
		python: compile(`\[Error (\d+)\](?:$|[^ ]| [^A-Z])`),
		// In prose a code may be any program's, unless it is called Kafka's.
		field: compile(`rror[ _]?[Cc]ode`+number, `code`+number, `afka error code (-?\d+)\b`),
	}
}

func hasPythonCode(line []byte) bool { return bytes.Contains(line, []byte("[Error ")) }

// read trusts a field such as errorCode only in a line that is about Kafka.
func (r codeReader) read(line []byte, aboutKafka bool) (kind, bool) {
	forms := r.field
	if hasPythonCode(line) {
		forms = r.python
	} else if !aboutKafka {
		return 0, false
	}
	for _, form := range forms {
		for _, m := range form.FindAllSubmatch(line, mostMatches) {
			code, _ := strconv.Atoi(string(m[1])) // a number that overflows is no code either
			if k, known := kindOfCode(code); known {
				return k, true
			}
		}
	}
	return 0, false
}

// kindOfCode leaves out 1, OFFSET_OUT_OF_RANGE: every program has an error 1.
func kindOfCode(code int) (kind, bool) {
	switch code {
	case -147: // librdkafka's own codes are negative
		return pollTimeout, true
	case -139:
		return truncated, true
	case 11:
		return staleController, true
	case 14, 15, 16:
		return coordinatorLost, true
	case 22:
		return illegalGeneration, true
	case 23, 26, 81:
		return joinRefused, true
	case 25:
		return expelled, true
	case 27:
		return rebalancing, true
	case 70:
		return sessionNotFound, true
	case 71:
		return invalidSessionEpoch, true
	case 74:
		return fencedLeaderEpoch, true
	case 75:
		return unknownLeaderEpoch, true
	case 77:
		return staleBrokerEpoch, true
	case 79:
		return memberIDRequired, true
	case 82:
		return fencedInstance, true
	case 106:
		return sessionTopicID, true
	case 110:
		return fencedMemberEpoch, true
	case 111:
		return unreleasedInstance, true
	case 113:
		return staleMemberEpoch, true
	default:
		return 0, false
	}
}
