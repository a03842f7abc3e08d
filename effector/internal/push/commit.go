package push

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"jr2.local/effector/internal/git"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// commit is what a push keeps of one. Its author and message stay byte for byte.
type commit struct {
	tree    string
	parents []string
	// author has the name, the address and the time.
	author, encoding, message string
	signed                    bool
}

func parseCommit(raw string) (c commit, _ error) {
	headers, message, _ := strings.Cut(raw, "\n\n")
	c.message = message
	for line := range strings.SplitSeq(headers, "\n") {
		// As in git, a tree counts only at the top, and a parent only before the author.
		switch name, value, _ := strings.Cut(line, " "); {
		case c.tree == "" && (name != "tree" || !api.IsCommit(value)):
			return c, errors.New("it names no tree")
		case c.tree == "":
			c.tree = value
		case c.author == "" && name == "parent" && api.IsCommit(value):
			c.parents = append(c.parents, value)
		case c.author == "" && (name != "author" || value == ""):
			return c, errors.New("it names no author")
		case c.author == "":
			c.author = value
		case name == "encoding":
			c.encoding = value
		case name == "gpgsig":
			c.signed = true
		}
	}
	if c.author == "" {
		return c, errors.New("it names no author")
	}
	return c, nil
}

// text is the commit's object. With no signature, it is what a signature covers.
func (c commit) text(committer, signature string) string {
	text := "tree " + strings.Join(append([]string{c.tree}, c.parents...), "\nparent ")
	text += "\nauthor " + c.author + "\ncommitter " + committer + "\n"
	if c.encoding != "" {
		text += "encoding " + c.encoding + "\n"
	}
	if signature != "" {
		text += "gpgsig " + strings.ReplaceAll(strings.TrimSpace(signature), "\n", "\n ") + "\n"
	}
	return text + "\n" + c.message
}

// committerOf is person at this moment or, with no person, the author.
func committerOf(person config.GitPerson, author string) string {
	who := author[:strings.LastIndexByte(author, '>')+1]
	if person.Name != "" {
		plain := strings.NewReplacer("<", "", ">", "", "\n", " ", "\r", "", "\x00", "")
		who = plain.Replace(person.Name) + " <" + plain.Replace(person.Email) + ">"
	}
	return fmt.Sprintf("%s %d +0000", who, time.Now().Unix())
}

// readCommits reads the commits that revisions select, and lists them with parents first.
func readCommits(ctx context.Context, repo git.Repo, revisions []string, most int) (ids []string, _ map[string]commit, err error) {
	ids, err = repo.List(ctx, revisions, "rev-list", "--topo-order", "--reverse", fmt.Sprint("--max-count=", most), "--stdin")
	if err != nil || len(ids) == 0 {
		return nil, nil, err
	}
	rest, err := repo.Run(ctx, git.Lines(ids), "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return nil, nil, err
	}
	commits := map[string]commit{}
	for _, id := range ids {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		size, err := strconv.Atoi(line)
		if err != nil || size >= len(rest) {
			return nil, nil, fmt.Errorf("the commit %s is missing", id)
		}
		if commits[id], err = parseCommit(rest[:size]); err != nil {
			return nil, nil, fmt.Errorf("the commit %s is malformed: %w", id, err)
		}
		rest = rest[size+1:]
	}
	return ids, commits, nil
}

// contains reports whether tip's history, itself included, has a commit. Either may be empty or missing.
func contains(ctx context.Context, repo git.Repo, tip, commit string) (bool, error) {
	if tip == "" || commit == "" || tip == commit {
		return tip != "" && tip == commit, nil
	}
	beyond, err := repo.List(ctx, nil, "rev-list", "--max-count=1", commit, "^"+tip)
	if err != nil {
		// One that the repository has never seen is in no history.
		if found, lookErr := repo.Run(ctx, commit+"\n", "cat-file", "--batch-check"); lookErr == nil && found == commit+" missing\n" {
			return false, nil
		}
		return false, err
	}
	return len(beyond) == 0, nil
}
