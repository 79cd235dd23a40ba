package checkout

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// packer copies what a repository's refs reach. It works in a bare repository
// of its own, so that no graft, replacement or setting of the checkout's has a
// say in what that is.
type packer struct {
	*shownRepo
	git     *gitProgram
	gitDir  string
	forPull bool
	notes   []string
}

func (p *packer) pack(ctx context.Context) error {
	bare := gitDirFiles{sha256: p.files.sha256, shallow: p.files.shallow, alternates: p.files.alternates, core: "\tbare = true\n\tfsync = none\n"}
	if err := os.Mkdir(p.gitDir, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(p.gitDir) // now, so that the end of the run need not wait for the disk
	if err := bare.write(p.gitDir); err != nil {
		return err
	}
	if err := makeDirs(filepath.Dir(p.objects), filepath.Base(p.objects)+"/pack"); err != nil {
		return err
	}
	if p.forPull {
		if err := p.dropUnpushedBranches(ctx); err != nil {
			return err
		}
	}
	tips := p.files.tips()
	if len(tips) == 0 {
		return nil
	}
	// With no window, git keeps the deltas that it has and looks for no more.
	call := gitCall{gitDir: p.gitDir, args: []string{"pack-objects", "--quiet", "--window=0", "--compression=1", "--delta-base-offset"}}
	if large := p.largeLooseObjects(); p.partial || len(large) > 0 {
		var err error
		if call.stdin, err = p.list(ctx, tips, large); err != nil {
			return err
		}
	} else {
		call.args, call.stdin = append(call.args, "--revs"), string(lines(tips))
	}
	call.args = append(call.args, filepath.Join(p.objects, "pack", "pack"))
	name, err := p.git.output(ctx, call)
	if err != nil {
		return err
	}
	pack := filepath.Join(p.objects, "pack", "pack-"+strings.TrimSpace(name))
	for _, suffix := range []string{".pack", ".idx", ".rev"} { // the agent may run as another user
		if err := os.Chmod(pack+suffix, 0o444); err != nil && !isAbsent(err) {
			return err
		}
	}
	p.packed, err = readPackIndex(pack+".idx", len(tips[0])/2)
	return err
}

// commit returns the one that HEAD names, or "" before the first.
func (f gitDirFiles) commit() string {
	if isObjectID(f.head) {
		return f.head
	}
	if i := slices.IndexFunc(f.refs, func(r ref) bool { return "ref: "+r.name == f.head }); i >= 0 {
		return f.refs[i].id
	}
	return ""
}

// tips returns the ids that HEAD and the refs name.
func (f gitDirFiles) tips() (ids []string) {
	if isObjectID(f.head) {
		ids = append(ids, f.head)
	}
	for _, r := range f.refs {
		ids = append(ids, r.id)
	}
	return ids
}

// dropUnpushedBranches keeps the owner's private work from an agent that a
// pull request may have taken over.
func (p *packer) dropUnpushedBranches(ctx context.Context) error {
	isOther := func(r ref) bool { return strings.HasPrefix(r.name, "refs/heads/") && r.id != p.files.commit() }
	if !slices.ContainsFunc(p.files.refs, isOther) {
		return nil
	}
	var revisions []string
	for _, r := range append([]ref{{"HEAD", p.files.commit()}}, p.files.refs...) {
		if isOther(r) {
			revisions = append(revisions, r.id)
		} else if r.id != "" {
			revisions = append(revisions, "^"+r.id)
		}
	}
	unpushed, err := p.git.commits(ctx, p.gitDir, revisions)
	p.files.refs = slices.DeleteFunc(p.files.refs, func(r ref) bool { return unpushed[r.id] })
	return err
}

// recentCommits is how far back a partial clone's old files are fetched. All
// of them would undo what the clone is for.
const recentCommits = 256

// largeLooseObjects returns, by id, the files of those that a pull request may
// have brought. Git would map such a file into memory whole.
func (p *packer) largeLooseObjects() map[string]string {
	if !p.forPull {
		return nil
	}
	large := map[string]string{}
	for _, objects := range p.files.alternates {
		names, _ := fs.Glob(os.DirFS(objects), "[0-9a-f][0-9a-f]/*")
		for _, name := range names {
			file := filepath.Join(objects, name)
			if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() && info.Size() > maxDiffedFile {
				large[strings.Replace(name, "/", "", 1)] = file
			}
		}
	}
	return large
}

// list returns, for pack-objects, what the tips reach, but for the large
// objects, which it copies. Git in the sandbox cannot fetch what a partial clone
// lacks, so the recent changes are fetched now. A pull request's are here already.
func (p *packer) list(ctx context.Context, tips []string, large map[string]string) (string, error) {
	listing, err := p.git.output(ctx, gitCall{gitDir: p.gitDir, args: []string{"rev-list", "--objects", "--missing=print", "--stdin"}, stdin: string(lines(tips))})
	if err != nil {
		return "", err
	}
	var present strings.Builder
	missing := map[string]bool{}
	for line := range strings.Lines(listing) {
		switch id := line[:indexAnyOrEnd(line, " \n")]; {
		case strings.HasPrefix(id, "?"):
			missing[id[1:]] = true
		case large[id] != "":
			if err := p.copyLoose(id, large[id]); err != nil {
				return "", err
			}
		default:
			present.WriteString(line)
		}
	}
	if len(missing) == 0 || p.forPull {
		return present.String(), nil
	}
	fetched, err := p.fetchRecent(ctx, missing)
	if err != nil {
		p.notes = append(p.notes, fmt.Sprintf("%s is a partial clone, so git in the sandbox lacks old versions of files, and they could not be fetched (%v); clone it without a filter", p.source.root, err))
	}
	for _, id := range fetched {
		present.WriteString(id + "\n")
	}
	return present.String(), context.Cause(ctx)
}

// fetchRecent fetches those of the missing files that recent commits changed,
// from the clone's own remote and with no credential.
func (p *packer) fetchRecent(ctx context.Context, missing map[string]bool) (ids []string, err error) {
	changes, err := p.git.output(ctx, gitCall{
		gitDir: p.gitDir, config: []setting{{"log.showRoot", "false"}},
		args: []string{"log", "--max-count=" + strconv.Itoa(recentCommits), "-m", "--raw", "--no-abbrev", "--no-renames", "--format=", cmp.Or(p.files.commit(), "HEAD")},
	})
	for id := range strings.FieldsSeq(changes) {
		if missing[id] {
			ids = append(ids, id)
			delete(missing, id)
		}
	}
	if err == nil && len(ids) > 0 {
		err = p.git.fetch(ctx, p.gitDir, remote{url: p.source.promisorURL()}, ids)
	}
	if err != nil {
		return nil, err
	}
	return ids, nil
}

// promisorURL returns the address from which a partial clone gets what it lacks.
func (r *repository) promisorURL() string {
	for _, s := range r.config {
		if section, remote, name := s.parts(); section == "remote" && name == "promisor" {
			return r.config.get("remote." + remote + ".url")
		}
	}
	return r.config.get("remote.origin.url")
}
