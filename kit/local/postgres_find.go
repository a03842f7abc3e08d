package local

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

// postgresFolders are where Debian, Red Hat and Homebrew put Postgres without adding it to PATH.
var postgresFolders = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
}

var majorVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// PostgresTool returns the path of one of the programs that come with Postgres, such as pg_dump.
func PostgresTool(name string) (string, error) {
	dir, err := findPostgres("", "")
	return filepath.Join(dir, name), err
}

// findPostgres returns the folder of a Postgres of the major version that made the data in dir,
// or of any version if that is empty.
func findPostgres(major, dir string) (string, error) {
	var other string
	for _, program := range postgresPrograms() {
		output, err := exec.Command(program, "--version").Output()
		match := majorVersion.FindSubmatch(output)
		if err != nil || match == nil {
			continue
		}
		if major == "" || major == string(match[1]) {
			return filepath.Dir(program), nil
		}
		other = string(match[1])
	}
	if other != "" {
		return "", fmt.Errorf("the data in %s is of Postgres %s but this machine has Postgres %s: install Postgres %[2]s, or delete that folder to start with no runs", dir, major, other)
	}
	return "", errors.New("postgres is not on PATH: install PostgreSQL with your package manager, or set JR2_DATABASE_URL to a server that you have")
}

// postgresPrograms lists the one on PATH, then the others, newest first.
func postgresPrograms() []string {
	var programs []string
	if program, err := exec.LookPath("postgres"); err == nil {
		// initdb stands beside the program itself, and perhaps not beside a link to it.
		if program, err = filepath.EvalSymlinks(program); err == nil {
			programs = append(programs, program)
		}
	}
	for _, folder := range postgresFolders {
		found, _ := filepath.Glob(filepath.Join(folder, "postgres")) // the patterns are well formed
		slices.Reverse(found)
		programs = append(programs, found...)
	}
	return programs
}
