package instance

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"jr2.local/machine/source"
)

// maxKnownHosts keeps a Workspace's folder within the size of a Kubernetes Secret.
const maxKnownHosts = 64 << 10

// hostKey tells the text of known_hosts from a file's name.
var hostKey = regexp.MustCompile(`\n|(^|\s)(ssh|ecdsa|sk)-\S+\s+\S`)

// readKnownHosts gives the entries of ssh's known_hosts, from a file or from the text itself.
func (r *reader) readKnownHosts(root string, node *source.Node) string {
	text, ok := r.Text(node)
	if !ok {
		return ""
	}
	what := "knownHosts"
	if !hostKey.MatchString(text) {
		what = fmt.Sprintf("%.80q", text)
		data, err := r.readNamedFile(root, text)
		if err != nil {
			r.Add(node.Pos, fmt.Sprintf("cannot read %s: %s", what, reason(err)), "give a file's path from the Instance folder, or its lines")
			return ""
		}
		text = string(data)
	}
	const hint = "each line is a host, a key's type and the key, as ssh-keyscan prints them"
	text, _ = decodeText([]byte(text)) // What is not text has no key, which is reported below.
	var entries strings.Builder
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if !isHostKey(line) {
			r.Add(node.Pos, fmt.Sprintf("line %d of %s is not a host's key", i+1, what), hint)
			return ""
		}
		entries.WriteString(line + "\n")
	}
	switch {
	case entries.Len() == 0:
		r.Add(node.Pos, what+" holds no host's key", hint)
	case entries.Len() > maxKnownHosts:
		r.Add(node.Pos, fmt.Sprintf("%s is larger than %d KiB", what, maxKnownHosts>>10), "keep only the hosts of your repositories")
	}
	return entries.String()
}

// isHostKey allows a comment of several words after the key, as ssh does and its Go parser does not.
func isHostKey(line string) bool {
	words, wanted := strings.Fields(line), 3
	if words[0] == "@revoked" || words[0] == "@cert-authority" {
		wanted++
	} else if line[0] == '@' {
		return false
	}
	// A second key among them is two lines that YAML has folded into one, and ssh would take for a comment.
	if len(words) < wanted || hostKey.MatchString(strings.Join(words[wanted:], " ")) {
		return false
	}
	// ssh parts words only at spaces and tabs, and skips a key of another type than its line says.
	plain := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
	_, _, key, _, _, err := ssh.ParseKnownHosts([]byte(strings.Join(words[:wanted], " ")))
	return err == nil && key.Type() == words[wanted-2] && len(plain) >= wanted && slices.Equal(plain[:wanted], words[:wanted])
}
