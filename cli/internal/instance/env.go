package instance

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jr2.local/machine/source"
)

// The dotenv libraries expand $ or cut at # inside a value, which corrupts a secret without a
// word, and their errors quote the file. So .env has this small grammar instead.
var (
	envBlank      = regexp.MustCompile(`\A[ \t]*(?:#.*)?\n`)
	envName       = regexp.MustCompile(`\A[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=`)
	envQuoted     = regexp.MustCompile(`\A[ \t]*(?:'([^']*)'|"((?s:[^"\\]|\\.)*)")[ \t]*(?:#.*)?\n`)
	envBareKey    = regexp.MustCompile(`\A[ \t]*-----BEGIN [A-Z0-9 ]+-----[ \t]*\n(?s:.*?)-----END [A-Z0-9 ]+-----.*\n`)
	envComment    = regexp.MustCompile(`[ \t]#.*`)
	doubleEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`, `\\`, `\`, `\$`, `$`)
)

// ofOneInstance are the variables that lead to one running Instance, so no environment takes them from .env.
var ofOneInstance = []string{"JR2_URL", "JR2_TOKEN", "JR2_DATABASE_URL"}

// Variables returns the variables of .env, over them those of .env.<environment>, and over those the process's own.
func Variables(f Folder) (map[string]string, source.Problems) {
	var problems source.Problems
	variables := map[string]string{}
	for _, file := range f.envFiles() {
		maps.DeleteFunc(variables, func(name, _ string) bool { return slices.Contains(ofOneInstance, name) })
		// A folder named .env is a Python environment, and none of our business.
		if info, err := os.Stat(filepath.Join(f.Root, file)); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
			continue
		}
		if data, ok := readFile(f.Root, file, &problems); ok {
			maps.Copy(variables, parseEnv(file, data, &problems))
		}
	}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	return variables, problems
}

// Env is [Variables] in the shape of os.Getenv.
func Env(f Folder) (func(string) string, error) {
	variables, problems := Variables(f)
	if problems.HasErrors() {
		return nil, errors.New(problems.String())
	}
	return func(name string) string { return variables[name] }, nil
}

// parseEnv reads NAME=value lines. No problem quotes the file, since any of it may be a secret.
func parseEnv(file string, data []byte, problems *source.Problems) map[string]string {
	variables := map[string]string{}
	text, ok := decodeText(data)
	if !ok {
		problems.Add(source.Start(file), "the file is not UTF-8 text", "save it as UTF-8")
		return variables
	}
	at := source.Start(file)
	for rest := text + "\n"; rest != ""; {
		length := readEnvEntry(rest, at, variables, problems)
		at.Line += strings.Count(rest[:length], "\n")
		rest = rest[length:]
	}
	return variables
}

// readEnvEntry reads the entry that text starts with, and returns its length.
func readEnvEntry(text string, at source.Position, variables map[string]string, problems *source.Problems) int {
	line := text[:strings.IndexByte(text, '\n')+1]
	name := envName.FindStringSubmatch(line)
	if name == nil {
		if !envBlank.MatchString(line) {
			problems.Add(at, "the line is not NAME=value", "write it so, or start it with #")
		}
		return len(line)
	}
	if name[1] == EnvironmentVariable {
		problems.Add(at, EnvironmentVariable+" chooses which files are read, so it cannot stand in one", "export it in your shell, or give --env")
	}
	start := len(name[0])
	if quoted := envQuoted.FindStringSubmatch(text[start:]); quoted != nil {
		variables[name[1]] = quoted[1] + doubleEscapes.Replace(quoted[2])
		return start + len(quoted[0])
	}
	value := strings.TrimSpace(envComment.ReplaceAllString(line[start:], ""))
	at.Column = start + 1
	// Its lines must not be read as entries: one that ends in = would be taken for a name.
	if key := envBareKey.FindString(text[start:]); key != "" {
		problems.Add(at, "the value of "+name[1]+" has several lines and no quotes", "put a quote before its first line and after its last")
		return start + len(key)
	}
	switch first, _ := utf8.DecodeRuneInString(value); first {
	case '"', '\'':
		problems.Add(at, "the value of "+name[1]+" does not end with its opening quote", "close the quote, and put nothing but a comment after it")
	case '“', '‘', '„':
		problems.Add(at, "the value of "+name[1]+" starts with a curly quote", "use straight quotes")
	default:
		variables[name[1]] = value
	}
	return len(line)
}

// decodeText gives a text file as UTF-8 with \n line ends, however it was saved.
func decodeText(data []byte) (string, bool) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	return text, err == nil && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}
