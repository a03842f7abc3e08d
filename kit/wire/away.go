package wire

import (
	"math/rand/v2"
	"slices"
	"time"
)

// awayFor is how long a replica that took no connection is asked last. DNS goes on naming a pod
// that has gone, and each dial of its address would wait for the timeout.
const awayFor = 10 * time.Second

// inOrder returns addresses in the order in which to try them.
func (c *Client) inOrder(addresses []string) []string {
	if len(addresses) < 2 {
		return addresses
	}
	first := rand.IntN(len(addresses))
	var here, away []string
	for _, address := range slices.Concat(addresses[first:], addresses[:first]) {
		if _, gone := c.away.Load(address); gone {
			away = append(away, address)
		} else {
			here = append(here, address)
		}
	}
	return append(here, away...)
}

func (c *Client) noteAway(address string) {
	if _, noted := c.away.LoadOrStore(address, nil); !noted {
		time.AfterFunc(awayFor, func() { c.away.Delete(address) })
	}
}
