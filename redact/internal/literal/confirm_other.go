//go:build !amd64 || purego

package literal

func (s *Set) confirm(text []byte, base int, marks []uint32, hits []Hit) []Hit {
	return s.confirmPortable(text, base, marks, hits)
}
