// Package github is the Forge of github.com and GitHub Enterprise.
package github

import (
	"context"
	"fmt"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
	"github.com/fumehood/fumehood/scopes"
)

// The variables that hold the supervisor's credentials.
const (
	TokenVariable  = "GITHUB_TOKEN"
	AppIDVariable  = "FUMEHOOD_APP_ID"
	AppKeyVariable = "FUMEHOOD_APP_PRIVATE_KEY"
)

type client struct {
	forge.Config
	app            *scopes.App // nil without one
	readToken      forge.TokenSource
	reader, writer rest.Client
	restFor        func(scopes.Set) (rest.Client, error) // the API under a token for just these
	event          func() (*event, error)

	login   string        // once known; see whoAmI
	writers map[user]bool // those who were asked about
}

// Connect is the forge.Connector of GitHub.
func Connect(config forge.Config) (forge.Forge, error) {
	if config.Run.Repository == "" {
		return nil, nil
	}
	server, err := rest.NewServer("GitHub", config)
	if err != nil {
		return nil, err
	}
	c := &client{Config: config, writers: map[user]bool{}}
	c.event = rest.Event[event](c.Event)
	if err := c.openApp(); err != nil {
		return nil, err
	}
	if c.readToken, err = c.Token(scopes.Set{scopes.Contents: scopes.Read, scopes.PullRequests: scopes.Read}); err != nil {
		return nil, err
	}
	c.restFor = func(set scopes.Set) (rest.Client, error) {
		token, err := c.Token(set)
		return server.Client(token), err
	}
	c.reader = server.Client(c.readToken)
	c.writer, err = c.restFor(scopes.Set{scopes.Contents: scopes.Read, scopes.PullRequests: scopes.Write})
	return c, err
}

func (c *client) openApp() (err error) {
	id, key := c.Getenv(AppIDVariable), c.Getenv(AppKeyVariable)
	if id == "" && key == "" {
		return nil
	} else if id == "" || key == "" {
		return fmt.Errorf("an App needs both its id and its private key: the inputs app-id and app-private-key, or %s and %s", AppIDVariable, AppKeyVariable)
	}
	c.app, err = scopes.NewApp(scopes.AppConfig{ID: id, PrivateKey: []byte(key), APIURL: c.Run.APIURL, Transport: c.Transport, OnSecret: c.OnSecret})
	return err
}

func (c *client) API() forge.API {
	return forge.API{Name: "GitHub", URL: c.Run.APIURL, GraphQLURL: c.Run.GraphQLURL}
}

func (c *client) HasToken() bool { return c.app != nil || c.Getenv(TokenVariable) != "" }

// Token mints nothing before the source is asked.
func (c *client) Token(set scopes.Set) (forge.TokenSource, error) {
	if c.app == nil {
		return func(context.Context) (string, error) { return c.Getenv(TokenVariable), nil }, nil
	}
	source, err := c.app.TokenSource(c.Run.Repository, set)
	if err != nil {
		return nil, err
	}
	return source.Token, nil
}

func (c *client) Remote(ctx context.Context) (forge.Remote, error) {
	token, err := c.readToken(ctx)
	return forge.Remote{URL: c.Run.RepositoryURL() + ".git", Token: token}, err
}

func (c *client) Close(ctx context.Context) error {
	if c.app == nil {
		return nil
	}
	return c.app.Revoke(ctx)
}

// path returns the address of something in the repository.
func (c *client) path(format string, args ...any) string {
	return "repos/" + c.Run.Repository + fmt.Sprintf(format, args...)
}
