package rig

import (
	"fmt"
	"time"
)

// MorningZone is a value for budget.timeZone in which the day, and so its caps, will outlast any test.
func MorningZone() *time.Location {
	west := (time.Now().UTC().Hour()+6)%24 - 12 // hours, so that it is about six there
	return time.FixedZone(fmt.Sprintf("Etc/GMT%+d", west), -west*3600)
}
