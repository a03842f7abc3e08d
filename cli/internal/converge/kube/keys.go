package kube

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
	"jr2.local/machine/source"
)

const (
	// Each value that jr2 draws has a Secret of its own, so that RBAC can give out one token.
	valueKey   = "value"
	tokenLabel = "jr2.dev/caller-token"
	rootKey    = "root-key"
)

// drawn lists the Secrets that hold a drawn value and are no token.
var drawn = []string{rootKey, "postgres", "redis"}

func secretObject(r ref, files config.Files) *object {
	data := map[string]any{}
	for name, content := range files {
		data[name] = base64.StdEncoding.EncodeToString(content)
	}
	return r.with(map[string]any{"data": data})
}

func tokenRef(name string) ref { return secrets.of("token-" + name) }

func tokenObject(name string, value secret.Value) *object {
	o := secretObject(tokenRef(name), config.Files{valueKey: []byte(value.Reveal())})
	o.SetLabels(map[string]string{tokenLabel: name})
	return o
}

func drawToken(name string) secret.Value { return secret.New(compile.Draw(compile.TokenPrefix(name))) }

// readSecret returns nothing for a Secret that does not exist.
func (c *Cluster) readSecret(ctx context.Context, r ref) (config.Files, error) {
	o, err := c.get(ctx, r)
	return as[corev1.Secret](o).Data, err
}

func (c *Cluster) tokens(ctx context.Context) (map[string]secret.Value, error) {
	found, err := list[corev1.Secret](ctx, c, secrets, metav1.ListOptions{LabelSelector: tokenLabel})
	tokens := map[string]secret.Value{}
	for _, s := range found {
		if name := s.Labels[tokenLabel]; s.Name == tokenRef(name).Name && len(s.Data[valueKey]) > 0 {
			tokens[name] = secret.New(string(s.Data[valueKey]))
		}
	}
	return tokens, err
}

// Token returns the value of a token. The Instance token's name is "instance".
func (c *Cluster) Token(ctx context.Context, name string) (string, error) {
	files, err := c.readSecret(ctx, tokenRef(name))
	if err != nil || len(files[valueKey]) > 0 {
		return string(files[valueKey]), err
	}
	tokens, _ := c.tokens(ctx) // It is only for the hint.
	return "", fmt.Errorf("there is no token %q in %s (`jr2 up` makes one for each name under callers.tokens); %s",
		name, c, source.Suggest(name, slices.Sorted(maps.Keys(tokens))))
}

// Rotate gives a token a new value. When it returns nil, no replica takes the old one.
func (c *Cluster) Rotate(ctx context.Context, name string) error {
	return c.locked(ctx, func(ctx context.Context) error {
		if _, err := c.Token(ctx, name); err != nil {
			return err
		}
		if err := c.apply(ctx, tokenObject(name, drawToken(name)), true); err != nil {
			return err
		}
		if err := c.tellAuthn(ctx); err != nil {
			return fmt.Errorf("the old value may still work, so rotate again: %w", err)
		}
		return nil
	})
}

func (c *Cluster) tellAuthn(ctx context.Context) error {
	files, err := c.readSecret(ctx, secrets.of(string(api.Authn)))
	if err != nil || files == nil {
		return err // The Instance is down, and the next converge reads the new value.
	}
	tokens, err := c.tokens(ctx)
	if err != nil {
		return err
	}
	if err := files.Encode(config.TokenDigestsFile, compile.Digests(tokens)); err != nil {
		return err
	}
	if err := c.writeFolder(ctx, string(api.Authn), files); err != nil {
		return err
	}
	return converge.AwaitFiles(ctx, c, api.Authn, files)
}

// writeFolder gives a part, or a program of a Workspace, its files.
func (c *Cluster) writeFolder(ctx context.Context, part string, files config.Files) error {
	was, err := c.readSecret(ctx, secrets.of(part))
	if err != nil || was.Digest() == files.Digest() {
		return err
	}
	if err := c.apply(ctx, folderObject(part, files), true); err != nil {
		return err
	}
	c.nudge(ctx, part, files.Digest())
	return nil
}

// ReadKeyRefs adds to variables the value of each secretKeyRef of plan.
func (c *Cluster) ReadKeyRefs(ctx context.Context, plan *compile.Plan, variables map[string]string, problems *source.Problems) error {
	for _, declared := range plan.Config.Secrets {
		if declared.KeyRef == nil {
			continue
		}
		files, err := c.readSecret(ctx, secrets.named(declared.KeyRef.Name))
		if err != nil {
			return err
		}
		value := strings.TrimRight(string(files[declared.KeyRef.Key]), "\r\n")
		if variables[declared.KeyRef.Variable()] = value; value == "" && plan.Uses[declared.Name] != nil {
			problems.Add(declared.Pos, fmt.Sprintf("%s has no Secret %s with the key %s", c, declared.KeyRef.Name, declared.KeyRef.Key), "create it first")
		}
	}
	return nil
}
