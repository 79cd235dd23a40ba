package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/units"
)

// Limits of what a tools file names.
const (
	MaxFileSize   = 64 << 10
	MaxModuleSize = 64 << 20
)

const (
	formatVersion = "1"
	maxNameLength = 48 // the providers allow 64, and agents add a prefix

	defaultTimeout    = 5 * time.Minute
	defaultWasmMemory = 256 << 20
	maxWasmMemory     = 4 << 30
)

// Tool is a tool that the operator declared.
type Tool struct {
	name, description string
	where             string // FILE:LINE, for messages
	params            params
	run               []template
	module            []byte // nil unless it is a Wasm tool
	timeout           time.Duration
	memory            int64 // zero for the run's own limit
	ask               bool
}

// Parse reads a tools file; name is for messages, which give the line of the
// first mistake. readModule returns the Wasm module at a path that the file names.
func Parse(name string, data []byte, readModule func(path string) ([]byte, error)) ([]Tool, error) {
	d, top, err := openDocument(name, data)
	if err != nil {
		return nil, err
	}
	keys := d.record(top, "tools", "version")
	if version, ok := keys["version"]; ok && d.text(version) != formatVersion {
		d.fail(version, "this release reads version %s of the tools format; upgrade Fumehood, or remove the line", formatVersion)
	}
	if _, ok := keys["tools"]; !ok {
		d.fail(top, `the key tools is missing; for the built-in tools alone, write "tools: {}"`)
	}
	var tools []Tool
	for _, entry := range d.entries(keys["tools"]) {
		if d.err != nil {
			break
		}
		if slices.ContainsFunc(tools, func(t Tool) bool { return t.name == entry.key }) {
			d.fail(entry, "the tool %s is declared twice", entry.key)
		}
		tools = append(tools, d.tool(entry, readModule))
	}
	if d.err != nil {
		return nil, d.err
	}
	return tools, nil
}

func (d *document) tool(f field, readModule func(string) ([]byte, error)) Tool {
	d.checkName(f)
	if slices.ContainsFunc(builtins(false), func(b builtin) bool { return b.name == f.key }) {
		d.fail(f, "%s is a built-in tool; choose another name", f.key)
	}
	keys := d.record(f, "description", "run", "wasm", "params", "timeout", "max-memory", "ask")
	t := Tool{
		name:        f.key,
		where:       fmt.Sprintf("%s:%d", d.name, f.line),
		description: strings.TrimSpace(d.text(keys["description"])),
		timeout:     amount(d, keys["timeout"], units.Duration, defaultTimeout),
		memory:      amount(d, keys["max-memory"], units.Size, 0),
		ask:         d.boolean(keys["ask"], false),
	}
	declared := d.entries(keys["params"])
	for _, entry := range declared {
		if t.params.find(entry.key) != nil {
			d.fail(entry, "the parameter %s is declared twice", entry.key)
		}
		t.params = append(t.params, d.param(entry))
	}
	wasm, isWasm := keys["wasm"]
	if run, ok := keys["run"]; ok {
		t.run = d.command(run, t.params, isWasm)
	}
	if len(t.run) == 0 && !isWasm {
		d.fail(f, "the tool %s needs a command, such as run: [go, vet, ./...]", t.name)
	}
	for _, entry := range declared {
		if !slices.ContainsFunc(t.run, func(arg template) bool { return arg.uses(entry.key) }) {
			d.fail(entry, `the parameter %s is never used; write "{%[1]s}" in run, or remove it`, entry.key)
		}
	}
	if isWasm {
		t.module = d.module(wasm, readModule)
		if t.memory = cmp.Or(t.memory, defaultWasmMemory); t.memory > maxWasmMemory {
			d.fail(keys["max-memory"], "a Wasm module can use at most 4GiB")
		}
	}
	return t
}

func (d *document) checkName(f field) {
	if !isName(f.key) || len(f.key) > maxNameLength {
		d.fail(f, "a name is a letter, then letters, digits, _ or -, and at most %d long", maxNameLength)
	}
}

