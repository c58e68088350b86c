package poll

import "strconv"

// Count writes a number with its noun, as in "1 partition" and "2 partitions".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun
}
