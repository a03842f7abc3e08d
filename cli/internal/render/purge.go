package render

import (
	"fmt"

	"jr2.local/kit/api"
)

// Purged writes what a purge erased, or would, and what it left.
func (p *Printer) Purged(result api.Purged) {
	runs := bold(count(int64(len(result.Purged)), "ended run"))
	if result.DryRun {
		p.line(plain("Would purge "), runs)
	} else {
		p.line(plain("Purged "), runs)
	}
	for _, run := range result.Live {
		p.line(yellow("Left "+run), plain(", which has not ended"))
	}
	if result.KeptDeliveries > 0 {
		p.line(yellow(fmt.Sprint("Deliveries kept: ", result.KeptDeliveries)), plain(". Each is erased once no live run may take it"))
	}
}

// Question asks a person something that they answer on the same line.
func (p *Printer) Question(text string) { p.write(Text(text) + " ") }
