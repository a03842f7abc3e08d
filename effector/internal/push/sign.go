package push

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/git"
	"jr2.local/kit/confine"
	"jr2.local/kit/gitremote"
)

// signer signs commits as git would. Its key is a file in dir from the first signature on.
type signer struct {
	dir   string
	key   fence.GitCredential
	ready bool
}

func (s *signer) sign(ctx context.Context, text string) (signature string, err error) {
	if s.key.SignSSHKey.Reveal() != "" {
		signature, err = s.withSSH(ctx, text)
	} else {
		signature, err = s.withGPG(ctx, text)
	}
	if err != nil {
		return "", fmt.Errorf("the key cannot sign (it must be a private key with no passphrase): %w", err)
	}
	s.ready = true
	return signature, nil
}

func (s *signer) withSSH(ctx context.Context, text string) (string, error) {
	if !s.ready {
		if err := gitremote.WriteFiles(s.dir, map[string]string{"key": gitremote.UnixLines(s.key.SignSSHKey.Reveal())}); err != nil {
			return "", err
		}
	}
	return s.run(ctx, text, "ssh-keygen", "-q", "-Y", "sign", "-n", "git", "-P", "", "-f", filepath.Join(s.dir, "key"))
}

func (s *signer) withGPG(ctx context.Context, text string) (string, error) {
	if !s.ready {
		if err := gitremote.WriteFiles(s.dir, map[string]string{"gpg.conf": "batch\nquiet\nno-tty\npinentry-mode error\n"}); err != nil {
			return "", err
		}
		if _, err := s.run(ctx, gitremote.UnixLines(s.key.SignGPGKey.Reveal()), "gpg", "--import"); err != nil {
			return "", err
		}
	}
	return s.run(ctx, text, "gpg", "--detach-sign", "--armor")
}

// run leaves no process behind, so no gpg-agent outlives a signature.
func (s *signer) run(ctx context.Context, input, name string, args ...string) (string, error) {
	program, err := git.Program(name)
	if err != nil {
		return "", err
	}
	var out, words git.Words
	exit, err := confine.Run(ctx, confine.Command{
		Argv: append([]string{program}, args...), Dir: s.dir,
		Env:   []string{"PATH=" + git.Path, "HOME=" + s.dir, "GNUPGHOME=" + s.dir, "LC_ALL=C"},
		Stdin: strings.NewReader(input), Stdout: &out, Stderr: &words,
	})
	if err == nil && exit != (confine.Exit{}) {
		err = &git.Failure{Words: words.String(), Cause: fmt.Errorf("%s failed", name)}
	}
	return out.String(), err
}
