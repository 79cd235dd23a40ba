// Package inspect parses hostile input where there is nothing to steal.
//
// A [Task] is a function that runs in a [Child]: this program, started again in
// a sandbox with no credential and no network, under limits on time and memory.
// What a task returns is as untrusted as what it was given.
package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// command is the first argument with which this program is a child.
const command = "__inspect"

// Task is a function for a child to run. In and Out travel as JSON.
type Task[In, Out any] struct {
	Name string
	Do   func(In) Out
}

// Bulk carries bytes beside the JSON, for the In or Out that embeds it.
type Bulk struct {
	Data []byte `json:"-"`
}

func (b *Bulk) bulk() *[]byte { return &b.Data }

// A Runner runs tasks. Outside tests, it is a [*Child].
type Runner interface {
	Run(ctx context.Context, task string, in Message) (Message, error)
}

// Failure is the error for a task that gave no answer. Nothing is known of its
// input then, so none of that may be used.
type Failure struct {
	Task  string
	Cause error
}

func (f *Failure) Error() string {
	return fmt.Sprintf("the confined process that %s failed: %v", f.Task, f.Cause)
}

func (f *Failure) Unwrap() error { return f.Cause }

// Run has r run the task. Any error is a [*Failure].
func (t Task[In, Out]) Run(ctx context.Context, r Runner, in In) (out Out, err error) {
	m, err := encode(in)
	if err == nil {
		m, err = r.Run(ctx, t.Name, m)
	}
	if err == nil {
		out, err = decode[Out](m)
	}
	if err != nil {
		return *new(Out), &Failure{t.Name, err}
	}
	return out, nil
}

func (t Task[In, Out]) name() string { return t.Name }

func (t Task[In, Out]) do(m Message) (Message, error) {
	in, err := decode[In](m)
	if err != nil {
		return Message{}, err
	}
	return encode(t.Do(in))
}

// Tasks are those that a child knows.
type Tasks []interface {
	name() string
	do(Message) (Message, error)
}

// Run runs a task in this very process.
func (tasks Tasks) Run(_ context.Context, task string, in Message) (Message, error) {
	for _, t := range tasks {
		if t.name() == task {
			return t.do(in)
		}
	}
	return Message{}, errors.New("there is no such task")
}

// Init must be called at the start of main. In a process that was started as a
// child it runs tasks until its input ends, and exits.
func Init(tasks Tasks) {
	if len(os.Args) != 2 || os.Args[1] != command {
		return
	}
	if err := tasks.serve(os.Stdin, os.Stdout); !errors.Is(err, io.EOF) {
		os.Exit(1)
	}
	os.Exit(0)
}

func (tasks Tasks) serve(requests io.Reader, replies io.Writer) error {
	for {
		task, err := readPart(requests, maxValue)
		if err != nil {
			return err
		}
		m, err := readMessage(requests)
		if err != nil {
			return err
		}
		if m, err = tasks.Run(context.Background(), string(task), m); err != nil {
			return err
		}
		if err := writeParts(replies, m.Value, m.Bulk); err != nil {
			return err
		}
	}
}

type bulky interface{ bulk() *[]byte }

func encode[T any](value T) (m Message, err error) {
	if b, ok := any(&value).(bulky); ok {
		m.Bulk = *b.bulk()
	}
	m.Value, err = json.Marshal(value)
	return m, err
}

func decode[T any](m Message) (value T, err error) {
	if b, ok := any(&value).(bulky); ok {
		*b.bulk() = m.Bulk
	}
	if json.Unmarshal(m.Value, &value) != nil { // its error would quote the message
		return value, errors.New("its answer is not of the task's type")
	}
	return value, nil
}
