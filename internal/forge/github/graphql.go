package github

import (
	"context"
	"net/http"
	"strings"

	"github.com/fumehood/fumehood/internal/forge/rest"
)

// graphQL runs a query. What GitHub refuses within it is missing from the reply.
func graphQL[T any](ctx context.Context, r rest.Client, query string, variables map[string]any) (T, error) {
	endpoint := "graphql"
	if strings.HasSuffix(r.BasePath(), "/api/v3/") {
		endpoint = "../graphql"
	}
	var reply struct{ Data T }
	_, err := r.Call(ctx, http.MethodPost, endpoint, map[string]any{"query": query, "variables": variables}, &reply)
	return reply.Data, err
}
