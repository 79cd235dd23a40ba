package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/aws"
	"github.com/fumehood/fumehood/internal/broker/signer/google"
	"github.com/fumehood/fumehood/internal/hosts"
)

// provider is where an account with models can be had.
type provider struct {
	keyVariable string // the usual place of a stored key
	isCloud     bool   // it sells the models of several makers
	// open finds the account. It contacts nobody.
	open func(signer.Environment) ([]service, error)
}

func providers() map[string]provider {
	return map[string]provider{
		"anthropic": {"ANTHROPIC_API_KEY", false, openAnthropic},
		"openai":    {"OPENAI_API_KEY", false, openOpenAI},
		"gemini":    {"GEMINI_API_KEY", false, openGemini},
		"bedrock":   {aws.KeyVariable, true, openBedrock},
		"vertex":    {google.KeyVariable, true, openVertex},
		"azure":     {azureKeyVariable, true, openAzure},
	}
}

// service is one API of a provider: a protocol, where it is spoken, and how a
// request is signed.
type service struct {
	api
	place
	credential signer.Credential
	header     http.Header // added to each request

	prefix string // of its address at the broker
	// only, if set, narrows what it claims beneath prefix.
	only func(path string) bool
	// locate, if set, judges a path beneath prefix in the protocol's stead.
	locate func(method, path string) call

	// The sandbox gets gives. Of the services for one maker's clients, only the
	// first gives its switches too, which make those clients choose it.
	maker           maker
	gives, switches variables
}

// maker is whose clients speak to a service.
type maker int

const (
	ofAmazon maker = iota
	ofAnthropic
	ofOpenAI
	ofGoogle
)

// variables are some of the sandbox's.
type variables struct {
	keys      []string          // get the placeholder
	addresses map[string]string // get the service's address and this path
	values    map[string]string
}

func (s service) keyVariable() string { return slices.Concat(s.gives.keys, s.switches.keys)[0] }

// place is a service's upstream.
type place struct {
	upstream broker.Upstream
	// gateway is the variable that put another host in the provider's place, if one did.
	gateway string
}

// findPlace takes the first of the variables that is set, or else own.
func findPlace(env signer.Environment, own string, variables ...string) (place, error) {
	given := env.First(variables...)
	usual, err := broker.ParseUpstream("the provider's address", own)
	if !given.IsSet() {
		return place{upstream: usual}, err
	}
	upstream, err := broker.ParseUpstream(given.Name, given.Value)
	if upstream.Host == usual.Host {
		given.Name = ""
	}
	return place{upstream, given.Name}, err
}

// onlyGateways drops the cloud's own services if any other has a gateway. The
// credential may be that gateway's, or its owner may want nothing to go around it.
func onlyGateways(services ...service) []service {
	isOwn := func(s service) bool { return s.gateway == "" }
	if slices.ContainsFunc(services, func(s service) bool { return !isOwn(s) }) {
		return slices.DeleteFunc(services, isOwn)
	}
	return services
}

// Config is what the routes to models share.
type Config struct {
	Environment signer.Environment
	// MayReach is asked about each gateway that a variable puts in a provider's place.
	MayReach func(*url.URL) error
	// OnShown, if set, gets each text of each conversation that a model has answered.
	OnShown func(text string)
	// OnAnswer, if set, is told after each inference call what is likely wrong
	// with the account, or "" if a model answered.
	OnAnswer func(trouble string)
}

// Open adds the routes to the named providers, and returns their hosts. It
// contacts nobody. Where two serve the same clients, a maker comes before a
// cloud, and then the first named.
func Open(b *broker.Broker, names []string, config Config) (upstreams hosts.List, err error) {
	var makers, clouds []string
	for _, name := range names {
		switch p, ok := providers()[name]; {
		case !ok:
			return nil, fmt.Errorf("provider %.40q is unknown; use credential for another API", name)
		case slices.Contains(makers, name) || slices.Contains(clouds, name):
		case p.isCloud:
			clouds = append(clouds, name)
		default:
			makers = append(makers, name)
		}
	}
	served := map[maker]bool{}
	for _, name := range append(makers, clouds...) {
		routes, err := openRoutes(b, name, config, served)
		if err != nil {
			return nil, fmt.Errorf("provider %s: %w", name, err)
		}
		for _, m := range routes {
			upstreams = append(upstreams, m.upstream.Host)
			b.Add(m)
		}
	}
	return upstreams, nil
}

// openRoutes adds to served the makers whose clients it is the first to serve.
func openRoutes(b *broker.Broker, name string, config Config, served map[maker]bool) (routes []*route, err error) {
	services, err := providers()[name].open(config.Environment)
	if err != nil {
		return nil, err
	}
	placeholder := b.NewPlaceholder(services[0].keyVariable())
	for _, s := range services {
		if s.gateway != "" && !Hosts().Covers(s.upstream.Host) {
			if err := config.MayReach(&url.URL{Host: s.upstream.Host.HostPort()}); err != nil {
				return nil, fmt.Errorf("the base URL in %s: %w", s.gateway, err)
			}
		}
		if served[s.maker] {
			s.switches = variables{}
		} else if s.header, err = withCustomHeaders(config.Environment, s.maker, s.header); err != nil {
			return nil, err
		}
		served[s.maker] = true
		routes = append(routes, &route{service: s, name: name, placeholder: placeholder, config: config})
	}
	return routes, nil
}

// Prepare obtains the route's first short-lived token, if it uses such.
func (m *route) Prepare(ctx context.Context) error {
	if m.credential.Prepare == nil {
		return nil
	}
	if err := m.credential.Prepare(ctx); err != nil {
		return fmt.Errorf("provider %s: %w", m.name, err)
	}
	return nil
}

// LearnSecrets makes known the stored credentials of the named providers, and
// those in any headers or credentials file. What is wrong with them, Open says.
func LearnSecrets(env signer.Environment, names []string) {
	for _, name := range names {
		p := providers()[name]
		if _, _ = env.Secret(p.keyVariable); p.isCloud {
			_, _ = p.open(env)
		}
	}
	for _, m := range []maker{ofAnthropic, ofOpenAI, ofGoogle} {
		_, _ = withCustomHeaders(env, m, nil)
	}
	_, _ = env.Secret(subscriptionVariable)
	google.LearnFile(env)
}

// KeyVariable returns the usual variable for a provider's key, or "" for an
// unknown provider.
func KeyVariable(name string) string { return providers()[name].keyVariable }

// HasAccount reports whether getenv holds a credential for one of the makers, or
// what is needed to obtain one.
func HasAccount(getenv func(string) string, name string) bool {
	unread := func(string) ([]byte, error) { return []byte("unread"), nil }
	_, err := providers()[name].open(signer.Environment{Getenv: getenv, ReadFile: unread, Learn: func(_, _ string) {}})
	return !errors.Is(err, signer.ErrNoCredential)
}

// WithKey returns getenv as it would be if key were the provider's.
func WithKey(getenv func(string) string, provider, key string) func(string) string {
	given := map[string]string{KeyVariable(provider): key}
	if provider == "anthropic" && strings.HasPrefix(strings.TrimSpace(key), "sk-ant-oat") {
		given = map[string]string{"ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": "", subscriptionVariable: key}
	}
	return func(name string) string {
		if value, ok := given[name]; ok {
			return value
		}
		return getenv(name)
	}
}

// Hosts returns the makers' own hosts.
func Hosts() (all hosts.List) {
	for _, address := range []string{anthropicURL, openAIURL, geminiURL} {
		upstream, _ := broker.ParseUpstream("", address)
		all = append(all, upstream.Host)
	}
	return all
}
