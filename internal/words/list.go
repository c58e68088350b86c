package words

import (
	"fmt"
	"strconv"
	"strings"
)

// Shown bounds every list in prose, and MostOpened what is kept of its rest.
const Shown, MostOpened = 5, 200

// Names lists the first few ids, and counts the rest.
func Names(ids []string) string { return List(ids, Name) }

// List spells the first few items, and counts the rest.
func List[T any](items []T, spell func(T) string) string {
	return strings.Join(spellAll(items[:min(len(items), Shown)], spell), ", ") + andMore(len(items)-Shown)
}

// Numbers lists node ids. They are short and few, so none is left out.
func Numbers(ids []int32) string {
	return strings.Join(spellAll(ids, func(id int32) string { return strconv.Itoa(int(id)) }), ", ")
}

// Rest is what a list in prose only counts.
type Rest struct {
	// After is how that list ends, as in "orders-4 and 14 more".
	After string `json:"after"`
	// Items may end by counting further ones.
	Items []string `json:"items"`
}

// RestOf returns what List leaves out, if anything.
func RestOf[T any](items []T, spell func(T) string) (rest Rest, some bool) {
	if len(items) <= Shown {
		return rest, false
	}
	inert, left := func(item T) string { return Inert(spell(item)) }, items[Shown:]
	rest = Rest{After: inert(items[Shown-1]) + andMore(len(left)), Items: spellAll(left[:min(len(left), MostOpened)], inert)}
	if len(left) > MostOpened {
		rest.Items = append(rest.Items, Count(len(left)-MostOpened, "other"))
	}
	return rest, true
}

func spellAll[T any](items []T, spell func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return texts
}

func andMore(n int) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}
