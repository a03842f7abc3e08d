// Demo plays examples/release from start to deploy, in a temporary copy. It runs each command that
// it shows, and fails if the result is not the one that it tells of.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\ndemo:", err)
		os.Exit(1)
	}
}

// demo is the story so far.
type demo struct {
	*narrator
	target *system.Target
	system *system.System
	// run is the run's id, and short as much of it as a person would type.
	run, short string
}

func run(ctx context.Context) (err error) {
	root, err := system.Root()
	if err != nil {
		return err
	}
	in, err := system.NewInstance()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Remove()) }()
	d := &demo{narrator: newNarrator(in), target: system.NewTarget()}
	defer d.target.Close()
	if err := errors.Join(in.Copy(filepath.Join(root, "examples", "release")), in.Aim(d.target)); err != nil {
		return err
	}

	d.title("A release, from start to deploy", "This plays examples/release in a temporary folder, with a stand-in for the deploy service.")
	if err := errors.Join(d.check(ctx), ctx.Err()); err != nil {
		return err
	}
	d.chapter("Start the system: Envoy, Postgres, Redis, and two replicas of each service")
	d.prompt("jr2 dev --port 0 --replicas 2 &")
	if d.system, err = in.Dev(ctx, "--replicas", "2"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.system.Stop()) }()
	for _, chapter := range []func(context.Context) error{d.ready, d.start, d.review, d.refuse, d.crash, d.ship, d.timeline, d.offerConsole} {
		if err := chapter(ctx); err != nil {
			return err
		}
	}
	d.title("Released", "Stopping the system and removing the folder. To try it by hand, see examples/release/README.md.")
	return nil
}

func (d *demo) check(ctx context.Context) error {
	d.chapter("Check the Workflow and play its scenarios, with no server")
	_, err := d.shell(ctx, 0, "jr2 check && jr2 test")
	return err
}

func (d *demo) ready(ctx context.Context) error {
	err := system.Await(ctx, func() error { return holds(d.system.Console(), d.system.URL) })
	d.output(d.system.Console())
	return err
}

var runID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func (d *demo) start(ctx context.Context) error {
	d.chapter("CI starts a release, with a token that may only start and read")
	printed, err := d.shell(ctx, 0, as("ci", "jr2 run release --input @input.json --detach"))
	if err != nil {
		return err
	}
	if d.run = runID.FindString(printed); d.run == "" {
		return errors.New("jr2 printed no run id")
	}
	d.short = d.run[:8]
	return d.waitsAt(ctx, "review", "The run waits at the Gate review.")
}

func (d *demo) review(ctx context.Context) error {
	d.chapter("GitHub delivers an approving review, and then delivers it again")
	for _, want := range []string{`{"seen":false,"moved":["review"]}`, `{"seen":true,"moved":[]}`} {
		if _, err := d.shell(ctx, 0, "./send-review.sh | jq -Mc '{seen, moved: [.delivered[].gate]}'", want); err != nil {
			return err
		}
	}
	return d.waitsAt(ctx, "signoff", "The signed delivery moved the run to signoff. Its copy moved nothing.")
}

func (d *demo) refuse(ctx context.Context) error {
	d.chapter("CI tries to sign off its own release")
	if _, err := d.shell(ctx, 1, as("ci", d.sendShip()), "answer scope"); err != nil {
		return err
	}
	return d.waitsAt(ctx, "signoff", "Refused. The Gate is still open.")
}

func (d *demo) crash(ctx context.Context) error {
	d.chapter("Every runhost is killed while the run waits")
	runhosts, err := d.system.Processes("runhost")
	if err != nil {
		return err
	}
	command := []string{"kill", "-KILL"}
	for _, p := range runhosts {
		command = append(command, fmt.Sprint(p.PID))
	}
	if _, err := d.shell(ctx, 0, strings.Join(command, " ")); err != nil {
		return err
	}
	if err := d.system.AwaitRecovery(ctx, runhosts); err != nil {
		return err
	}
	if _, err := d.shell(ctx, 0, as("release-manager", "jr2 gates"), "signoff", "reviewer-1"); err != nil {
		return err
	}
	return d.waitsAt(ctx, "signoff", "New runhosts took over, and nothing was lost: a waiting run is only rows in Postgres.")
}

func (d *demo) ship(ctx context.Context) error {
	d.chapter("The release manager ships it")
	if _, err := d.shell(ctx, 0, as("release-manager", d.sendShip())); err != nil {
		return err
	}
	ci, err := d.system.As(ctx, "ci")
	if err != nil {
		return err
	}
	if status, err := ci.AwaitEnd(ctx, d.run); err != nil || status.Status != api.StatusDone {
		return errors.Join(err, fmt.Errorf("the run is %s, not done", status.Status))
	}
	request, err := d.target.Only("/")
	if err != nil {
		return err
	}
	if err := holds(request.Header.Get("Authorization"), "Bearer "+deployToken); err != nil {
		return err
	}
	d.verified("The deploy service got exactly one request, with its token:")
	d.output(fmt.Sprintf("  %s %s %s", request.Method, request.Path, request.Body))
	return nil
}

// deployToken is the value in the example's .env.example.
const deployToken = "example-deploy-token"

func (d *demo) timeline(ctx context.Context) error {
	d.chapter("The run's record says who did what, and when")
	if _, err := d.shell(ctx, 0, "jr2 status "+d.short, "ci", "reviewer-1", "release-manager"); err != nil {
		return err
	}
	url, err := d.system.DatabaseURL()
	if err != nil {
		return err
	}
	dump, err := system.Dump(ctx, url)
	if err != nil {
		return err
	}
	if system.Mentions(dump, deployToken) {
		return errors.New("the deploy token is in the database")
	}
	d.verified("The deploy service echoed its token back, and still no row of the database holds it.")
	return nil
}

func (d *demo) sendShip() string { return "jr2 send " + d.short + " --gate signoff --event ship" }

func as(caller, command string) string {
	return "JR2_TOKEN=$(jr2 caller token " + caller + ") " + command
}

// waitsAt says claim if gate is the run's one open Gate.
func (d *demo) waitsAt(ctx context.Context, gate, claim string) error {
	operator, err := d.system.As(ctx, "instance")
	if err != nil {
		return err
	}
	status, err := operator.Run(ctx, d.run)
	if err != nil {
		return err
	}
	if len(status.Gates) != 1 || status.Gates[0].Gate != gate {
		return fmt.Errorf("the run is at %s, and should wait at %s", status.Value, gate)
	}
	d.verified(claim)
	return nil
}

func holds(text string, wants ...string) error {
	for _, want := range wants {
		if !strings.Contains(text, want) {
			return fmt.Errorf("%q is missing from %q", want, text)
		}
	}
	return nil
}
