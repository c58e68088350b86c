package statuspage

import (
	"maps"
	"net/url"
	"strconv"
)

// paged is one page of a list that may be long.
type paged[T any] struct {
	Rows               []T
	First, Last, Total int
	// Previous and Next are links, empty at either end.
	Previous, Next string
}

// paginate cuts out the page that the query's parameter names. A number out of range gives the nearest page,
// because lists shrink under an open tab. The parameter is also the id of the list's section.
func paginate[T any](rows []T, size int, query url.Values, parameter string) paged[T] {
	pages := max((len(rows)+size-1)/size, 1)
	number, _ := strconv.Atoi(query.Get(parameter))
	number = min(max(number, 1), pages)
	start, end := (number-1)*size, min(number*size, len(rows))
	link := func(to int) string {
		if to < 1 || to > pages {
			return ""
		}
		values := url.Values{}
		maps.Copy(values, query)
		values.Set(parameter, strconv.Itoa(to))
		return "?" + values.Encode() + "#" + parameter
	}
	return paged[T]{Rows: rows[start:end], First: start + 1, Last: end, Total: len(rows), Previous: link(number - 1), Next: link(number + 1)}
}

func clusterLink(name string) string {
	if name == "" {
		return "./"
	}
	return "./?cluster=" + url.QueryEscape(name)
}

// groupLink keeps the id in the query: in a path, browsers and proxies would rewrite slashes and dots.
func groupLink(cluster, id string) string {
	values := url.Values{"id": {id}}
	if cluster != "" {
		values.Set("cluster", cluster)
	}
	return "./group?" + values.Encode()
}
