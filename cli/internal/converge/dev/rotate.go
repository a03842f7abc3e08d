package dev

import (
	"context"
	"errors"
	"fmt"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge"
	"jr2.local/cli/internal/devstate"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

// Rotate gives a token of the Instance whose state is in dir a new value. When it returns nil, no replica takes
// the old one. It reads none of the Instance's own files, so a mistake in them cannot hold it up.
func Rotate(ctx context.Context, dir, name string) error {
	if err := devstate.HasToken(dir, name); err != nil {
		return err
	}
	tokens, running, err := lockSettled(ctx, dir)
	if err != nil {
		return fmt.Errorf("nothing has changed: %w", err)
	}
	defer tokens.Close()
	values, err := tokens.Rotate(name)
	if err != nil || running.URL == "" {
		return err // The next start reads the new value.
	}
	if err := tellAuthn(ctx, dir, running, values); err != nil {
		return fmt.Errorf("the old value may still work, so rotate again: %w", err)
	}
	return nil
}

// lockSettled locks the tokens at a time when `jr2 dev` is ready or absent. One that is starting
// or stopping has replicas that dev.json does not list.
func lockSettled(ctx context.Context, dir string) (tokens *devstate.Tokens, running devstate.Running, err error) {
	err = converge.Await(ctx, func(ctx context.Context) (err error) {
		if tokens, err = devstate.LockTokens(ctx, dir); errors.Is(err, context.DeadlineExceeded) {
			return errors.New("`jr2 dev` is still applying a change")
		} else if err != nil {
			return converge.Permanent(err)
		}
		if running, err = devstate.Read(dir); err == nil || !devstate.Held(dir) {
			return nil
		}
		return errors.Join(errors.New("`jr2 dev` is still starting or stopping"), tokens.Close())
	})
	return tokens, running, err
}

func tellAuthn(ctx context.Context, state string, running devstate.Running, tokens map[string]secret.Value) error {
	dir := devstate.Path(state, configDir, string(api.Authn))
	files, err := config.Read(dir)
	if err != nil {
		return err
	}
	if err := files.Encode(config.TokenDigestsFile, compile.Digests(tokens)); err != nil {
		return err
	}
	if err := files.Write(dir); err != nil {
		return err
	}
	var replicas []string
	for _, process := range running.Processes {
		if process.Name == string(api.Authn) {
			replicas = append(replicas, process.Internal)
		}
	}
	return converge.AwaitFiles(ctx, converge.Loopback{api.Authn: replicas}, api.Authn, files)
}
