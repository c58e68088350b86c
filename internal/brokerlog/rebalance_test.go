package brokerlog

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheStoryOfARebalance(t *testing.T) {
	const preparing = "Preparing to rebalance group g in state Stable with old generation 7 "
	for name, test := range map[string]struct {
		lines []string
		want  string
	}{
		"a join, on the old coordinator": {[]string{
			preparing + "(__consumer_offsets-3) (reason: Adding new member " + id2 + " with group instance id None; client reason: need to re-join (again))",
			"Group g removed dynamic members who haven't joined: Set(" + id1 + ")",
			"Stabilized group g generation 8 (__consumer_offsets-3) with 2 members",
		}, id2 + "|Adding new member … with group instance id None|need to re-join (again)|{2s true}|[" + id1 + "]"},
		"a leave, on the new one": {[]string{
			"[Group g] Member " + id1 + " has left group " + explicit + " request; client reason: consumer poll timeout has expired.",
			preparing + "(reason: explicit `LeaveGroup` request for (" + id1 + ") members.).",
			"Group g with generation 8 is now empty.",
		}, id1 + "|explicit `LeaveGroup` request for (…) members|consumer poll timeout has expired|{1s true}|[]"},
		"an expiry": {[]string{
			"Member " + id1 + " in group g has failed, removing it from the group.",
			preparing + "(reason: removing member " + id1 + " on heartbeat expiration.).",
			"Stabilized group g generation 8 with 1 members.",
		}, id1 + "|removing member … on heartbeat expiration||{1s true}|[]"},
		"KIP-848": {[]string{
			"[GroupId g] Member " + id848 + " joins the consumer group using the consumer protocol.",
		}, id848 + "|the member joined||{0s false}|[]"},
		"one whose start was not seen": {[]string{"Stabilized group g generation 8 with 1 members."}, ""},
	} {
		var got []string
		l := newLedger()
		for i, message := range test.lines {
			line := fmt.Sprintf("[2026-12-29 05:11:%02d,938] INFO [GroupCoordinator id=1] %s (org.apache.kafka.coordinator.group.GroupMetadataManager)", i, message)
			_, told := l.settle(parseLine([]byte(line)))
			for _, r := range told {
				got = append(got, fmt.Sprintf("%s|%s|%s|%v|%v", r.Trigger, r.Reason, r.ClientReason, r.Took, r.Dropped))
			}
		}
		if strings.Join(got, "\n") != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}