func isName(s string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return s != "" && strings.Contains(letters, s[:1]) && strings.Trim(s, letters+"0123456789_-") == ""
}

func (d *document) module(f field, read func(string) ([]byte, error)) []byte {
	path := d.text(f)
	if d.err != nil {
		return nil
	}
	module, err := read(path)
	if err != nil {
		d.fail(f, "reading the Wasm module: %v", err)
	} else if !bytes.HasPrefix(module, []byte("\x00asm")) {
		d.fail(f, "%s is not a binary Wasm module; build one for WASI preview 1, and keep it out of Git LFS", path)
	}
	return module
}

// typeKeys returns a type's proper name and the keys that are its own.
func typeKeys(name string) (kind, []string) {
	switch strings.ToLower(name) {
	case "string":
		return stringKind, []string{"pattern", "max-length"}
	case "path":
		return pathKind, []string{"pattern", "max-length", "must-exist"}
	case "integer", "int":
		return integerKind, []string{"min", "max"}
	case "enum":
		return enumKind, []string{"values"}
	case "boolean", "bool":
		return booleanKind, []string{"flag"}
	}
	return "", nil
}

func (d *document) param(f field) param {
	d.checkName(f)
	typeField := f
	typeField.value = nil
	for _, entry := range d.entries(f) {
		if strings.EqualFold(entry.key, "type") {
			typeField = entry
		}
	}
	kind, own := typeKeys(d.text(typeField))
	if kind == "" {
		d.fail(typeField, "the parameter %s needs a type: string, integer, enum, boolean or path", f.key)
	}
	keys := d.record(f, append([]string{"type", "description", "default"}, own...)...)
	p := param{
		name: f.key, kind: kind,
		description: d.text(keys["description"]),
		maxLength:   d.integer(keys["max-length"], defaultMaxLength),
		min:         d.integer(keys["min"], 0),
		max:         d.integer(keys["max"], math.MaxInt32),
		mayBeAbsent: !d.boolean(keys["must-exist"], true),
		flag:        d.text(keys["flag"]),
		pattern:     d.pattern(keys["pattern"]),
	}
	if values, ok := keys["values"]; ok {
		for _, item := range d.items(values, "[fast, full]") {
			p.values = append(p.values, d.text(item))
		}
	}
	switch {
	case p.maxLength < 1 || p.maxLength > maxMaxLength:
		d.fail(keys["max-length"], "max-length must be from 1 to %d", maxMaxLength)
	case p.min > p.max:
		d.fail(f, "the parameter %s has a min of %d, above its max of %d", p.name, p.min, p.max)
	case kind == enumKind && len(p.values) == 0:
		d.fail(f, "the enum %s needs values, such as values: [fast, full]", p.name)
	}
	if fallback, ok := keys["default"]; ok {
		p.fallback = d.fallback(fallback, p)
	}
	return p
}

func (d *document) pattern(f field) *regexp.Regexp {
	if f.value == nil {
		return nil
	}
	// It must compile alone first, or "a)|(b" would slip out of the anchors.
	source := d.text(f)
	pattern, err := regexp.Compile(source)
	if err == nil {
		pattern, err = regexp.Compile("^(?:" + source + ")$")
	}
	if err != nil {
		d.fail(f, "pattern must be in RE2 syntax: %v", err)
	}
	return pattern
}

// fallback returns a default as the JSON that the model would have sent.
func (d *document) fallback(f field, p param) json.RawMessage {
	var raw json.RawMessage
	switch p.kind {
	case integerKind:
		raw = strconv.AppendInt(nil, d.integer(f, 0), 10)
	case booleanKind:
		raw = strconv.AppendBool(nil, d.boolean(f, false))
	default:
		raw, _ = json.Marshal(d.text(f)) // a string cannot fail
	}
	if _, err := p.check(raw, ""); err != nil {
		d.fail(f, "the default of %s %v", p.name, err)
	}
	return raw
}
