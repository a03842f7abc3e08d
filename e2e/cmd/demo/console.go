package main

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"golang.org/x/term"
)

// offerConsole leaves a second release at its sign-off, and keeps the system up for as long as the
// person at the terminal likes. With nobody there it does nothing.
func (d *demo) offerConsole(ctx context.Context) error {
	if !d.watched || !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	d.chapter("Your turn: another release waits for you in the Console")
	printed, err := d.shell(ctx, 0, as("ci", "jr2 run release --input @input.json --detach"))
	if err != nil {
		return err
	}
	d.run = runID.FindString(printed)
	if _, err := d.shell(ctx, 0, "jr2 send "+d.run+` --gate review --event approved --input '{"reviewer": "reviewer-1"}'`); err != nil {
		return err
	}
	if _, err := d.shell(ctx, 0, "jr2 console", "#link="); err != nil {
		return err
	}
	if err := d.waitsAt(ctx, "signoff", "Open the link, ship it, and watch the run move."); err != nil {
		return err
	}
	fmt.Print("\n   Press Enter to stop. ")
	entered := make(chan struct{})
	go func() {
		bufio.NewScanner(os.Stdin).Scan()
		close(entered)
	}()
	select {
	case <-entered:
	case <-ctx.Done():
	}
	return nil
}
