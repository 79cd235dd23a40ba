package actions

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/redact"
)

// File is the variable that names one of the files through which a step talks
// to the runner. Writing to one that the runner did not provide does nothing.
type File string

// The files.
const (
	OutputFile  File = "GITHUB_OUTPUT"
	EnvFile     File = "GITHUB_ENV"
	PathFile    File = "GITHUB_PATH"
	SummaryFile File = "GITHUB_STEP_SUMMARY"
)

// MaxFileSize is the most that GitHub takes as a step's summary or outputs.
const MaxFileSize = 1 << 20

// Provided reports whether the runner gave this step the file.
func (f File) Provided() bool { return os.Getenv(string(f)) != "" }

// Set adds an output or a variable. The value may hold anything.
func (f File) Set(name, value redact.Text) error {
	if n := name.String(); n == "" || strings.ContainsAny(n, "=<\r\n") {
		return fmt.Errorf("%s: a name is empty or holds =, < or a line break", f)
	}
	delimiter := "END" + rand.Text()
	return f.append(fmt.Sprintf("%s<<%s\n%s\n%s\n", name, delimiter, value, delimiter))
}

// AddPath puts a directory on the PATH of later steps.
func AddPath(dir redact.Text) error {
	if strings.ContainsAny(dir.String(), ":\r\n") {
		return fmt.Errorf("%s: a directory holds a colon or a line break", PathFile)
	}
	return PathFile.append(dir.String() + "\n")
}

const summaryCutNotice = "\n\n(Cut here: a step's summary holds at most 1 MiB.)\n"

// SummaryRoom returns how many more bytes the step's summary takes.
func SummaryRoom() int {
	room := MaxFileSize - len(summaryCutNotice) - 1
	if info, err := os.Stat(os.Getenv(string(SummaryFile))); err == nil {
		room -= int(info.Size())
	}
	return room
}

// AddSummary appends Markdown to the step's summary. It cuts what does not fit,
// since the runner drops a summary that is too large altogether.
func AddSummary(markdown redact.Text) error {
	room := SummaryRoom()
	if room <= 0 {
		return nil
	}
	head, cut := markdown.Cut(room)
	if cut {
		return SummaryFile.append(head.String() + summaryCutNotice)
	}
	return SummaryFile.append(head.String() + "\n")
}

func (f File) append(text string) error {
	if !f.Provided() {
		return nil
	}
	file, err := os.OpenFile(os.Getenv(string(f)), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", f, err)
	}
	return nil
}

// Pair is one output or variable as a step wrote it.
type Pair struct{ Name, Value string }

// Parse reads the content of an OutputFile or EnvFile as the runner does:
// "name=value", or "name<<END", lines and "END", whichever operator is first.
func (f File) Parse(content string) ([]Pair, error) {
	var pairs []Pair
	lines := strings.Split(content, "\n")
	for i := 0; i < len(lines); i++ {
		if lines[i] == "" {
			continue
		}
		name, value, assigned := strings.Cut(lines[i], "=")
		if strings.Contains(name, "<<") {
			var delimiter string
			name, delimiter, _ = strings.Cut(lines[i], "<<")
			length := slices.Index(lines[i+1:], delimiter)
			if delimiter == "" || length < 0 {
				return nil, fmt.Errorf("%s, line %d: the value never ends; repeat the word after << on a line of its own", f, i+1)
			}
			value, assigned = strings.Join(lines[i+1:i+1+length], "\n"), true
			i += length + 1
		}
		if !assigned || name == "" {
			return nil, fmt.Errorf("%s, line %d: expected name=value or name<<END", f, i+1)
		}
		pairs = append(pairs, Pair{name, value})
	}
	return pairs, nil
}
