package statuspage

import (
	"hash/fnv"
	"net/url"
	"strconv"

	"github.com/epochwatch/epochwatch/internal/api"
)

type link struct{ Text, Href string }

func clusterLink(name string) string {
	if name == "" {
		return "./"
	}
	return "./?cluster=" + url.QueryEscape(name)
}

// address keeps a name in the query: in a path, browsers and proxies would rewrite slashes and dots.
func address(route, cluster, key, name string) string {
	values := url.Values{key: {name}}
	if cluster != "" {
		values.Set("cluster", cluster)
	}
	return route + "?" + values.Encode()
}

func groupLink(cluster, id string) link {
	return link{formatID(id), address("./group", cluster, "id", id)}
}

func topicLink(cluster, name string) link {
	return link{formatID(name), address("./topic", cluster, "name", name)}
}

func brokerLink(cluster string, id int32) link {
	number := strconv.Itoa(int(id))
	return link{number, address("./broker", cluster, "id", number)}
}

// With puts a noun before the name.
func (l link) With(noun string) link { return link{noun + " " + l.Text, l.Href} }

// linksOf lists whom something affects: brokers, groups, and then topics.
func linksOf(cluster string, a api.Affected) [3]api.List[link] {
	return [...]api.List[link]{
		api.ListOf(a.Brokers, func(id int32) link { return brokerLink(cluster, id).With("broker") }),
		api.ListOf(a.Groups, func(id string) link { return groupLink(cluster, id).With("group") }),
		api.ListOf(a.Topics, func(name string) link { return topicLink(cluster, name).With("topic") }),
	}
}

func allLinksOf(cluster string, a api.Affected) (all api.List[link]) {
	for _, kind := range linksOf(cluster, a) {
		all = api.Join(all, kind)
	}
	return all
}

// key is an element's id, by which a refresh knows it again. It is the same for the same parts, and safe whatever they hold.
func key(parts ...string) string {
	hash := fnv.New64a()
	for _, part := range parts {
		hash.Write([]byte(part + "\xff"))
	}
	return "k" + strconv.FormatUint(hash.Sum64(), 36)
}
