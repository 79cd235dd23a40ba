package signer

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// Environment is all that a signer may use to find a credential. There is no
// chain of defaults behind it, and so no metadata address is ever asked.
type Environment struct {
	Getenv func(name string) string
	// ReadFile returns a file's text, unless the pull request could have written it.
	ReadFile func(path string) ([]byte, error)
	// Learn must get each secret before that is used.
	Learn     func(name, secret string)
	Transport http.RoundTripper
}

// Variable is a variable that is set, or else the zero value.
type Variable struct{ Name, Value string }

// IsSet reports whether there is a value.
func (v Variable) IsSet() bool { return v.Value != "" }

// First returns the first of the variables that is set.
func (e Environment) First(names ...string) Variable {
	for _, name := range names {
		if value := strings.Trim(e.Getenv(name), " \t\r\n\ufeff"); value != "" {
			return Variable{name, value}
		}
	}
	return Variable{}
}

// Secret is First for a credential, which it makes known.
func (e Environment) Secret(names ...string) (Variable, error) {
	v := e.First(names...)
	if !v.IsSet() {
		return v, nil
	}
	if e.Learn(v.Name, v.Value); !FitsAHeader(v.Value) {
		return Variable{}, fmt.Errorf("%s holds a line break or another character that cannot be in a key; store it again", v.Name)
	}
	return v, nil
}

// FitsAHeader reports whether s is printable ASCII.
func FitsAHeader(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

// A Form is what a variable's value must look like. Such values become parts of
// hosts and paths.
type Form struct{ Pattern, Example string }

// Optional is First for a value of a form. No error quotes the value, which may
// be a secret in the wrong place.
func (e Environment) Optional(form Form, names ...string) (Variable, error) {
	v := e.First(names...)
	if v.IsSet() && !regexp.MustCompile(`^(?:`+form.Pattern+`)$`).MatchString(v.Value) {
		return Variable{}, fmt.Errorf("%s is malformed; it should look like %s", v.Name, form.Example)
	}
	return v, nil
}

// Required is Optional for a value that must be there.
func (e Environment) Required(form Form, names ...string) (Variable, error) {
	v, err := e.Optional(form, names...)
	if !v.IsSet() {
		return v, cmp.Or(err, fmt.Errorf("%s is not set; it should look like %s", names[0], form.Example))
	}
	return v, nil
}

// ErrNoCredential is wrapped by the errors of [NoCredential].
var ErrNoCredential = errors.New("there is no key")

// NoCredential is the error for an environment that has none of the ways.
func NoCredential(ways string) error {
	return fmt.Errorf("%w: set %s in Fumehood's environment (on a fork's pull_request event, GitHub leaves secrets empty)", ErrNoCredential, ways)
}
