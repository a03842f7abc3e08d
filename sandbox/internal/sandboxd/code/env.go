package code

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"jr2.local/kit/config"
)

// Own is sandboxd's folder in the temp folder. Its dot keeps it from `rm -rf /tmp/*`.
const Own = ".jr2"

const (
	home       = Own + "/home"
	bundleFile = Own + "/ca.pem"
	// gitConfig is the user's, so a repository's own settings win. A clone may belong to another container's uid.
	gitConfig = "[user]\n\tname = jr2 Agent\n\temail = agent@jr2.invalid\n[safe]\n\tdirectory = *\n"
)

var (
	proxyVariables  = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"}
	bundleVariables = []string{
		"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT",
		"NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "DENO_CERT",
	}
)

// environment gives Workspace code's variables, of which the last of a name counts, and writes the files that they name.
func environment(image []string, tmp Folder, sandbox config.Sandbox) ([]string, error) {
	env := slices.DeleteFunc(slices.Clone(image), func(v string) bool { return strings.HasPrefix(v, "JR2_") })
	if Getenv(env, "PATH") == "" {
		env = append(env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	}
	for name, standIn := range sandbox.StandIns {
		env = append(env, name+"="+standIn)
	}
	env = append(env,
		"HOME="+filepath.Join(tmp.Path, home), "TMPDIR="+tmp.Path, "GIT_TERMINAL_PROMPT=0",
		fmt.Sprintf("JR2_CPUS=%d", max(1, (sandbox.Size.MilliCPU+999)/1000)),
		"NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1", "NODE_USE_ENV_PROXY=1")
	for _, name := range proxyVariables {
		env = append(env, name+"=http://"+config.CustodianAddress)
	}

	var err error
	if _, missing := tmp.Lstat(home + "/.gitconfig"); missing != nil {
		err = tmp.Save(home+"/.gitconfig", []byte(gitConfig), 0o666)
	}
	if sandbox.CA+sandbox.CABundle == "" {
		return env, err
	}
	for _, name := range bundleVariables {
		env = append(env, name+"="+filepath.Join(tmp.Path, bundleFile))
	}
	bundle := config.SystemRoots(Getenv(image, "SSL_CERT_FILE")) + "\n" + sandbox.CABundle + "\n" + sandbox.CA + "\n"
	return env, errors.Join(err, tmp.Save(bundleFile, []byte(bundle), 0o666))
}

// Getenv gives the value that a variable has in env.
func Getenv(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
