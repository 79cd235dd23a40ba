package checkout

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
)

// idSet is object ids of one length, sorted and laid end to end.
type idSet []byte

func (s idSet) has(id string) bool {
	want, err := hex.DecodeString(id)
	if err != nil || len(want) == 0 {
		return false
	}
	size := len(want)
	_, found := sort.Find(len(s)/size, func(i int) int { return bytes.Compare(want, s[i*size:(i+1)*size]) })
	return found
}

// readPackIndex returns the ids, of idSize bytes, in an index that git has just
// written. See "Version 2 pack-*.idx files" in gitformat-pack(5).
func readPackIndex(path string, idSize int) (idSet, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var header struct {
		Version [8]byte
		Counts  [256]uint32 // of the ids whose first byte is at most this one
	}
	if err := binary.Read(f, binary.BigEndian, &header); err != nil || string(header.Version[:]) != "\xfftOc\x00\x00\x00\x02" {
		return nil, errors.New("git wrote a pack's index in an unknown form")
	}
	ids := make(idSet, int(header.Counts[255])*idSize)
	_, err = io.ReadFull(f, ids)
	return ids, err
}

// has reports whether the object was copied because a ref reaches it.
func (r *shownRepo) has(id string) bool { return r.packed.has(id) || slices.Contains(r.loose, id) }

// copyLoose adds a loose object's file to r's objects.
func (r *shownRepo) copyLoose(id, file string) error {
	src, err := os.Open(file)
	if err != nil {
		return err
	}
	defer src.Close()
	if err := makeDirs(r.objects, id[:2]); err != nil {
		return err
	}
	dst, err := createReadable(filepath.Join(r.objects, id[:2], id[2:]))
	if err != nil {
		return err
	}
	r.loose = append(r.loose, id)
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close())
}

var errNoFile = errors.New("it is not a file")

// storeFile adds a file or link of the tree to r's objects, and returns its id.
func (r *shownRepo) storeFile(tree *os.Root, name string) (id string, err error) {
	info, err := tree.Lstat(name)
	if err != nil || info.IsDir() {
		return "", errNoFile
	}
	if target, err := tree.Readlink(name); err == nil {
		return r.storeBlob(strings.NewReader(target), int64(len(target)))
	}
	file, err := tree.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return r.storeBlob(file, info.Size())
}

// storeBlob writes a loose object.
func (r *shownRepo) storeBlob(content io.Reader, size int64) (id string, err error) {
	draft, err := os.CreateTemp(r.objects, "")
	if err != nil {
		return "", err
	}
	hash, deflate := sha1.New(), zlib.NewWriter(draft)
	if r.files.sha256 {
		hash = sha256.New()
	}
	_, err = io.Copy(io.MultiWriter(hash, deflate), io.MultiReader(strings.NewReader(fmt.Sprintf("blob %d\x00", size)), content))
	if err = errors.Join(err, deflate.Close(), draft.Chmod(0o444), draft.Close()); err != nil {
		return "", err
	}
	id = hex.EncodeToString(hash.Sum(nil))
	if err := makeDirs(r.objects, id[:2]); err != nil {
		return "", err
	}
	return id, os.Rename(draft.Name(), filepath.Join(r.objects, id[:2], id[2:]))
}
