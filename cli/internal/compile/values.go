package compile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"jr2.local/kit/api"
	"jr2.local/kit/secret"
	"jr2.local/machine/source"
)

// A final line end is no part of a value.
var headerValue = regexp.MustCompile(`\A[ -~]*(\r?\n)?\z`)

func fitsHeader(value secret.Value) bool { return headerValue.MatchString(value.Reveal()) }

func (p *Plan) checkHeldValues(values map[string]secret.Value, problems *source.Problems) {
	for _, declared := range p.Config.Secrets {
		held := slices.ContainsFunc(p.Uses[declared.Name], func(use Use) bool { return use.Service == api.Custodian })
		if held && !fitsHeader(values[declared.Name]) {
			problems.Add(declared.Pos, fmt.Sprintf("the secret %s cannot be held, since no header can carry its value", declared.Name),
				"a Held secret is one line of printable ASCII; give a file or a key to a command instead")
		}
	}
}

// checkGitValues makes a bad token or key fail here, and not at a run's clone or push. It rewrites each key as ssh and gpg want it.
func (p *Plan) checkGitValues(values map[string]secret.Value, problems *source.Problems) {
	check := func(name, role string, tidy func(string) (string, error)) {
		value, ok := values[name]
		if !ok {
			return
		}
		if text, err := tidy(value.Reveal()); err == nil {
			values[name] = secret.New(text)
		} else if declared, _ := p.Config.Secret(name); p.Uses[name] != nil {
			problems.Add(declared.Pos, fmt.Sprintf("the secret %s cannot be a git %s: %v", name, role, err), "")
		}
	}
	for _, entry := range p.Config.Git {
		for _, name := range sortedSet([]string{entry.Read.Token, entry.Push.Token}) {
			check(name, "token", gitToken)
		}
		for _, name := range sortedSet([]string{entry.Read.SSHKey, entry.Push.SSHKey, entry.Push.SignSSHKey}) {
			check(name, "sshKey", sshKey)
		}
		check(entry.Push.SignGPGKey, "gpgKey", gpgKey)
	}
}

var oneLine = regexp.MustCompile(`\A\P{Cc}*(\r?\n)?\z`)

func gitToken(text string) (string, error) {
	if !oneLine.MatchString(text) {
		return "", errors.New("it has several lines or a control character")
	}
	return text, nil
}

// armoured gives a key with plain line ends, no indent and a final newline. ssh takes it no other way.
func armoured(text string) string {
	if text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")); !strings.ContainsAny(text, "\r\n") {
		// Where a variable must be one line, people write the line ends out.
		text = strings.TrimSpace(strings.NewReplacer(`\r`, "\r", `\n`, "\n").Replace(text))
	}
	var key strings.Builder
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		key.WriteString(strings.TrimSpace(line) + "\n")
	}
	return key.String()
}

var errNoArmour = errors.New("give the private key's whole text, from its BEGIN line to its END line, and not its path or its public half")

func sshKey(text string) (string, error) {
	key := armoured(text)
	_, err := ssh.ParseRawPrivateKey([]byte(key))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return "", errors.New("it has a passphrase, which `ssh-keygen -p` can take off a copy")
	} else if err != nil {
		return "", errNoArmour // The parser's error may quote the value.
	}
	return key, nil
}

func gpgKey(text string) (string, error) {
	key := armoured(text)
	if !strings.HasPrefix(key, "-----BEGIN PGP PRIVATE KEY BLOCK-----\n") || !strings.HasSuffix(key, "\n-----END PGP PRIVATE KEY BLOCK-----\n") {
		return "", errors.New("give the whole text that `gpg --armor --export-secret-keys` prints")
	}
	return key, nil
}
