package check

import (
	"fmt"
	"strings"

	"github.com/worldtree/worldtree/chaos/record"
)

// changedItems finds a moment at which the realm did not have each of its first items exactly once.
func changedItems(all []record.Entry) (found []string) {
	counts := of(all, record.Items)
	for _, e := range counts {
		if first := counts[0].Value; e.Value != first {
			found = append(found, breach(e, "the realm had %d items and not %d; %s",
				len(strings.Fields(e.Value)), len(strings.Fields(first)), difference(first, e.Value)))
		}
	}
	return found
}

func difference(was, is string) string {
	more := map[string]int{}
	for item := range strings.FieldsSeq(is) {
		more[item]++
	}
	for item := range strings.FieldsSeq(was) {
		if more[item]--; more[item] == 0 {
			delete(more, item)
		}
	}
	return fmt.Sprint("they differ by ", more)
}
