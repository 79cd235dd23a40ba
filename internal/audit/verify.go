package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// maxLineSize is above what the longest command line can grow to in JSON.
const maxLineSize = 64 << 20

// Broken reports that a log is not as it was written.
type Broken string

func (b Broken) Error() string { return string(b) }

// Verify checks a result directory's log against its own chain, against the
// report and, unless that is empty, against the head printed in the job's log.
// Only the last shows that someone did not write both files anew.
func Verify(dir *os.Root, head string) (Chain, error) {
	var last record[string]
	chain, err := walk(dir, func(r record[string]) { last = r })
	if err != nil {
		return chain, err
	}
	report, err := ReadReport(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return chain, Broken(ReportFile + " is missing, so the log may be cut off: the run was killed, or the file was removed")
	case err != nil:
		return chain, err
	case chain.Records < report.Chain.Records:
		return chain, Broken(fmt.Sprintf("the log is cut off: it has %d records, and the report counts %d", chain.Records, report.Chain.Records))
	case chain != report.Chain:
		return chain, Broken("the last record is not the one that the report names: it was edited, or records were added")
	case last.Kind == End && last.Subject != string(report.Outcome):
		return chain, Broken("the report was edited: its outcome is not the one that the log ends with")
	case head != "" && !strings.EqualFold(strings.TrimPrefix(head, "sha256:"), strings.TrimPrefix(chain.Head, "sha256:")):
		return chain, Broken("the log does not end in the head that you gave: it is another run's, or was written anew")
	}
	return chain, nil
}

// walk visits the log's records up to the first that does not follow its chain.
func walk(dir *os.Root, visit func(record[string])) (Chain, error) {
	var chain Chain
	f, err := openRegular(dir, LogFile)
	if err != nil {
		return chain, err
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, maxLineSize)
	lines.Split(wholeLines)
	for lines.Scan() {
		line, n := lines.Bytes(), chain.Records+1
		var r record[string]
		switch {
		case !bytes.HasSuffix(line, []byte("\n")):
			return chain, Broken(fmt.Sprintf("line %d is cut off", n))
		case bytes.HasSuffix(line, []byte("\r\n")) || json.Unmarshal(line, &r) != nil:
			return chain, Broken(fmt.Sprintf("line %d was edited, or saved with other line ends or another encoding", n))
		case n == 1 && r.Version > Version:
			return chain, newerFormat(LogFile, r.Version)
		case r.Seq != n:
			return chain, Broken(fmt.Sprintf("line %d holds record %d: records were removed, added or moved", n, r.Seq))
		case r.Prev != chain.Head:
			return chain, Broken(fmt.Sprintf("line %d does not follow from the line before it: one of them was edited", n))
		}
		visit(r)
		chain = Chain{hashOf(line), n}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return chain, Broken(fmt.Sprintf("line %d is longer than any record", chain.Records+1))
	}
	return chain, lines.Err()
}

// wholeLines splits like bufio.ScanLines but keeps the line ends, which count
// in the hash.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}
