package subject

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
)

// EventName is where in the context the cleaned event is.
const EventName = "event.json"

// eventMembers are the parts of an event that GitHub itself fills. The rest,
// such as a dispatch's inputs and a deployment's payload, can hold secrets that
// we were never told of.
var eventMembers = []string{
	"action", "number", "repository", "organization", "sender", "pull_request", "issue", "comment", "review", "label", "changes", "requested_reviewer",
	"merge_group", "workflow_run", "release", "schedule", "ref", "ref_type", "base_ref", "before", "after", "created", "deleted", "forced", "compare", "commits", "head_commit",
}

// object is a JSON object of a shape that only GitHub knows.
type object = map[string]any

// eventFile returns the event as a sandbox may see it, or nil if the run has
// neither an event nor a pull request.
func eventFile(rec *record.Record, p *plan.Plan, pull *forge.Pull) []byte {
	payload, err := actions.Event()
	var event object
	if err == nil && payload != nil {
		event, err = cleanEvent(payload)
	}
	if err != nil { // a run that depends on the event has stopped at this already
		rec.Note(actions.Warning, "the command is not shown the event: %v", err)
	}
	if event == nil && pull == nil {
		return nil
	}
	holdsSecret := func(part object) bool { return p.Secrets.RefuseText("the event", string(encode(part))) != nil }
	if holdsSecret(event) {
		rec.Note(actions.Warning, "parts of the event hold a secret, and were left out of the command's copy")
		maps.DeleteFunc(event, func(name string, value any) bool { return holdsSecret(object{name: value}) })
	}
	if pull != nil {
		event = merge(merge(object{"action": "synchronize"}, event), describe(pull))
	}
	return encode(event)
}

func cleanEvent(payload []byte) (event object, err error) {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber() // ids are larger than a float holds
	if err := decoder.Decode(&event); err != nil {
		return nil, err
	}
	maps.DeleteFunc(event, func(name string, _ any) bool { return !slices.Contains(eventMembers, name) })
	dropPrivate(event)
	return event, nil
}

// dropPrivate removes credentials, such as temp_clone_token, and mail addresses.
func dropPrivate(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			dropPrivate(item)
		}
	case object:
		maps.DeleteFunc(v, func(name string, item any) bool {
			dropPrivate(item)
			return slices.Contains([]string{"token", "secret", "password", "email"}, name[strings.LastIndexByte(name, '_')+1:])
		})
	}
}

// describe says what a pull_request event would. Laid over any event, it makes
// a library find the pull request and the very commits that are under review.
func describe(pull *forge.Pull) object {
	repository := func(fullName string) object {
		owner, name, _ := strings.Cut(fullName, "/")
		return object{"full_name": fullName, "name": name, "owner": object{"login": owner}}
	}
	end := func(b forge.Branch) object {
		return object{"ref": b.Ref, "sha": b.SHA, "repo": repository(b.Repository)}
	}
	labels := []any{}
	for _, name := range pull.Labels {
		labels = append(labels, object{"name": name})
	}
	return object{"number": pull.Number, "repository": repository(pull.Repository), "pull_request": object{
		"number": pull.Number, "html_url": pull.URL, "title": pull.Title, "body": pull.Body, "draft": pull.Draft,
		"user": object{"login": pull.Author}, "labels": labels, "base": end(pull.Base), "head": end(pull.Head),
	}}
}

// merge lays over on top of under, object by object. A list that is there
// already stays, since the event's items are the fuller ones.
func merge(under, over object) object {
	for name, value := range over {
		switch old := under[name].(type) {
		case []any:
			continue
		case object:
			if inner, ok := value.(object); ok {
				value = merge(old, inner)
			}
		}
		under[name] = value
	}
	return under
}

func encode(event object) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(event) // it holds only what JSON gave, strings and numbers
	return text.Bytes()
}
