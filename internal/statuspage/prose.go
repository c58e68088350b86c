package statuspage

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// span is a stretch of prose: text, a link, or the end of a list that can be opened.
type span struct {
	link
	Key  string
	Rest [][]span
}

// linker finds the groups, topics and brokers in some prose about a cluster.
type linker struct {
	cluster *snapshot.Cluster
	// named holds whom the prose is known to be about, sorted. They need not exist any more.
	named api.Affected
	// rests holds the ends of its lists, and key the id of its element.
	rests []words.Rest
	key   string
	// noun says what the items of a list are, for one that stands apart from its sentence.
	noun string
}

var (
	// word matches a name as words.Name spells it, with any punctuation that follows.
	word     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\pL\pN._\-:,/@+]+`)
	andMore  = regexp.MustCompile(` and \d+ more$`)
	numbered = regexp.MustCompile(`^(.+)-(\d+)$`)
	// onHost follows a client id, and nextBroker tells "broker 1, 2." from "on broker 1, 2 sessions".
	onHost     = regexp.MustCompile(`^ on "?/?(?:\d+\.\d|[0-9a-f]*:[0-9a-f:])`)
	nextBroker = regexp.MustCompile(`^ \d+(?:[,.:]|$)`)
)

// Prose makes each name a link, and lets each list that was cut short be opened.
func (l linker) Prose(text string) []span {
	for _, rest := range l.rests {
		before, after, found := strings.Cut(text, rest.After)
		if !found {
			continue
		}
		if after == "." { // which would stand alone under the opened list
			after = ""
		}
		last, items := andMore.ReplaceAllString(rest.After, " "), l
		items.noun = lastNoun(before)
		end := span{link{Text: rest.After[len(last):]}, key(l.key, text[:min(len(before), 20)], last), api.ListOf(rest.Items, items.links).All()}
		return slices.Concat(l.Prose(before+last), []span{end}, l.Prose(after))
	}
	// Alerts and events do not quote their one group, whose id may be several words.
	if ids := l.named.Groups; len(ids) == 1 && strings.TrimSpace(ids[0]) != "" {
		if before, after, found := strings.Cut(text, "roup "+words.Inert(ids[0])); found && word.FindString(ids[0]) != ids[0] {
			return slices.Concat(l.links(before+"roup "), []span{{link: groupLink(l.cluster.Name, ids[0])}}, l.Prose(after))
		}
	}
	return l.links(text)
}

// lastNoun says whether some text last spoke of groups or of topics.
func lastNoun(text string) string {
	if strings.LastIndex(text, "roup") > strings.LastIndex(text, "opic") || strings.HasPrefix(text, "Waiting") {
		return "group"
	}
	return "topic"
}

func (l linker) links(text string) (spans []span) {
	// before is the word before, or the mark that ended it.
	done, before := 0, ","
	for _, at := range word.FindAllStringIndex(text, -1) {
		token := text[at[0]:at[1]]
		bare := strings.TrimRight(token, ".,:")
		name, err := strconv.Unquote(bare)
		if err != nil {
			name = bare
		}
		href := l.find(name, before, text[:at[0]])
		if href != "" && !onHost.MatchString(text[at[1]:]) {
			spans = append(spans, span{link: link{Text: text[done:at[0]]}}, span{link: link{bare, href}})
			done = at[0] + len(bare)
		}
		switch mark := token[len(bare):]; {
		case mark == "," && (before == "brokers" || before == "broker" && nextBroker.MatchString(text[at[1]:])):
		case mark != "":
			before = mark
		default:
			before = strings.ToLower(bare)
		}
	}
	return append(spans, span{link: link{Text: text[done:]}})
}

// find returns where a word leads, if anywhere. A plain word must be known to be a name, or stand where one would.
func (l linker) find(name, before, earlier string) string {
	id, err := strconv.ParseInt(name, 10, 32)
	_, namedGroup := slices.BinarySearch(l.named.Groups, name)
	_, namedTopic := slices.BinarySearch(l.named.Topics, name)
	isGroup, isTopic := namedGroup || l.cluster.Group(name) != nil, namedTopic || l.cluster.Topic(name) != nil
	switch listed := before == "," || before == ":"; {
	case slices.Contains([]string{"broker", "brokers", "node", "coordinator", "leader", "controller"}, before):
		if err == nil && (l.cluster.Broker(int32(id)) != nil || slices.Contains(l.named.Brokers, int32(id))) {
			return brokerLink(l.cluster.Name, int32(id)).Href
		}
		return ""
	case before == "group":
		isTopic = false
	case before == "topic":
		isGroup = false
	case err == nil, slices.Contains([]string{"client", "member", "instance", "id", "team"}, before):
		return ""
	case namedGroup != namedTopic:
		isGroup, isTopic = namedGroup, namedTopic
	case isGroup && isTopic: // a group is often named after its topic
		isGroup = listed && cmp.Or(l.noun, lastNoun(earlier)) == "group"
	case !listed && !slices.Contains([]string{"of", "on", "in"}, before) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }):
		return ""
	}
	if isGroup {
		return groupLink(l.cluster.Name, name).Href
	}
	if !isTopic {
		name, isTopic = l.topicOfPartition(name)
	}
	if isTopic {
		return topicLink(l.cluster.Name, name).Href
	}
	return ""
}

func (l linker) topicOfPartition(name string) (topic string, found bool) {
	parts := numbered.FindStringSubmatch(name)
	if parts == nil {
		return "", false
	}
	if t := l.cluster.Topic(parts[1]); t != nil {
		number, err := strconv.Atoi(parts[2])
		return t.Name, err == nil && number < len(t.Partitions)
	}
	return parts[1], slices.Contains(l.named.Topics, parts[1])
}
