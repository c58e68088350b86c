package statuspage

import (
	"maps"
	"net/url"
	"strconv"

	"github.com/epochwatch/epochwatch/internal/api"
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
func paginate[T any](all api.List[T], size int, query url.Values, parameter string) paged[T] {
	pages := max((all.Len+size-1)/size, 1)
	number, _ := strconv.Atoi(query.Get(parameter))
	number = min(max(number, 1), pages)
	link := func(to int) string {
		if to < 1 || to > pages {
			return ""
		}
		return withNumber(query, parameter, to) + "#" + parameter
	}
	start := (number - 1) * size
	rows := all.Cut(start, size).All()
	return paged[T]{Rows: rows, First: start + 1, Last: start + len(rows), Total: all.Len, Previous: link(number - 1), Next: link(number + 1)}
}

func withNumber(query url.Values, parameter string, number int) string {
	values := url.Values{}
	maps.Copy(values, query)
	values.Set(parameter, strconv.Itoa(number))
	return "?" + values.Encode()
}
