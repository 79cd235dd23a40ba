package coverage

// maxHashes bounds the table at 64 MiB. Lines beyond it count as not shown.
const maxHashes = 4 << 20

// hashSet holds values that are random already, and so are their own place in
// the table. An empty slot is 0.
type hashSet struct {
	slots []uint64 // a power of two, and at most half full
	size  int
}

func (s *hashSet) slot(hash uint64) *uint64 {
	for i, mask := hash, uint64(len(s.slots)-1); ; i++ {
		if slot := &s.slots[i&mask]; *slot == hash || *slot == 0 {
			return slot
		}
	}
}

func (s *hashSet) has(hash uint64) bool { return s.size > 0 && *s.slot(hash) != 0 }

func (s *hashSet) add(hash uint64) {
	if s.size == maxHashes {
		return
	}
	if old := s.slots; 2*s.size == len(old) {
		s.slots = make([]uint64, max(2*len(old), 4096))
		for _, kept := range old {
			if kept != 0 {
				*s.slot(kept) = kept
			}
		}
	}
	if slot := s.slot(hash); *slot == 0 {
		*slot = hash
		s.size++
	}
}
