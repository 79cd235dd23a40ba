package plan

import (
	"fmt"
	"os"

	"github.com/fumehood/fumehood/internal/textfile"
)

const maxCredentialsFile = 1 << 20

// ReadCredentials reads a file that a variable names as holding a credential.
// Such a file also says where tokens are sent, so the pull request must have no
// say in it. It may lie in the checkout, where Google's login Action puts it.
func (s *Source) ReadCredentials(name string) ([]byte, error) {
	path := s.Boundary.Locate(name)
	if err := path.CheckUncommitted(); err != nil {
		return nil, err
	}
	if info, err := os.Stat(path.String()); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return asText(textfile.Read(path.String(), maxCredentialsFile))
}
