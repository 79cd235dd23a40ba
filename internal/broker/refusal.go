package broker

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// Refusal is a decision against a request, as opposed to a fault.
type Refusal struct {
	status int
	reason string
	alert  Alert
}

func (r *Refusal) Error() string { return r.reason }

// Refuse returns a refusal with an HTTP status.
func Refuse(status int, format string, args ...any) *Refusal {
	return &Refusal{status: status, reason: fmt.Sprintf(format, args...)}
}

// Raising makes the refusal an alert.
func (r *Refusal) Raising(alert Alert) *Refusal {
	r.alert = alert
	return r
}

// ErrorShape writes an error the way that the service's clients expect.
type ErrorShape func(w http.ResponseWriter, status int, message string)

// PlainError is the ErrorShape of text.
func PlainError(w http.ResponseWriter, status int, message string) { http.Error(w, message, status) }

// Object is JSON that the broker makes up.
type Object = map[string]any

// WriteJSON answers with body.
func WriteJSON(w http.ResponseWriter, status int, body Object) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
