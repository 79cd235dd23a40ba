package uses

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/internal/yamlfile"
)

const maxMetadata = 1 << 20

// text is a scalar as it was written, so that 1.10 stays 1.10.
type text string

// UnmarshalYAML refuses a list or a mapping.
func (t *text) UnmarshalYAML(node ast.Node) error {
	written, ok := yamlfile.Text(node)
	if *t = text(written); !ok && node.Type() != ast.NullType {
		return fmt.Errorf("line %d: expected a plain value", yamlfile.Line(node))
	}
	return nil
}

// metadata is the part of action.yml that says what to run.
type metadata struct {
	Inputs  map[string]struct{ Default text }
	Outputs map[string]struct{ Value text }
	Runs    struct {
		Using, Main, Pre, Post text
		PreIf                  text `yaml:"pre-if"`
		PostIf                 text `yaml:"post-if"`
		Steps                  []Step
	}
}

// Step is one of a composite Action's. Its texts may hold expressions.
type Step struct {
	ID, Name, If, Run, Shell, Uses text
	Env, With                      map[string]text
	WorkingDirectory               text `yaml:"working-directory"`
	ContinueOnError                text `yaml:"continue-on-error"`

	Action *Action `yaml:"-"` // what Uses names; nil for a script, and for a step that is passed over
}

func readMetadata(files fs.FS, dir string) (*metadata, error) {
	for _, name := range []string{"action.yml", "action.yaml"} {
		file, err := files.Open(path.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		data, err := textfile.ReadAll(file, maxMetadata)
		if file.Close(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return parseMetadata(name, data)
	}
	if _, err := fs.Stat(files, path.Join(dir, "Dockerfile")); err == nil {
		return nil, errDocker
	}
	return nil, errors.New("there is no action.yml or action.yaml; check the path")
}

func parseMetadata(name string, data []byte) (*metadata, error) {
	node, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	m := new(metadata)
	if node == nil {
		return m, nil
	}
	if err := yaml.NodeToValue(node, m); err != nil {
		return nil, fmt.Errorf("%s is not an Action's metadata: %s", name, yaml.FormatError(err, false, false))
	}
	return m, nil
}
