package gittest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Files maps paths to their text. One that begins with #! is executable.
type Files map[string]string

// Repo is a bare repository of a Server. Its default branch is main.
type Repo struct {
	// URL is for clients, and Dir is the repository on disk.
	URL, Dir string

	fatal func(...any)
}

// Repo makes a repository with a name like "acme/app", and a first commit on main unless files is nil.
func (s *Server) Repo(name string, files Files) *Repo {
	r := &Repo{URL: s.URL + "/" + name + ".git", Dir: filepath.Join(s.dir, name+".git"), fatal: s.fatal}
	if err := os.MkdirAll(r.Dir, 0o755); err != nil {
		r.fatal(err)
	}
	r.Git("init", "--bare", "--template=", "--initial-branch=main")
	if files != nil {
		r.Commit("main", "Begin", files)
	}
	return r
}

// Commit adds or replaces files on a branch, and returns the commit. A new branch starts from main.
func (r *Repo) Commit(branch, message string, files Files) string {
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\nmark :1\ncommitter Ada <ada@example.com> %d +0000\ndata %d\n%s\n",
		branch, time.Now().Unix(), len(message), message)
	for _, from := range []string{branch, "main"} {
		if parent := r.Tip(from); parent != "" {
			fmt.Fprintf(&script, "from %s\n", parent)
			break
		}
	}
	for path, text := range files {
		mode := "644"
		if strings.HasPrefix(text, "#!") {
			mode = "755"
		}
		fmt.Fprintf(&script, "M %s inline %s\ndata %d\n%s\n", mode, path, len(text), text)
	}
	return r.run(script.String()+"\nget-mark :1\n", "fast-import", "--quiet")
}

// Tip returns a branch's commit, or "" if there is no such branch.
func (r *Repo) Tip(branch string) string {
	return r.Git("for-each-ref", "--format=%(objectname)", "refs/heads/"+branch)
}

// Git runs git in the repository, and returns what it printed, less the space around it.
func (r *Repo) Git(args ...string) string { return r.run("", args...) }

func (r *Repo) run(input string, args ...string) string {
	var problem bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.Dir, environment(), strings.NewReader(input), &problem
	output, err := cmd.Output()
	if err != nil {
		r.fatal(fmt.Sprintf("git %s: %v\n%s", strings.Join(args, " "), err, &problem))
	}
	return strings.TrimSpace(string(output))
}

// environment keeps the machine's own git config out.
func environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_AUTHOR_NAME=Ada", "GIT_AUTHOR_EMAIL=ada@example.com", "GIT_COMMITTER_NAME=Ada", "GIT_COMMITTER_EMAIL=ada@example.com",
	}
}
