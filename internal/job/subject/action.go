package subject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/uses"
	"github.com/fumehood/fumehood/internal/uses/expr"
	"github.com/fumehood/fumehood/runner"
	"github.com/fumehood/fumehood/snapshot"
)

// actionsAt is where a sandbox with mounts sees the files of wrapped Actions.
const actionsAt = "/fumehood/actions"

// Action is a wrapped Action, frozen, with what a sandbox needs to run it.
type Action struct {
	uses.Call // whose inputs still hold the real keys
	Mounts    []runner.Mount
	Programs  []string
}

// actionHost gets an Action's files, and executes none of them.
type actionHost struct {
	Action
	ctx     context.Context //nolint:containedctx // it lives for one call
	rec     *record.Record
	plan    *plan.Plan
	subject *Subject
	frozen  map[string]uses.Files // by where they came from
}

func (s *Subject) takeAction(ctx context.Context, rec *record.Record, p *plan.Plan) (_ *Action, err error) {
	if p.Policy.Action == "" {
		return nil, nil
	}
	h := &actionHost{ctx: ctx, rec: rec, plan: p, subject: s, frozen: map[string]uses.Files{}}
	h.With = map[string]string{}
	for _, input := range p.Policy.With {
		if h.With[input.Name] = input.Value; p.Policy.InputsAreLiteral() {
			h.With[input.Name] = expr.Quote(input.Value)
		}
	}
	if h.Call.Action, err = uses.Load(h, p.Policy.Action, h.With); err != nil {
		return nil, p.Policy.Blame("action", err)
	}
	return &h.Action, nil
}

func (h *actionHost) Note(message string) { h.rec.Say(actions.Info, "%s", message) }

func (h *actionHost) Node(runtime string) (string, error) {
	onPath, _ := h.plan.Boundary.LookPath("node")
	for _, node := range []string{actions.RunnersNode(runtime), onPath} {
		if node != "" && h.plan.Policy.MayShow(node) == nil {
			h.Programs = append(h.Programs, node)
			h.rec.Say(actions.Info, "for %s, the Action gets %s", runtime, node)
			return node, nil
		}
	}
	return "", errors.New("it needs Node; put node on PATH, outside the checkout and where the ceiling's read, if any, allows")
}

func (h *actionHost) Fetch(r uses.Reference) (files uses.Files, err error) {
	p := h.plan
	if r.Repository != "" {
		files, err = h.freeze(r.Repository+"@"+r.Ref, func(dir string) (string, error) { return h.fetch(r, dir) })
		files.Path = r.Path
		return files, err
	}
	name := r.Path
	if !filepath.IsAbs(name) { // a composite Action's, which the runner takes from the workspace
		name = filepath.Join(h.subject.Top(p), name)
	}
	place := p.Boundary.Locate(name)
	if place.Untrusted() {
		switch from, err := p.TrustedCheckout(h.ctx); {
		case err != nil:
			return files, err
		case from != nil:
			files, err = h.freeze("the trusted commit", func(dir string) (string, error) { return from.LayOutTrusted(h.ctx, dir) })
			files.Path = cmp.Or(place.Name(), ".")
			if err == nil && !files.Exist() {
				err = errors.New("it is not in the trusted commit, from which it is read so that the pull request cannot change it; merge it first, or keep it outside the checkout")
			}
			return files, err
		}
	}
	if err := errors.Join(place.Check(), h.checkOnDisk(place.String())); err != nil {
		return files, err
	}
	return h.freeze(place.String(), nil)
}

// checkOnDisk keeps the setting from showing more than an Action.
func (h *actionHost) checkOnDisk(dir string) error {
	if err := h.plan.Policy.MayShow(dir); err != nil {
		return err
	}
	for _, name := range []string{"action.yml", "action.yaml", "Dockerfile"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return plan.RefuseRunnersOwn(dir)
		}
	}
	return errors.New("there is no action.yml or action.yaml; name a directory that has one, or OWNER/REPO[/PATH]@REF")
}

func (h *actionHost) fetch(r uses.Reference, dir string) (commit string, err error) {
	f := h.plan.Forge
	from := checkout.Revision{URL: f.Runner.ServerURL + "/" + r.Repository + ".git", Ref: r.Ref}
	if f.HasToken() {
		remote, err := f.Remote(h.ctx)
		if err != nil {
			return "", err
		}
		from.Token = remote.Token
	}
	return checkout.LayOutRevision(h.ctx, h.plan.Boundary, from, dir)
}

// freeze snapshots what layOut writes or, without that, the directory named by source.
func (h *actionHost) freeze(source string, layOut func(dir string) (commit string, err error)) (files uses.Files, err error) {
	if files, ok := h.frozen[source]; ok {
		return files, nil
	}
	dir, number, said := source, fmt.Sprint(len(h.frozen)), source
	if layOut != nil {
		dir = filepath.Join(h.subject.WorkDir, "action-"+number)
		commit, err := layOut(dir)
		if err != nil {
			return files, err
		}
		said += ", commit " + commit
	}
	store, err := snapshot.Open(h.subject.StoreDir)
	if err != nil {
		return files, err
	}
	var tree *snapshot.Tree
	err = h.plan.Secrets.UnlessCommitted(func() (err error) {
		tree, err = store.Create(h.ctx, snapshot.Dir(dir), snapshot.Options{Inspect: func(path string, content io.Reader) (err error) {
			defer record.Recover(&err)
			return h.plan.Secrets.Refuse("its file "+path, content)
		}})
		return err
	})
	if err != nil {
		return files, err
	}
	h.rec.AtExit(tree.Close)
	root, err := os.OpenRoot(tree.Dir)
	if err != nil {
		return files, err
	}
	h.rec.AtExit(root.Close)
	if files = (uses.Files{Root: root, At: actionsAt + "/" + number, Path: "."}); runner.Isolation(h.plan.Policy.Isolation) == runner.Landlock {
		files.At = tree.Dir
	}
	h.rec.Note(actions.Info, "an Action is taken from %s, tree %s", said, tree.Digest.Short())
	h.frozen[source], h.Mounts = files, append(h.Mounts, runner.Mount{Source: tree.Dir, Target: files.At})
	return files, nil
}
